// A libFuzzer program for every reader of binary files. FOLDER is the corpus, and gets seeds if it
// is new:
//
//     readers FOLDER [libFuzzer's flags]
#include <cstdlib>
#include <cstring>
#include <tenon/io/load.hpp>
#include <tenon/io/save.hpp>

#include "arrays.hpp"

namespace {

using namespace tenon;

/// As a small model's are, without the cost of compiling one.
const std::vector<detail::StoredVariable>& variables() {
  static const std::vector<detail::StoredVariable> all{
      {{"fc.weight", Role::parameter, ElementType::float32, {2, 18}}, 0, true},
      {{"fc.bias", Role::parameter, ElementType::float64, {2}}, 1, false},
      {{"norm.num_batches_tracked", Role::state, ElementType::int32, {}}, 2, false},
      {{"mask", Role::state, ElementType::boolean, {3}}, 3, false},
      {{"train.step", Role::training, ElementType::int64, {}}, 4, false}};
  return all;
}

void read_checkpoint(std::span<const std::byte> bytes) {
  bool written = false;
  const auto write = [&](const detail::StoredVariable& variable, const std::byte* stored) {
    written = true;
    static std::vector<std::byte> copy;
    copy.assign(stored, stored + variable.bytes());
  };
  LoadOptions options{.allow_missing = true, .allow_extra = bytes.size() % 4 != 3};
  options.rename = [](const std::string& name) {
    return name == "norm.bias" ? "norm.weight" : name;
  };
  if (bytes.size() % 4 != 1) options.rename = nullptr;
  try {
    detail::read_checkpoint(detail::ByteSource(bytes), variables(), true, write, options);
  } catch (const Error&) {
    if (written) std::abort();  // A refused file must change nothing.
  }
}

void write_seeds(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  fuzz::write_array_seeds(folder);
  const std::vector<std::byte> ones(256, std::byte{1});
  detail::write_checkpoint(folder / "own.safetensors", variables(),
                           [&](const detail::StoredVariable&) { return ones.data(); }, {});
  for (const auto& entry : std::filesystem::directory_iterator(TENON_REFERENCE_FOLDER)) {
    if (entry.path().extension() == ".safetensors")
      std::filesystem::copy(entry, folder, std::filesystem::copy_options::overwrite_existing);
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer declares it so.
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  if (*count > 1 && !std::filesystem::exists((*arguments)[1])) write_seeds((*arguments)[1]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto bytes = std::as_bytes(std::span(data, size));
  // Each refusal is an exception, which is slow, so an input goes only to its own readers.
  if (size > 8 && (data[0] == 0x93 || data[0] == 'P') && data[8] != '{') {
    fuzz::read_arrays(bytes);
    return 0;
  }
  read_checkpoint(bytes);
  // Again with the length mended, so that a header can grow or shrink and still be parsed.
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  if (const std::size_t end = text.rfind("}}"); end != std::string_view::npos && end > 8) {
    std::vector<std::byte> mended(bytes.begin(), bytes.end());
    const std::uint64_t length = std::min(text.find_first_not_of(' ', end + 2), size) - 8;
    std::memcpy(mended.data(), &length, sizeof(length));
    if (!std::ranges::equal(mended, bytes)) read_checkpoint(mended);
  }
  return 0;
}
