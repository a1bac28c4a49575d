#include <doctest/doctest.h>
#include <zlib.h>

#include <cstdint>
#include <fuzz/arrays.hpp>
#include <list>
#include <numeric>
#include <string>
#include <support/reference.hpp>
#include <support/scratch.hpp>
#include <tenon/io/npz.hpp>
#include <vector>

namespace {

using namespace std::string_literals;
using support::read_file;
using support::Scratch;
using support::Sizes;
using tenon::NpzReader;
using tenon::NpzWriter;
using tenon::read_npy;
using tenon::write_npy;
using tenon::detail::bytes_of;

template <class T>
concept Readable = requires { read_npy<T>("a.npy"); };
template <class Data>
concept Savable = requires(Data data) { write_npy("a.npy", data); };

static_assert(Readable<long long> && !Readable<char> && !Readable<const float>);
static_assert(Savable<std::vector<bool>> && !Savable<std::string> && !Savable<long double>);

std::string little(std::uint64_t number, std::size_t width) {
  return {reinterpret_cast<const char*>(&number), width};
}

template <class T>
std::string raw(std::initializer_list<T> values) {
  return {reinterpret_cast<const char*>(values.begin()), values.size() * sizeof(T)};
}

std::string with_header(const std::string& header, const std::string& data = "", char major = 1) {
  return "\x93NUMPY"s + major + '\0' + little(header.size(), major == 1 ? 2 : 4) + header + data;
}

std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                const std::string& fortran = "False") {
  return with_header(
      "{'descr': '" + descr + "', 'fortran_order': " + fortran + ", 'shape': " + shape + "}\n",
      data);
}

/// "2 3 : 1 2 3 4 5 6"
template <class Array>
std::string show(const Array& array) {
  std::ostringstream text;
  for (const std::size_t extent : array.shape()) text << extent << ' ';
  text << ':';
  for (const auto element : array.storage()) text << ' ' << +element;
  return text.str();
}

template <class T = double>
std::string shown(const std::string& file) {
  return show(read_npy<T>(bytes_of(file)));
}

/// What `read` returns, or its error's message after "damaged " or "refused ".
template <class Read>
std::string outcome(Read read) {
  try {
    return read();
  } catch (const tenon::DamagedFile& error) {
    return "damaged "s + error.what();
  } catch (const tenon::Error& error) {
    return "refused "s + error.what();
  }
}

template <class T = double>
std::string npy_outcome(const std::string& file) {
  return outcome([&] { return shown<T>(file); });
}

std::string npz_outcome(const std::string& file, tenon::NpzLimits limits = {}) {
  return outcome([&] { return show(NpzReader(bytes_of(file), limits).read<std::int16_t>("a")); });
}

void check_failure(const std::string& result, const std::string& kind, const std::string& words) {
  const bool as_expected = result.starts_with(kind) && result.find(words) != std::string::npos;
  CHECK_MESSAGE(as_expected, result, " is not ", kind, " with: ", words);
}

/// One member, whose fields can be made to lie.
struct HandmadeZip {
  std::string name = "a.npy";
  std::string content = npy("<i2", "(3,)", raw<std::int16_t>({1, 2, 3}));
  std::string packed = content;
  std::uint64_t size = content.size();
  std::uint64_t flags = 0;
  std::uint64_t method = 0;
  std::uint64_t copies = 1;
  std::string comment{};

  /// As one block that is not compressed.
  void deflate(const std::string& bytes) {
    method = 8;
    packed = "\1" + little(bytes.size(), 2) + little(~bytes.size(), 2) + bytes;
  }

  std::string bytes() const {
    const auto crc = crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size());
    const std::string fields = little(20, 2) + little(flags, 2) + little(method, 2) + little(0, 4) +
                               little(crc, 4) + little(packed.size(), 4) + little(size, 4) +
                               little(name.size(), 4);
    const std::string member = "PK\3\4" + fields + name + packed;
    const std::string entry = "PK\1\2" + little(20, 2) + fields + std::string(14, '\0') + name;
    std::string directory;
    for (std::uint64_t i = 0; i < copies; ++i) directory += entry;
    return member + directory + "PK\5\6" + little(0, 4) + little(copies, 2) + little(copies, 2) +
           little(directory.size(), 4) + little(member.size(), 4) + little(comment.size(), 2) +
           comment;
  }
};

