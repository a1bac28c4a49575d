// From the caller's data to the bytes of an .npy file.
#pragma once

#include <tenon/io/atomic_file.hpp>
#include <tenon/io/npy_header.hpp>
#include <tenon/runtime/port.hpp>

namespace tenon::detail {

template <class V>
concept NpyData = (HostArray<V> || Number<V>) && NpyElement<HostElement<V>>;

/// Refers to the caller's data, with its type erased.
class NpyOutput {
 public:
  template <NpyData V>
  explicit NpyOutput(const V& data)
      : NpyOutput(npy_type_of<HostElement<V>>(), std::addressof(data), &write_each<V>) {
    if constexpr (Number<V>) {
      memory_ = &data;
    } else if constexpr (FlatRange<V>) {
      header_.shape.push_back(static_cast<std::size_t>(std::size(data)));
      if constexpr (std::contiguous_iterator<decltype(std::begin(data))>)
        memory_ = std::to_address(std::begin(data));
    } else {
      for (const auto extent : data.shape())
        header_.shape.push_back(static_cast<std::size_t>(extent));
      if constexpr (StridedInMemory<V>) {
        std::vector<std::size_t> strides;
        for (const auto stride : data.strides())
          strides.push_back(static_cast<std::size_t>(stride));
        use_if_contiguous(data.data() + data.data_offset(), strides);
      }
    }
  }

  /// Why NumPy couldn't load the file, or nothing.
  std::string obstacle() const {
    if (header_.shape.size() > max_npy_rank)
      return join("NumPy allows ", max_npy_rank, " axes, not ", header_.shape.size());
    if (!array_bytes(header_.shape, element_size_))
      return join("the shape ", shape_text(header_.shape), " is too large");
    return "";
  }

  std::uint64_t size() const { return format_npy_header(header_).size() + data_bytes(); }

  void write(ByteSink& sink) const {
    sink.write(bytes_of(format_npy_header(header_)));
    if (data_bytes() == 0) return;
    if (memory_ != nullptr) {
      sink.write({static_cast<const std::byte*>(memory_), data_bytes()});
    } else {
      write_each_(object_, data_bytes() / element_size_, sink);
    }
  }

 private:
  using WriteEach = void (*)(const void* object, std::size_t count, ByteSink& sink);

  NpyOutput(const NpyType& type, const void* object, WriteEach each)
      : element_size_(stored_size(type.stored)), object_(object), write_each_(each) {
    header_.descr = join(element_size_ == 1 ? "|" : "<", type.code);
  }

  template <class V>
  static void write_each(const void* object, std::size_t count, ByteSink& sink) {
    using T = HostElement<V>;
    std::vector<std::byte> block(std::min(count * sizeof(T), stream_block_bytes));
    // NOLINTNEXTLINE(readability-qualified-auto): it is a pointer only for some types.
    auto next = first_element(*static_cast<const V*>(object));
    while (count > 0) {
      const std::size_t run = std::min(count, block.size() / sizeof(T));
      for (std::size_t i = 0; i < run; ++i, ++next) {
        const auto element = static_cast<T>(*next);
        std::memcpy(&block[i * sizeof(T)], &element, sizeof(T));
      }
      sink.write({block.data(), run * sizeof(T)});
      count -= run;
    }
  }

  std::size_t data_bytes() const { return array_bytes(header_.shape, element_size_).value_or(0); }

  bool is_contiguous(std::span<const std::size_t> strides, bool fortran_order) const {
    std::size_t expected = 1;
    for (std::size_t step = 0; step < strides.size(); ++step) {
      const std::size_t axis = fortran_order ? step : strides.size() - 1 - step;
      if (header_.shape[axis] > 1 && strides[axis] != expected) return false;
      expected *= header_.shape[axis];
    }
    return true;
  }

  /// As in np.save, the order is Fortran's only if memory is in that order and not also in C's.
  void use_if_contiguous(const void* first, std::span<const std::size_t> strides) {
    if (data_bytes() == 0) return;
    const bool c_order = is_contiguous(strides, false);
    header_.fortran_order = !c_order && is_contiguous(strides, true);
    if (c_order || header_.fortran_order) memory_ = first;
  }

  NpyHeader header_;
  std::size_t element_size_;
  const void* memory_ = nullptr;  // the elements, if they lie as the file has them
  const void* object_;
  WriteEach write_each_;
};

inline void write_npy_file(const std::filesystem::path& path, const NpyOutput& array) {
  struct Sink final : ByteSink {
    AtomicFile file;

    explicit Sink(const std::filesystem::path& target) : file(target) {}
    void write(std::span<const std::byte> bytes) override { file.append(bytes); }
  } sink(path);
  if (const std::string cause = array.obstacle(); !cause.empty()) sink.file.reject(cause);
  array.write(sink);
  sink.file.commit();
}

}  // namespace tenon::detail
