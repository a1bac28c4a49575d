// The AVX-512 instructions that compile.sh can't leave to LLVM, under the names of its intrinsics.
// One that is missing here fails to link. The last `int` of some chooses a way of rounding, which
// neither xsimd nor Tenon sets.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <type_traits>

#pragma GCC diagnostic ignored "-Wpsabi"  // The linter reads this without AVX-512.

namespace {

using Floats [[gnu::vector_size(64)]] = float;
using Doubles [[gnu::vector_size(64)]] = double;
using Ints [[gnu::vector_size(64)]] = std::int32_t;
using Longs [[gnu::vector_size(64)]] = std::int64_t;
using Bits32 [[gnu::vector_size(64)]] = std::uint32_t;
using Bits64 [[gnu::vector_size(64)]] = std::uint64_t;

// `kept`, with `lane(i)` where the mask has bit i.
template <class Vector>
Vector merged(Vector kept, unsigned mask, auto lane) {
  for (unsigned i = 0; i < sizeof kept / sizeof kept[0]; ++i) {
    if (((mask >> i) & 1U) != 0) kept[i] = lane(i);
  }
  return kept;
}

template <class Vector>
Vector rounded(Vector x, unsigned how, Vector kept, unsigned mask) {
  if (how >= 16) std::abort();  // That would keep bits of the fraction.
  const unsigned direction = (how & 4U) != 0 ? 0 : how & 3U;
  return merged(kept, mask, [&](unsigned i) {
    if (direction == 0) return std::nearbyint(x[i]);
    if (direction == 1) return std::floor(x[i]);
    return direction == 2 ? std::ceil(x[i]) : std::trunc(x[i]);
  });
}

template <class Vector>
Vector scaled(Vector x, Vector power, Vector kept, unsigned mask) {
  return merged(kept, mask, [&](unsigned i) {
    if (!std::isfinite(power[i])) return x[i] * std::exp2(power[i]);
    return std::ldexp(x[i], static_cast<int>(std::clamp<double>(std::floor(power[i]), -1e4, 1e4)));
  });
}

// What doesn't fit, or is NaN, gives the least integer.
template <class Integers>
Integers truncated(auto x, Integers kept, unsigned mask) {
  using Integer = std::remove_cvref_t<decltype(kept[0])>;
  constexpr Integer least = std::numeric_limits<Integer>::min();
  return merged(kept, mask, [&](unsigned i) {
    return std::abs(x[i]) < -static_cast<double>(least) ? static_cast<Integer>(x[i]) : least;
  });
}

}  // namespace

extern "C" {

// If either is NaN, these give the second.
Floats avx512_max_ps_512(Floats a, Floats b, int) { return a > b ? a : b; }
Floats avx512_min_ps_512(Floats a, Floats b, int) { return a < b ? a : b; }
Doubles avx512_max_pd_512(Doubles a, Doubles b, int) { return a > b ? a : b; }
Doubles avx512_min_pd_512(Doubles a, Doubles b, int) { return a < b ? a : b; }

Bits32 avx512_pslli_d_512(Bits32 x, unsigned count) { return count < 32 ? x << count : Bits32{}; }
Bits64 avx512_pslli_q_512(Bits64 x, unsigned count) { return count < 64 ? x << count : Bits64{}; }
Bits32 avx512_psrli_d_512(Bits32 x, unsigned count) { return count < 32 ? x >> count : Bits32{}; }
Bits64 avx512_psrli_q_512(Bits64 x, unsigned count) { return count < 64 ? x >> count : Bits64{}; }
Ints avx512_psrai_d_512(Ints x, unsigned count) { return x >> std::min(count, 31U); }
Longs avx512_psrai_q_512(Longs x, unsigned count) { return x >> std::min(count, 63U); }

Floats avx512_mask_rndscale_ps_512(Floats x, unsigned how, Floats kept, unsigned mask, int) {
  return rounded(x, how, kept, mask);
}
Doubles avx512_mask_rndscale_pd_512(Doubles x, unsigned how, Doubles kept, unsigned mask, int) {
  return rounded(x, how, kept, mask);
}

Floats avx512_mask_scalef_ps_512(Floats x, Floats power, Floats kept, unsigned mask, int) {
  return scaled(x, power, kept, mask);
}
Doubles avx512_mask_scalef_pd_512(Doubles x, Doubles power, Doubles kept, unsigned mask, int) {
  return scaled(x, power, kept, mask);
}

Ints avx512_mask_cvttps2dq_512(Floats x, Ints kept, unsigned mask, int) {
  return truncated(x, kept, mask);
}
Longs avx512_mask_cvttpd2qq_512(Doubles x, Longs kept, unsigned mask, int) {
  return truncated(x, kept, mask);
}

}  // extern "C"
