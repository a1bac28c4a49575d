// NumPy's .npy files, which hold one array each.
#pragma once

#include <tenon/io/npy_input.hpp>
#include <tenon/io/npy_output.hpp>

namespace tenon {

/// Reads what np.save wrote, as an xt::xarray.
///
///     auto weights = read_npy<float>("weights.npy");
///
/// Elements become `T` if they keep their meaning. Otherwise it throws an Error that names the file
/// and the cause, which is a DamagedFile if the file is truncated, too long or corrupt.
template <detail::NpyElement T>
[[nodiscard]] detail::RowMajorArray<T> read_npy(const std::filesystem::path& path) {
  return detail::read_npy_source<detail::RowMajorArray<T>>(detail::ByteSource(path), std::nullopt);
}

/// As an xt::xtensor. A file of another rank is an error.
template <detail::NpyElement T, std::size_t Rank>
  requires(Rank <= detail::max_npy_rank)
[[nodiscard]] detail::RowMajorTensor<T, Rank> read_npy(const std::filesystem::path& path) {
  return detail::read_npy_source<detail::RowMajorTensor<T, Rank>>(detail::ByteSource(path), Rank);
}

/// From the bytes of a file.
template <detail::NpyElement T>
[[nodiscard]] detail::RowMajorArray<T> read_npy(std::span<const std::byte> file) {
  return detail::read_npy_source<detail::RowMajorArray<T>>(detail::ByteSource(file), std::nullopt);
}

template <detail::NpyElement T, std::size_t Rank>
  requires(Rank <= detail::max_npy_rank)
[[nodiscard]] detail::RowMajorTensor<T, Rank> read_npy(std::span<const std::byte> file) {
  return detail::read_npy_source<detail::RowMajorTensor<T, Rank>>(detail::ByteSource(file), Rank);
}

/// Writes an xtensor container, view or expression, a flat range or a number, with the bytes that
/// np.save would write. The path shows its old contents until all of the new are there.
template <detail::NpyData Data>
void write_npy(const std::filesystem::path& path, const Data& data) {
  detail::write_npy_file(path, detail::NpyOutput(data));
}

}  // namespace tenon
