// What xsimd 8 lacks. This is the only file with raw vector intrinsics.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <tenon/cpu/isa.hpp>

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

/// A masked store takes AMD's processors some twenty cycles, and holds up loads of what follows it.
TENON_DETAIL_SHARED void store_words(float* to, __m256 words, int count) {
  __m128 next = _mm256_castps256_ps128(words);
  if (count == 8) {
    _mm256_storeu_ps(to, words);
    return;
  }
  if ((count & 4) != 0) {
    _mm_storeu_ps(to, next);
    next = _mm256_extractf128_ps(words, 1);
  }
  if ((count & 2) != 0) {
    std::memcpy(to + (count & 4), &next, 8);
    next = _mm_movehl_ps(next, next);
  }
  if ((count & 1) != 0) std::memcpy(to + (count & 6), &next, 4);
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
  store_words(reinterpret_cast<float*>(to), same_bits<__m256>(values), words);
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

// On NEON, xsimd only estimates these two for floats, and the root of infinity is NaN.
template <class T>
TENON_DETAIL_SHARED Batch<T> divide_lanes(Batch<T> a, Batch<T> b) {
#if defined(__aarch64__)
  if constexpr (std::same_as<T, float>) return vdivq_f32(a, b);
#endif
  return a / b;
}

template <class T>
TENON_DETAIL_SHARED Batch<T> sqrt_lanes(Batch<T> x) {
#if defined(__aarch64__)
  if constexpr (std::same_as<T, float>) return vsqrtq_f32(x);
#endif
  return xsimd::sqrt(x);
}

/// Keeps the compiler from loading a vector again for each of its uses.
template <class T>
TENON_DETAIL_SHARED Batch<T> in_register(Batch<T> x) {
#if defined(__SSE2__) && defined(__OPTIMIZE__)
  typename Batch<T>::register_type held = x;
  __asm__("" : "+v"(held));
  return held;
#else
  return x;
#endif
}

/// Keeps the compiler from computing an address again for each of its uses.
template <class T>
TENON_DETAIL_SHARED T* in_register(T* address) {
  __asm__ volatile("" : "+r"(address));
  return address;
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

/// `a < b ? a : b`, in one instruction. xsimd leaves open what becomes of NaN.
TENON_DETAIL_SHARED Batch<float> first_if_less(Batch<float> a, Batch<float> b) {
#if defined(__AVX512F__) && defined(__AVX512DQ__)
  return _mm512_maskz_min_ps(0xFFFF, a, b);  // GCC 12 warns without a mask.
#elif defined(__AVX__)
  return _mm256_min_ps(a, b);
#elif defined(__SSE2__)
  return _mm_min_ps(a, b);
#else
  return xsimd::select(a < b, a, b);
#endif
}

TENON_DETAIL_SHARED Batch<float> first_if_greater(Batch<float> a, Batch<float> b) {
#if defined(__AVX512F__) && defined(__AVX512DQ__)
  return _mm512_maskz_max_ps(0xFFFF, a, b);
#elif defined(__AVX__)
  return _mm256_max_ps(a, b);
#elif defined(__SSE2__)
  return _mm_max_ps(a, b);
#else
  return xsimd::select(b < a, a, b);
#endif
}

// These are NaN if `x` is.
TENON_DETAIL_SHARED Batch<float> at_most(Batch<float> x, float limit) {
  return first_if_less(Batch<float>(limit), x);
}
TENON_DETAIL_SHARED Batch<float> at_least(Batch<float> x, float limit) {
  return first_if_greater(Batch<float>(limit), x);
}

/// The bits of a vector of floats.
using FloatBits = BuiltinVector<std::uint32_t, lane_count>::type;

/// xsimd::select. GCC 12 compares a mask again before each blend, and can't see that one with 0 is
/// a single `and`.
template <class T>
TENON_DETAIL_SHARED Batch<T> choose(typename Batch<T>::batch_bool_type condition, Batch<T> yes,
                                    Batch<T> no) {
  if constexpr (sizeof condition == sizeof yes) {
    const auto mask = same_bits<FloatBits>(condition);
    return same_bits<Batch<T>>((mask & same_bits<FloatBits>(yes)) |
                               (~mask & same_bits<FloatBits>(no)));
  } else {
    return xsimd::select(condition, yes, no);
  }
}

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
