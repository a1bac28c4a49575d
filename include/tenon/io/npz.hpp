// NumPy's .npz files: zip archives with a NAME.npy for each array. Needs zlib.
#pragma once

#include <map>
#include <set>
#include <tenon/io/messages.hpp>
#include <tenon/io/npy.hpp>
#include <tenon/io/zip_member.hpp>
#include <tenon/io/zip_writer.hpp>

namespace tenon {

struct NpzLimits {
  /// The most that one compressed member may inflate to. Stored members have no limit.
  std::uint64_t max_inflated_bytes = std::uint64_t{1} << 30U;
};

/// Reads what np.savez or np.savez_compressed wrote.
///
///     NpzReader archive("mnist.npz");
///     auto images = archive.read<float, 3>("x_train");
///
/// A member is looked at only when it is asked for, so one that can't be read is no obstacle to
/// the others. Conversions and errors are those of read_npy.
class NpzReader {
 public:
  explicit NpzReader(const std::filesystem::path& path, NpzLimits limits = {})
      : NpzReader(detail::ByteSource(path), limits) {}

  /// From the bytes of a file, which must outlive the reader.
  explicit NpzReader(std::span<const std::byte> file, NpzLimits limits = {})
      : NpzReader(detail::ByteSource(file), limits) {}

  /// In the archive's order, without ".npy".
  [[nodiscard]] std::vector<std::string> names() const { return names_; }

  [[nodiscard]] bool contains(std::string_view name) const { return entries_.contains(name); }

  [[nodiscard]] std::vector<std::size_t> shape(std::string_view name) const {
    return header(name).shape;
  }

  /// NumPy's name, such as "float32", for a type that can be read. Otherwise "structured", or the
  /// header's own spelling, such as "<U5".
  [[nodiscard]] std::string dtype(std::string_view name) const {
    const std::string descr = header(name).descr;
    const std::optional<detail::NpyType> type = detail::find_npy_type(descr);
    return type ? std::string(type->name) : descr;
  }

  /// As an xt::xarray.
  template <detail::NpyElement T>
  [[nodiscard]] detail::RowMajorArray<T> read(std::string_view name) const {
    return read_as<detail::RowMajorArray<T>>(name, std::nullopt);
  }

  /// As an xt::xtensor. A member of another rank is an error.
  template <detail::NpyElement T, std::size_t Rank>
    requires(Rank <= detail::max_npy_rank)
  [[nodiscard]] detail::RowMajorTensor<T, Rank> read(std::string_view name) const {
    return read_as<detail::RowMajorTensor<T, Rank>>(name, Rank);
  }

 private:
  NpzReader(detail::ByteSource source, NpzLimits limits)
      : source_(std::move(source)), limits_(limits) {
    try {
      for (detail::ZipEntry& entry : detail::read_zip_directory(source_)) {
        std::string name = entry.name;
        if (name.ends_with(".npy")) name.resize(name.rfind('.'));
        // Appending to an archive can repeat a name. As in np.load, the last one counts.
        if (entries_.insert_or_assign(name, std::move(entry)).second) names_.push_back(name);
      }
    } catch (const std::bad_alloc&) {
      source_.reject("there is not enough memory for its zip directory");
    }
  }

  detail::ZipMember open(std::string_view name) const {
    const auto found = entries_.find(name);
    if (found != entries_.end()) return {source_, found->second, name};
    source_.reject("it has no member '", detail::printable_excerpt(name), "'; it has ",
                   detail::printable_excerpt(detail::names_or_none(names_)));
  }

  detail::NpyHeader header(std::string_view name) const {
    detail::ZipMember member = open(name);
    return detail::read_npy_header(member);
  }

  void check_limit(const detail::ZipMember& member) const {
    if (!member.deflated() || member.left() <= limits_.max_inflated_bytes) return;
    member.reject("it inflates to ", member.left(), " bytes, but max_inflated_bytes is ",
                  limits_.max_inflated_bytes);
  }

  template <class Array>
  Array read_as(std::string_view name, std::optional<std::size_t> rank) const {
    detail::ZipMember member = open(name);
    check_limit(member);
    return detail::read_npy_array<Array>(member, rank);
  }

  detail::ByteSource source_;
  NpzLimits limits_;
  std::vector<std::string> names_;
  std::map<std::string, detail::ZipEntry, std::less<>> entries_;
};

struct NpzOptions {
  bool compressed = false;
};

/// Writes an archive for np.load.
///
///     NpzWriter archive("results.npz", {.compressed = true});
///     archive.add("logits", logits);
///     archive.commit();
///
/// The path shows its old contents until `commit`, and keeps them if that is never called.
class NpzWriter {
 public:
  explicit NpzWriter(const std::filesystem::path& path, NpzOptions options = {})
      : zip_(path, options.compressed) {}

  /// Takes what write_npy takes, and is done with `data` when it returns.
  template <detail::NpyData Data>
  void add(std::string_view name, const Data& data) {
    add_erased(std::string(name), detail::NpyOutput(data));
  }

  void commit() { zip_.commit(); }

 private:
  void add_erased(const std::string& name, const detail::NpyOutput& array) {
    const std::string file_name = name + ".npy";
    if (names_.contains(name)) zip_.reject_member(name, "it was already added");
    // np.load answers to both forms of a name, and would give one array for the other.
    if (names_.contains(file_name) ||
        (name.ends_with(".npy") && names_.contains(name.substr(0, name.rfind('.'))))) {
      zip_.reject_member(name, "its name differs from another's only by \".npy\"");
    }
    if (const std::string cause = array.obstacle(); !cause.empty()) zip_.reject_member(name, cause);
    zip_.begin(file_name, array.size());
    array.write(zip_);
    names_.insert(name);
    zip_.end();
  }

  detail::ZipWriter zip_;
  std::set<std::string> names_;
};

}  // namespace tenon
