// What xsimd 8 lacks. This is the only file with raw intrinsics and vector builtins.
#pragma once

// GCC 12 warns about its own AVX-512 intrinsics (its bug 105593), also in the functions of xsimd
// that it doesn't inline. So they are included before xsimd does it.
#if defined(__SSE2__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <tenon/cpu/isa.hpp>
#include <utility>

namespace tenon::detail::inline TENON_DETAIL_ISA {

template <class T, int Count>
struct BuiltinVector {
  typedef T type __attribute__((vector_size(sizeof(T) * Count)));  // NOLINT(modernize-use-using)
};

template <class To, class From>
TENON_DETAIL_SHARED To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

/// Converts `lane_count` elements.
template <class To, class From>
TENON_DETAIL_SHARED void convert_lanes(void* to, const void* from) {
  if constexpr (sizeof(To) > 2 * sizeof(From) || sizeof(From) > 2 * sizeof(To)) {
    // GCC 12 takes the lanes apart unless each step at most doubles or halves their size.
    std::int16_t middle[lane_count];
    convert_lanes<std::int16_t, From>(middle, from);
    convert_lanes<To, std::int16_t>(to, middle);
  } else {
    typename BuiltinVector<From, lane_count>::type source;
    std::memcpy(&source, from, sizeof source);
    const auto result =
        __builtin_convertvector(source, typename BuiltinVector<To, lane_count>::type);
    std::memcpy(to, &result, sizeof result);
  }
}

#if defined(__AVX__) && !(defined(__AVX512F__) && defined(__AVX512DQ__))
TENON_DETAIL_SHARED __m256i first_words(int count) {
  const __m256 positions = _mm256_setr_ps(0, 1, 2, 3, 4, 5, 6, 7);
  return _mm256_castps_si256(
      _mm256_cmp_ps(positions, _mm256_set1_ps(static_cast<float>(count)), _CMP_LT_OQ));
}
#endif

/// Reads `count` elements, and no memory beyond them. The other lanes are 0.
template <class T>
TENON_DETAIL_SHARED Batch<T> load_first(const T* from, int count) {
  const int words = count * int{sizeof(T) / 4};
#if defined(__AVX512F__) && defined(__AVX512DQ__)
  return same_bits<Batch<T>>(
      _mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << words) - 1), from));
#elif defined(__AVX__)
  return same_bits<Batch<T>>(
      _mm256_maskload_ps(reinterpret_cast<const float*>(from), first_words(words)));
#else
  const auto word = [&](int i) {
    std::uint32_t bits = 0;
    if (i < words)
      std::memcpy(&bits, reinterpret_cast<const std::byte*>(from) + std::ptrdiff_t{4} * i, 4);
    return bits;
  };
  return same_bits<Batch<T>>(
      BuiltinVector<std::uint32_t, 4>::type{word(0), word(1), word(2), word(3)});
#endif
}

template <class T>
TENON_DETAIL_SHARED void store_first(T* to, Batch<T> values, int count) {
  const int words = count * int{sizeof(T) / 4};
#if defined(__AVX512F__) && defined(__AVX512DQ__)
  _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1U << words) - 1), same_bits<__m512>(values));
#elif defined(__AVX__)
  _mm256_maskstore_ps(reinterpret_cast<float*>(to), first_words(words), same_bits<__m256>(values));
#else
  const auto all = same_bits<BuiltinVector<std::uint32_t, 4>::type>(values);
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const std::uint32_t bits = all[i];
    if (i < words) std::memcpy(reinterpret_cast<std::byte*>(to) + std::ptrdiff_t{4} * i, &bits, 4);
  }
#endif
}

/// a * b + c, in one instruction where there is one.
template <class T>
TENON_DETAIL_SHARED Batch<T> multiply_add(Batch<T> a, Batch<T> b, Batch<T> c) {
#if defined(__AVX512F__) && defined(__AVX512DQ__)
  if constexpr (sizeof(T) == 4) {
    return _mm512_fmadd_ps(a, b, c);
  } else {
    return _mm512_fmadd_pd(a, b, c);
  }
#else
  return xsimd::fma(a, b, c);
#endif
}

