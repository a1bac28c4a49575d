// Files from elsewhere, and files that are made to be wrong.
#include <doctest/doctest.h>

#include <support/reference.hpp>
#include <support/scratch.hpp>
#include <tenon/io/checkpoint.hpp>

#include "networks.hpp"

namespace {

using namespace tenon;

template <class T = char>
std::string file_of(const std::string& header, std::initializer_list<T> data = {}) {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8) + header +
         std::string(reinterpret_cast<const char*>(data.begin()), data.size() * sizeof(T));
}

template <class T>
std::string one_tensor(const std::string& dtype, std::initializer_list<T> data) {
  return file_of(detail::join(R"({"w":{"dtype":")", dtype, R"(","shape":[3],"data_offsets":[0,)",
                              data.size() * sizeof(T), "]}}"),
                 data);
}

template <class Net = support::ThreeWeights>
auto loaded(const std::string& file, const LoadOptions& options = {}) {
  Model<Net> model;
  load(model, detail::bytes_of(file), options);
  return model.template get<"w">();
}

template <class T>
struct Holds {
  static constexpr void define(Graph<Holds>& g) { state<T, 3>(g, "w"); }
};

TEST_CASE("elements convert where they keep their meaning") {
  using Floats = xt::xtensor<float, 1>;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  CHECK(loaded(one_tensor<std::uint16_t>("F16", {0x0001, 0xFBFF, 0x7C00})) ==
        Floats{0x1p-24F, -65504, infinity});
  CHECK(std::isnan(loaded(one_tensor<std::uint16_t>("F16", {0x7E00, 0, 0}))[0]));
  CHECK(loaded(one_tensor<std::uint16_t>("BF16", {0x3F80, 0xC0A0, 0xFF80})) ==
        Floats{1, -5, -infinity});
  CHECK(loaded(one_tensor<double>("F64", {0.1, 1e-300, infinity})) == Floats{0.1F, 0, infinity});
  CHECK_ERROR("element 1 of tensor 'w' does not fit in the model's float",
              loaded(one_tensor<double>("F64", {0, 1e300, 0})));
  CHECK_ERROR("'w' holds 'I8', but the model's 'w' holds float",
              loaded(one_tensor<std::int8_t>("I8", {1, 2, 3})));
  CHECK_ERROR("holds 'F8_E4M3'", loaded(one_tensor<std::int8_t>("F8_E4M3", {1, 2, 3})));

  CHECK(loaded<Holds<int>>(one_tensor<std::int64_t>("I64", {-5, 0, 7})) ==
        xt::xtensor<int, 1>{-5, 0, 7});
  CHECK_ERROR("element 2 of",
              loaded<Holds<int>>(one_tensor<std::int64_t>("I64", {0, 0, 1LL << 31})));
  CHECK_ERROR("holds 'F32'", loaded<Holds<int>>(one_tensor<float>("F32", {1, 2, 3})));
  CHECK(loaded<Holds<bool>>(one_tensor<std::uint8_t>("BOOL", {0, 1, 7})) ==
        xt::xtensor<bool, 1>{false, true, true});
}

TEST_CASE("what the format allows is read") {
  const std::string file = file_of<float>(
      R"({ "odd": {"dtype":"F4","shape":[8],"data_offsets":[12,16]}, "__metadata__": null,
           "\u0077": {"later":{"a":[1.5]},"data_offsets":[0,12],"shape":[3],"dtype":"F32"},
           "empty": {"dtype":"F32","shape":[0,4],"data_offsets":[12,12]} }   )",
      {4, 5, 6, 0});
  CHECK(loaded(file, {.allow_extra = true}) == xt::xtensor<float, 1>{4, 5, 6});
}

