#include <doctest/doctest.h>

#include <cstdint>
#include <fuzz/arrays.hpp>
#include <interop/python.hpp>
#include <string>
#include <support/reference.hpp>
#include <support/scratch.hpp>
#include <tenon/io/npz.hpp>
#include <vector>

namespace {

using support::Sizes;

template <class T>
xt::xarray<T> cube(bool alternating = std::same_as<T, bool>) {
  auto array = xt::xarray<T>::from_shape(Sizes{2, 3, 4});
  for (std::size_t i = 0; i < array.size(); ++i)
    array.data()[i] = static_cast<T>(alternating ? i % 2 : i);
  return array;
}

TEST_CASE("NumPy's files are read") {
  const support::Scratch folder;
  REQUIRE(support::python("numpy_files.py", "write", folder.path()));

  for (const char* file : {"stored.npz", "deflated.npz", "streamed.npz", "zip64.npz"}) {
    const tenon::NpzReader archive(folder / file);
    CHECK(archive.names().size() == 48);
    for (const std::string& name : archive.names()) {
      INFO(file, ": ", name);
      CHECK(archive.dtype(name) == name.substr(0, name.find(' ')));
      CHECK_CLOSE(archive.read<double>(name), cube<double>(name.starts_with("bool")), 0);
    }
  }
  for (const char* file : {"version1.npy", "version2.npy", "version3.npy"})
    CHECK_CLOSE(tenon::read_npy<double>(folder / file), cube<double>(), 0);
  CHECK(tenon::NpzReader(folder / "none.npz").names().empty());

  const tenon::NpzReader mixed(folder / "mixed.npz");
  CHECK(mixed.names().size() == 10);
  CHECK_ERROR("member 'records': it holds records", mixed.read<double>("records"));
  CHECK_ERROR("it holds strings", mixed.read<double>("strings"));
  CHECK_ERROR("it holds Python objects", mixed.read<double>("objects"));
  CHECK_ERROR("it holds complex numbers", mixed.read<double>("complex"));
  CHECK_ERROR("it holds dates", mixed.read<double>("dates"));
  CHECK_ERROR("not an .npy file", mixed.read<double>("notes.txt"));
  CHECK(mixed.dtype("records") == "structured");
  CHECK(mixed.dtype("strings") == "<U5");
  CHECK(mixed.shape("records") == Sizes{2});
  CHECK_CLOSE(mixed.read<double>("scalar"), 3.5, 0);
  CHECK_CLOSE(mixed.read<double>("empty"), support::Array::from_shape(Sizes{0, 3}), 0);
  CHECK(mixed.read<float>("halves").storage() == mixed.read<float>("widened").storage());
}

TEST_CASE("NumPy would write the same bytes, and opens the archives") {
  const support::Scratch folder;
  tenon::NpzWriter stored(folder / "stored.npz");
  tenon::NpzWriter deflated(folder / "deflated.npz", {.compressed = true});
  const auto add = [&](const std::string& name, const auto& data) {
    stored.add(name, data);
    deflated.add(name, data);
  };
  const auto write = [&](const std::string& name, const auto& data) {
    tenon::write_npy(folder / (name + ".npy"), data);
    add(name, data);
  };
  const xt::xarray<float> floats = cube<float>();
  write("bool", cube<bool>());
  write("int8", cube<std::int8_t>());
  write("int16", cube<std::int16_t>());
  write("int32", cube<std::int32_t>());
  write("int64", cube<std::int64_t>());
  write("uint8", cube<std::uint8_t>());
  write("uint16", cube<std::uint16_t>());
  write("uint32", cube<std::uint32_t>());
  write("uint64", cube<std::uint64_t>());
  write("float32", floats);
  write("float64", cube<double>());
  write("fortran", xt::transpose(floats));
  write("strided", xt::view(floats, xt::all(), 1));
  write("größe", 2.5);
  write("flat", std::vector{1, 2, 3});
  for (std::size_t rank = 2; rank < 24; ++rank) {
    for (const std::size_t extent : {1U, 10U, 100U}) {
      Sizes shape(rank - 1, 0);
      shape.push_back(extent);
      add(tenon::detail::join("empty ", rank, " ", extent), support::Array::from_shape(shape));
    }
  }
  stored.commit();
  deflated.commit();
  std::filesystem::create_directory(folder / "seeds");
  fuzz::write_array_seeds(folder / "seeds");

  CHECK(support::python("numpy_files.py", "check", folder.path()));
}

}  // namespace