TEST_CASE("npy: every type is read, in both byte orders") {
  std::string cases[][3] = {
      {"b1", "\0\7"s, "2 : 0 1"},
      {"i1", raw<std::int8_t>({-128, 127}), "2 : -128 127"},
      {"u1", raw<std::uint8_t>({1, 255}), "2 : 1 255"},
      {"i2", raw<std::int16_t>({-300, 2}), "2 : -300 2"},
      {"u2", raw<std::uint16_t>({65'535, 2}), "2 : 65535 2"},
      {"i4", raw<std::int32_t>({-70'000, 2}), "2 : -70000 2"},
      {"u4", raw<std::uint32_t>({4'000'000'000, 2}), "2 : 4e+09 2"},
      {"i8", raw<std::int64_t>({-5'000'000'000, 2}), "2 : -5e+09 2"},
      {"u8", raw<std::uint64_t>({10'000'000'000'000'000'000U, 2}), "2 : 1e+19 2"},
      {"f2", raw<std::uint16_t>({0xC100, 0x7C00}), "2 : -2.5 inf"},
      {"f4", raw<float>({0.25F, -3}), "2 : 0.25 -3"},
      {"f8", raw<double>({1e300, -0.5}), "2 : 1e+300 -0.5"}};
  for (auto& [code, data, expected] : cases) {
    CHECK(shown(npy("<" + code, "(2,)", data)) == expected);
    std::reverse(data.begin(), data.begin() + std::ssize(data) / 2);
    std::reverse(data.begin() + std::ssize(data) / 2, data.end());
    CHECK(shown(npy(">" + code, "(2,)", data)) == expected);
  }
  CHECK(shown<bool>(npy("|b1", "(2,)", "\0\7"s)) == "2 : 0 1");
}

TEST_CASE("npy: ranks, empty arrays and Fortran order") {
  const std::string scalar = npy("|u1", "()", "\5", "True");
  CHECK(shown(scalar) == ": 5");
  CHECK(show(read_npy<double, 0>(bytes_of(scalar))) == ": 5");
  CHECK(shown(npy("<f8", "(0,)", "")) == "0 :");
  CHECK(shown(npy("<f4", "(2, 0, 3)", "", "True")) == "2 0 3 :");
  const std::string cube = npy("|u1", "(2, 1, 3)", "\1\2\3\4\5\6", "True");
  CHECK(shown(cube) == "2 1 3 : 1 3 5 2 4 6");
  CHECK(shown<std::int16_t>(cube) == "2 1 3 : 1 3 5 2 4 6");
  CHECK(shown<bool>(npy("|u1", "(2, 2)", "\0\1\0\0"s, "True")) == "2 2 : 0 0 1 0");
  CHECK_ERROR("holds uint8[2, 1, 3], but rank 0 was", read_npy<double, 0>(bytes_of(cube)));
}

TEST_CASE("npy: headers of every version and age") {
  for (const char major : {'\1', '\2', '\3'}) {
    for (const char* header :
         {"{'descr': '|u1', 'fortran_order': False, 'shape': (1L, 2L), }    \n",
          R"({"shape":(1,2,),"fortran_order":False,"descr":"u1"})",
          " { u'fortran_order' : False ,\n\t'descr': u'=u1', 'shape': ( 1 , 2 ) }\r\n"}) {
      CHECK(shown(with_header(header, "\3\4", major)) == "1 2 : 3 4");
    }
  }
}

TEST_CASE("npy: an element that would lose its meaning is named") {
  const std::string wide = raw<std::int32_t>({0, 40'000, 0, 0, 0, 0});
  check_failure(npy_outcome<std::int16_t>(npy("<i4", "(2, 3)", wide)), "refused",
                "the int32 at [0, 1] is 40000, which int16 can't hold");
  check_failure(npy_outcome<std::int16_t>(npy("<i4", "(2, 3)", wide, "True")), "refused", "[1, 0]");
  check_failure(npy_outcome<bool>(npy("|u1", "(2,)", "\1\2")), "refused", "[1] is 2, which bool");
  check_failure(npy_outcome<float>(npy("<f8", "()", raw({1e300}))), "refused", "1e+300");
  check_failure(npy_outcome<std::int16_t>(npy("<f4", "()", raw({1.0F}))), "refused",
                "never become integers");
}

TEST_CASE("npy: what isn't numbers, or is beyond the limits, is refused") {
  const std::string fields = R"([('a]\'', '<f4'), ('b', [('c', '<i2', (2,))])])";
  const std::string cases[][2] = {
      {npy("<U3", "()", ""), "strings (<U3)"},
      {npy("|S3", "()", ""), "strings"},
      {npy("|O", "()", ""), "Python objects"},
      {npy("<c8", "()", ""), "complex numbers"},
      {npy("<M8[ns]", "()", ""), "dates or times"},
      {npy("<m8[s]", "()", ""), "dates or times"},
      {npy("<f16", "()", ""), "long doubles"},
      {npy("|V4", "()", ""), "records"},
      {npy("<i3\n", "()", ""), "unknown type (<i3?)"},
      {with_header("{'descr': " + fields + ", 'fortran_order': False, 'shape': ()}"), "structured"},
      {with_header("{}", "", 4), "version is 4.0"},
      {with_header(std::string(65'536, ' '), "", 2), "65536 bytes, and the limit is 65535"}};
  for (const auto& [file, words] : cases) check_failure(npy_outcome(file), "refused", words);
}

TEST_CASE("npy: damage is named") {
  std::string axes;
  for (int axis = 0; axis < 65; ++axis) axes += "1,";
  const std::string cases[][2] = {
      {"", "it is empty"},
      {"1,2,3\n4,5,6\n", "not an .npy file"},
      {HandmadeZip().bytes(), "zip archive"},
      {"\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s, "truncated within its header"},
      {npy("<i2", "(2,)", "abc"), "truncated: int16[2] needs 4 bytes of data, but there are 3"},
      {npy("<i2", "(2,)", "abcde"), "too long"},
      {npy("<f8", "(1000000000000000,)", ""), "truncated"},
      {npy("<f8", "(4294967296, 4294967296)", ""), "too large"},
      {npy("<f8", "(0, 4294967296, 4294967296)", ""), "too large"},
      {npy("|u1", "(18446744073709551616,)", ""), "expected an extent"},
      {npy("|u1", "(-1,)", ""), "expected an extent"},
      {npy("|u1", "(1)", "a"), "expected ','"},
      {npy("|u1", "(" + axes + ")", "a"), "more than 64 axes"},
      {npy("|u1", "()", "a", "0"), "expected True or False"},
      {npy("|u1", "(), 'shape': ()", "a"), "repeated key, 'shape'"},
      {npy("|u1", "()} {", "a"), "expected its end"},
      {with_header("{'descr': '|u1', 'shape': ()}", "a"), "lacks"},
      {with_header("{'descr': '|u1\\"), "a string that ends"},
      {with_header("{'descr': [[]"), "expected ']'"}};
  for (const auto& [file, words] : cases) check_failure(npy_outcome(file), "damaged", words);
}

TEST_CASE("npy: every kind of data is written") {
  const Scratch folder;
  const auto path = folder / "a.npy";
  const auto written = [&](const auto& data) {
    write_npy(path, data);
    return show(read_npy<double>(path));
  };
  const xt::xtensor<std::int16_t, 2> matrix{{1, 2, 3}, {4, 5, 6}};
  CHECK(written(matrix) == "2 3 : 1 2 3 4 5 6");
  std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }";
  header.resize(117, ' ');
  CHECK(read_file(path) == with_header(header + "\n", raw<std::int16_t>({1, 2, 3, 4, 5, 6})));

  CHECK(written(xt::transpose(matrix)) == "3 2 : 1 4 2 5 3 6");
  CHECK(written(xt::view(matrix, 1)) == "3 : 4 5 6");
  CHECK(written(xt::view(matrix, xt::all(), xt::range(2, 0, -1))) == "2 2 : 3 2 6 5");
  CHECK(written(xt::flatten<xt::layout_type::column_major>(matrix)) == "6 : 1 4 2 5 3 6");
  CHECK(written(matrix > 4) == "2 3 : 0 0 0 0 1 1");
  CHECK(written(std::list{1.5F, 2.5F}) == "2 : 1.5 2.5");
  CHECK(written(std::vector<bool>{true, false}) == "2 : 1 0");
  CHECK(written(std::vector<float>()) == "0 :");
  CHECK(written(-7) == ": -7");

  CHECK_ERROR("64 axes, not 65", write_npy(path, xt::xarray<double>::from_shape(Sizes(65, 1))));
  CHECK(show(read_npy<double>(path)) == ": -7");
  CHECK(support::listing(folder.path()) == "a.npy ");
  CHECK_ERROR("b.npy': No such file", read_npy<double>(folder / "b.npy"));
}

TEST_CASE("npy and npz: arrays of several blocks") {
  const Scratch folder;
  constexpr std::size_t rows = 7;
  constexpr std::size_t columns = 10'001;
  auto matrix = xt::xtensor<float, 2>::from_shape({rows, columns});
  std::iota(matrix.storage().begin(), matrix.storage().end(), 0.0F);
  write_npy(folder / "transposed.npy", xt::transpose(matrix));
  const auto transposed = read_npy<double>(folder / "transposed.npy");
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < matrix.size(); ++i)
    wrong += transposed.data()[i % columns * rows + i / columns] == matrix.data()[i] ? 0U : 1U;
  CHECK(wrong == 0);

  // Random numbers fill several blocks even when compressed.
  const auto noise = support::random_array({70'000}, 1);
  NpzWriter writer(folder / "a.npz", {.compressed = true});
  writer.add("noise", noise);
  std::vector<bool> flags(tenon::detail::stream_block_bytes + 2);
  flags.back() = true;
  writer.add("flags", flags);
  std::vector<std::int32_t> integers(70'000);
  integers[69'000] = -40'000;
  writer.add("integers", integers);
  writer.commit();
  const NpzReader reader(folder / "a.npz");
  CHECK(reader.read<double>("noise").storage() == noise.storage());
  CHECK(reader.read<bool>("flags").storage().back());
  CHECK_ERROR("a.npz': member 'integers': the int32 at [69000] is -40000",
              reader.read<std::int16_t>("integers"));
}

TEST_CASE("npz: what is written is read") {
  const Scratch folder;
  for (const bool compressed : {false, true}) {
    NpzWriter writer(folder / "a.npz", {.compressed = compressed});
    writer.add("z/größe", std::vector<float>(2'000));
    writer.add("a", -7);
    writer.commit();
    CHECK((read_file(folder / "a.npz").size() < 1'000) == compressed);

    const NpzReader reader(folder / "a.npz");
    CHECK(reader.names() == std::vector<std::string>{"z/größe", "a"});
    CHECK(reader.contains("a"));
    CHECK_FALSE(reader.contains("b"));
    CHECK(reader.shape("z/größe") == Sizes{2'000});
    CHECK(reader.dtype("z/größe") == "float32");
    CHECK(show(reader.read<double, 0>("a")) == ": -7");
    CHECK_ERROR("member 'z/größe': it holds float32[2000]", reader.read<double, 0>("z/größe"));
    CHECK_ERROR("a.npz': it has no member 'b'; it has z/größe, a", reader.shape("b"));
  }
}

TEST_CASE("npz: the writer's refusals leave it usable, and nothing shows before commit") {
  const Scratch folder;
  NpzWriter(folder / "dropped.npz").add("a", 1);
  NpzWriter writer(folder / "a.npz");
  writer.add("a", 1);
  writer.add("b.npy", 1);
  CHECK_ERROR("a.npz': member 'a': it was already added", writer.add("a", 2));
  CHECK_ERROR("only by", writer.add("a.npy", 2));
  CHECK_ERROR("only by", writer.add("b", 2));
  CHECK_ERROR("too long", writer.add(std::string(65'532, 'n'), 2));
  CHECK_ERROR("64 axes", writer.add("c", xt::xarray<double>::from_shape(Sizes(65, 1))));
  for (const std::string& name :
       {"a\0"s, "\xFF"s, "\x80"s, "\xC3"s, "\xC0\x80"s, "\xED\xA0\x80"s, "\xF4\x90\x80\x80"s}) {
    CHECK_ERROR("must be UTF-8", writer.add(name, 2));
  }
  CHECK_FALSE(std::filesystem::exists(folder / "a.npz"));
  writer.commit();
  CHECK_ERROR("already committed", writer.add("c", 2));
  CHECK(support::listing(folder.path()) == "a.npz ");
  CHECK(NpzReader(folder / "a.npz").names() == std::vector<std::string>{"a", "b.npy"});
}

TEST_CASE("npz: an archive with half a member can't be committed") {
  struct Throws {
    static std::size_t size() { return 1; }
    static std::list<int>::iterator begin() { throw tenon::Error("no elements"); }
  };
  const Scratch folder;
  NpzWriter writer(folder / "a.npz");
  CHECK_ERROR("no elements", writer.add("a", Throws()));
  CHECK_ERROR("an earlier write to it failed", writer.commit());
}

TEST_CASE("npz: members that lie, or can't be read") {
  const auto changed = [](void (*change)(HandmadeZip&)) {
    HandmadeZip zip;
    change(zip);
    return npz_outcome(zip.bytes());
  };
  using Zip = HandmadeZip&;
  CHECK(changed([](Zip zip) { zip.comment = "PK\5\6" + std::string(30, ' '); }) == "3 : 1 2 3");
  CHECK(changed([](Zip zip) { zip.deflate(zip.content); }) == "3 : 1 2 3");
  check_failure(changed([](Zip zip) { zip.flags = 1; }), "refused", "member 'a': it is encrypted");
  check_failure(changed([](Zip zip) { zip.method = 12; }), "refused", "method is 12");
  check_failure(changed([](Zip zip) { zip.copies = 2; }), "damaged", "claim more bytes");
  check_failure(changed([](Zip zip) { ++zip.size; }), "damaged", "can't hold the");
  check_failure(changed([](Zip zip) { ++zip.packed.back(); }), "damaged", "checksum is wrong");
  check_failure(changed([](Zip zip) { zip.deflate(zip.content + "x"); }), "damaged", "to more");
  check_failure(changed([](Zip zip) { zip.deflate(zip.content.substr(0, zip.size - 1)); }),
                "damaged", "to fewer");
  check_failure(npz_outcome(HandmadeZip().bytes() + "x"), "damaged", "too long");
  check_failure(npz_outcome(HandmadeZip().content), "damaged", "not a zip archive");

  HandmadeZip zip;
  zip.deflate(zip.content);
  CHECK(npz_outcome(zip.bytes(), {.max_inflated_bytes = zip.size}) == "3 : 1 2 3");
  check_failure(npz_outcome(zip.bytes(), {.max_inflated_bytes = zip.size - 1}), "refused",
                "max_inflated_bytes is");
  CHECK(npz_outcome(HandmadeZip().bytes(), {.max_inflated_bytes = 0}) == "3 : 1 2 3");
  zip.packed += 'x';
  check_failure(npz_outcome(zip.bytes()), "damaged", "other bytes follow");
  zip.packed.resize(zip.packed.size() - 2);
  check_failure(npz_outcome(zip.bytes()), "damaged", "compressed data is truncated");
  zip.packed[0] = '\7';
  check_failure(npz_outcome(zip.bytes()), "damaged", "compressed data is corrupt");
  zip.size = 1'000'000;
  check_failure(npz_outcome(zip.bytes()), "damaged", "can't hold the 1000000");
}

TEST_CASE("npz: damage isn't mistaken for an element that doesn't fit") {
  HandmadeZip zip{.content = npy("<i4", "(70000,)", std::string(280'000, '\0'))};
  zip.packed[1'000] = zip.packed[1'001] = zip.packed[1'002] = '\x7F';
  check_failure(npz_outcome(zip.bytes()), "damaged", "checksum is wrong");
}

TEST_CASE("npy and npz: truncation at every length, and a flip of every byte") {
  const Scratch folder;
  fuzz::write_array_seeds(folder.path());
  const std::string expected = "2 3 : 1 2 3 4 5 -6";
  for (const std::string name : {"matrix.npy", "stored64.npz", "deflated64.npz", "deflated.npz"}) {
    CAPTURE(name);
    const bool archive = name.ends_with("z");
    const auto read = [&](const std::string& file) {
      if (!archive) return npy_outcome(file);
      return outcome([&] { return show(NpzReader(bytes_of(file)).read<double>("matrix")); });
    };
    const std::string whole = read_file(folder / name);
    REQUIRE(read(whole) == expected);
    fuzz::read_arrays(bytes_of(whole));
    for (std::size_t at = 0; at < whole.size(); ++at) {
      CAPTURE(at);
      check_failure(read(whole.substr(0, at)), "damaged", "");
      std::string flipped = whole;
      flipped[at] = static_cast<char>(~flipped[at]);
      const std::string result = read(flipped);
      const bool noticed = result.find("tenon: cannot read") != std::string::npos;
      // An .npy has no checksum for its elements, and an archive has fields that don't matter.
      CHECK((archive ? noticed || result == expected : noticed == (at < 128)));
    }
  }
}

}  // namespace