TEST_CASE("a wrong header is refused with its cause") {
  const auto with = [](const std::string& fields, const std::string& more = "") {
    return file_of<float>(detail::join(R"({"w":{)", fields, "}", more, "}"), {1, 2, 3});
  };
  const std::string typed = R"("dtype":"F32",)";
  const std::string right = typed + R"("shape":[3],"data_offsets":[0,12])";
  std::string many_axes = typed + R"("shape":[1)";
  for (int axis = 0; axis < 64; ++axis) many_axes += ",1";
  const std::pair<std::string, std::string> cases[] = {
      {"", "it is empty"},
      {"abc", "it is truncated"},
      {"PK\3\4 and so on", "a zip archive, as torch.save"},
      {"version https://git-lfs.github.com/spec/v1", "a Git LFS pointer"},
      {"<!DOCTYPE html>", "it is not a safetensors file"},
      {std::string("\1\xE1\xF5\5\0\0\0\0{}", 10),
       "claims 100000001 bytes, and the limit is 100000000"},
      {file_of(" []"), "header is not a JSON object"},
      {file_of(R"({"w":1})"), "tensor 'w' is not a JSON object"},
      {file_of(R"({"w":{"dtype")"), "not valid JSON at byte 14, in tensor 'w'"},
      {file_of("{\"\xFF\":{}}"), "not valid JSON"},
      {file_of(R"({"__metadata__":{"a":1}})"), "the metadata needs a string for 'a'"},
      {with(R"("shape":[3],"data_offsets":[0,12])"), "tensor 'w' has no dtype"},
      {with(right + R"(,"shape":[3])"), "tensor 'w' has 'shape' twice"},
      {with(right, R"(,"w":{})"), "tensor 'w' is listed twice"},
      {with(typed + R"("shape":[-3])"), "'w' needs a list of whole numbers"},
      {with(typed + R"("shape":[[3]])"), "'w' needs a list of whole numbers"},
      {with(many_axes), "more than 64 numbers"},
      {with(R"("x":)" + std::string(100'000, '[')), "'w' nests deeper than 8 levels"},
      {with(typed + R"("shape":[4],"data_offsets":[0,12])"), "has 12 bytes, which is not F32[4]"},
      {with(typed + R"("shape":[4611686018427387907],"data_offsets":[0,12])"), "which is not F32"},
      {with(typed + R"("shape":[3],"data_offsets":[12,0])"), "'w' has the offsets [12, 0]"},
      {with(typed + R"("shape":[2],"data_offsets":[4,12])"), "'w' leaves a gap"},
      {with(right, R"(,"x":{)" + right + "}"), "tensor 'x' overlaps"},
      {with(typed + R"("shape":[4],"data_offsets":[0,16])"),
       "truncated: tensor 'w' ends at byte 16"},
      {with(typed + R"("shape":[2],"data_offsets":[0,8])"), "4 bytes follow its last tensor"},
  };
  for (const auto& each : cases) CHECK_ERROR(each.second, loaded(each.first));
}

TEST_CASE("paths that can't be read or written are named") {
  const support::Scratch folder;
  Model<support::ThreeWeights> model;
  CHECK_ERROR("none': No such file", load(model, folder / "none"));
  CHECK_ERROR("it is a folder", load(model, folder.path()));
  CHECK_ERROR("it is a folder", save(model, folder.path()));
  CHECK_ERROR("none/w': No such file", save(model, folder / "none/w"));
  CHECK_ERROR("format's own prefix",
              save(model, folder / "w", {.metadata = {{"tenon.format", "7"}}}));
  CHECK_ERROR("'note' is not UTF-8", save(model, folder / "w", {.metadata = {{"note", "\xFF"}}}));
  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  CHECK_ERROR("not a regular file", load(model, folder / "pipe"));
  CHECK_ERROR("not a regular file", save(model, folder / "pipe"));
  CHECK(support::listing(folder.path()) == "pipe ");
}

TEST_CASE("a save goes through a symbolic link, and keeps the file's permissions") {
  namespace fs = std::filesystem;
  const support::Scratch folder;
  support::write_file(folder / "target", "old");
  fs::permissions(folder / "target", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("target", folder / "link");
  save(Model<support::ThreeWeights>(), folder / "link");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(checkpoint_info(folder / "target").tensors.contains("w"));
  CHECK(fs::status(folder / "target").permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));
}

TEST_CASE("CRC-32C gives the published values, in any pieces") {
  CHECK(detail::crc32c(detail::bytes_of("123456789")) == 0xE3069283);
  std::string rising(32, '\0');
  std::iota(rising.begin(), rising.end(), '\0');
  for (std::size_t cut = 0; cut <= 32; ++cut) {
    const auto bytes = detail::bytes_of(rising);
    CHECK(detail::crc32c(bytes.subspan(cut), detail::crc32c(bytes.first(cut))) == 0x46DD794E);
    CHECK(detail::crc32c_by_table(bytes.subspan(cut),
                                  detail::crc32c_by_table(bytes.first(cut), 0)) == 0x46DD794E);
  }
}

}  // namespace
