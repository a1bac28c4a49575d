// The .npy and .npz readers, for a fuzzer.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <tenon/io/npz.hpp>
#include <vector>

namespace fuzz {

/// Any exception but a tenon::Error escapes.
inline void read_arrays(std::span<const std::byte> bytes) {
  const auto attempt = [](auto read) {
    try {
      (void)read();
      return true;
    } catch (const tenon::Error&) {
      return false;
    }
  };
  attempt([&] { return tenon::read_npy<float>(bytes); });
  attempt([&] { return tenon::read_npy<std::int16_t, 2>(bytes); });
  attempt([&] { return tenon::read_npy<bool>(bytes); });
  attempt([&] {
    const tenon::NpzReader archive(bytes, {.max_inflated_bytes = 1U << 20U});
    for (const std::string& name : archive.names()) {
      attempt([&] { return archive.dtype(name); });
      attempt([&] { return archive.read<float>(name); });
      attempt([&] { return archive.read<std::int16_t, 2>(name); });
    }
    return archive.shape("matrix");
  });
}

inline void write_array_seeds(const std::filesystem::path& folder) {
  const xt::xtensor<std::int32_t, 2, xt::layout_type::column_major> matrix{{1, 2, 3}, {4, 5, -6}};
  const std::vector<float> vector{0.5F, -1, 1e30F};
  tenon::write_npy(folder / "matrix.npy", matrix);
  tenon::write_npy(folder / "vector.npy", vector);
  tenon::write_npy(folder / "scalar.npy", true);
  tenon::write_npy(folder / "empty.npy", std::vector<float>());
  for (const bool compressed : {false, true}) {
    const std::string kind = compressed ? "deflated" : "stored";
    tenon::NpzWriter archive(folder / (kind + ".npz"), {.compressed = compressed});
    archive.add("matrix", matrix);
    archive.add("vector", vector);
    archive.commit();

    tenon::detail::ZipWriter zip64(folder / (kind + "64.npz"), compressed, 0);
    const tenon::detail::NpyOutput array(matrix);
    zip64.begin("matrix.npy", array.size());
    array.write(zip64);
    zip64.end();
    zip64.commit();
  }
}

}  // namespace fuzz