/// A bit for each lane that is not 0.
template <class T>
TENON_DETAIL_SHARED std::uint64_t nonzero_lanes(Batch<T> x) {
#if defined(__AVX512F__) && defined(__AVX512DQ__)
  if constexpr (sizeof(T) == 4) {
    return _mm512_cmp_ps_mask(x, _mm512_setzero_ps(), _CMP_NEQ_UQ);
  } else {
    return _mm512_cmp_pd_mask(x, _mm512_setzero_pd(), _CMP_NEQ_UQ);
  }
#elif defined(__AVX__)
  if constexpr (sizeof(T) == 4) {
    return static_cast<unsigned>(
        _mm256_movemask_ps(_mm256_cmp_ps(x, _mm256_setzero_ps(), _CMP_NEQ_UQ)));
  } else {
    return static_cast<unsigned>(
        _mm256_movemask_pd(_mm256_cmp_pd(x, _mm256_setzero_pd(), _CMP_NEQ_UQ)));
  }
#else
  T lanes[Batch<T>::size];
  x.store_unaligned(lanes);
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < Batch<T>::size; ++i) bits |= std::uint64_t{lanes[i] != 0} << i;
  return bits;
#endif
}

/// The smaller of the two, in one instruction, and NaN if `x` is. xsimd leaves that open.
TENON_DETAIL_SHARED Batch<float> at_most(Batch<float> x, float limit) {
#if defined(__AVX512F__) && defined(__AVX512DQ__)
  return _mm512_maskz_min_ps(0xFFFF, _mm512_set1_ps(limit), x);  // GCC 12 warns without a mask.
#elif defined(__AVX__)
  return _mm256_min_ps(_mm256_set1_ps(limit), x);
#elif defined(__SSE2__)
  return _mm_min_ps(_mm_set1_ps(limit), x);
#else
  return xsimd::select(Batch<float>(limit) < x, Batch<float>(limit), x);
#endif
}

TENON_DETAIL_SHARED Batch<float> at_least(Batch<float> x, float limit) {
#if defined(__AVX512F__) && defined(__AVX512DQ__)
  return _mm512_maskz_max_ps(0xFFFF, _mm512_set1_ps(limit), x);
#elif defined(__AVX__)
  return _mm256_max_ps(_mm256_set1_ps(limit), x);
#elif defined(__SSE2__)
  return _mm_max_ps(_mm_set1_ps(limit), x);
#else
  return xsimd::select(x < Batch<float>(limit), Batch<float>(limit), x);
#endif
}

/// The bits of a vector of floats.
using FloatBits = BuiltinVector<std::uint32_t, lane_count>::type;

/// a[Start], b[Start], a[Start + 1], b[Start + 1] and so on.
template <int Start, class T, int... Lane>
TENON_DETAIL_SHARED Batch<T> interleave(Batch<T> a, Batch<T> b,
                                        std::integer_sequence<int, Lane...>) {
  constexpr int size = sizeof...(Lane);
  using Vector = typename BuiltinVector<T, size>::type;
  const Vector mixed = __builtin_shufflevector(same_bits<Vector>(a), same_bits<Vector>(b),
                                               (Start + Lane / 2 + (Lane % 2) * size)...);
  return same_bits<Batch<T>>(mixed);
}

/// Transposes a square of vectors.
template <class T, std::size_t Size>
TENON_DETAIL_SHARED void transpose_square(Batch<T> (&rows)[Size]) {
  constexpr std::make_integer_sequence<int, int{Size}> lanes;
#pragma GCC unroll 4
  for (std::size_t width = 1; width < Size; width *= 2) {
    Batch<T> mixed[Size];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Size / 2; ++i) {
      mixed[2 * i] = interleave<0>(rows[i], rows[i + Size / 2], lanes);
      mixed[2 * i + 1] = interleave<int{Size / 2}>(rows[i], rows[i + Size / 2], lanes);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < Size; ++i) rows[i] = mixed[i];
  }
}

#if defined(__SSE2__)
inline unsigned floating_point_mode() { return _mm_getcsr(); }
inline void set_floating_point_mode(unsigned mode) { _mm_setcsr(mode); }
inline constexpr unsigned flush_subnormals = 0x8040;  // results, and operands
#else
inline unsigned floating_point_mode() { return 0; }
inline void set_floating_point_mode(unsigned) {}
inline constexpr unsigned flush_subnormals = 0;
#endif

/// Sets this thread's floating-point mode while it lives.
class FloatingPointMode {
 public:
  explicit FloatingPointMode(unsigned mode, unsigned current = floating_point_mode())
      : saved_(current) {
    if (mode != current) set_floating_point_mode(mode);
  }
  FloatingPointMode(const FloatingPointMode&) = delete;
  FloatingPointMode& operator=(const FloatingPointMode&) = delete;
  ~FloatingPointMode() { set_floating_point_mode(saved_); }

  /// Takes subnormal numbers as 0. Decaying optimizer state would otherwise make steps far slower.
  static FloatingPointMode flushing() {
    const unsigned current = floating_point_mode();
    return FloatingPointMode(current | flush_subnormals, current);
  }

 private:
  unsigned saved_;
};

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
