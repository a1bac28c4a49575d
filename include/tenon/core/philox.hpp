// Philox4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011). A draw is a
// pure function of key and counter, so it is the same on every device and at every thread count.
#pragma once

#include <cstdint>
#include <tenon/core/platform.hpp>

namespace tenon::detail {

/// Four 32-bit words, each in the low half of an unsigned 64-bit number or lane.
template <class Word>
struct PhiloxWords {
  Word w0, w1, w2, w3;
};

/// 128 random bits for the counter (`position`, `step`). `Word` is std::uint64_t or lanes of it.
template <class Word>
TENON_DETAIL_SHARED constexpr PhiloxWords<Word> philox(Word key, Word position, Word step) {
  const Word low(0xFFFFFFFFU);
  PhiloxWords<Word> x{position & low, position >> 32, step & low, step >> 32};
  Word key0 = key & low;
  Word key1 = key >> 32;
  for (int round = 0; round < 10; ++round) {
    const Word first = x.w0 * Word(0xD2511F53U);
    const Word second = x.w2 * Word(0xCD9E8D57U);
    x = {(second >> 32) ^ x.w1 ^ key0, second & low, (first >> 32) ^ x.w3 ^ key1, first & low};
    key0 = (key0 + Word(0x9E3779B9U)) & low;
    key1 = (key1 + Word(0xBB67AE85U)) & low;
  }
  return x;
}

/// 64 random bits.
constexpr std::uint64_t random_bits(std::uint64_t key, std::uint64_t position, std::uint64_t step) {
  const PhiloxWords<std::uint64_t> x = philox(key, position, step);
  return x.w0 | (x.w1 << 32U);
}

}  // namespace tenon::detail
