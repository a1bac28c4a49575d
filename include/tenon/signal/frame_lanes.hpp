// The vectors of the signal code. KISS FFT is generic in its number type, so with `FrameLanes` it
// transforms a vector's worth of frames in the time of one.
#pragma once

#include <cmath>
#include <complex>
#include <cstddef>

#ifdef __CUDACC__  // xsimd doesn't compile under nvcc.
#define TENON_DETAIL_SIGNAL_ISA one_lane
#else
#include <tenon/cpu/intrinsics.hpp>
#include <tenon/cpu/transpose.hpp>
#define TENON_DETAIL_SIGNAL_ISA TENON_DETAIL_ISA
#endif

namespace tenon::detail::spectral::inline TENON_DETAIL_SIGNAL_ISA {

#ifdef __CUDACC__
using Doubles = double;
inline constexpr std::size_t float_lanes = 1;

inline void claim_instruction_set() {}

inline void frames_to_lanes(const float* const* frames, std::size_t at, double* lanes) {
  for (std::size_t i = 0; i < 2; ++i) lanes[i] = frames[i][at];
}

inline void lanes_to_frames(const double* lanes, float* first, std::size_t stride) {
  for (std::size_t i = 0; i < 2; ++i) first[i * stride] = static_cast<float>(lanes[i]);
}

inline void to_polar(float* real, float* imaginary, std::size_t count) {
  for (std::size_t at = 0; at < count; ++at) {
    const std::complex<float> number(real[at], imaginary[at]);
    real[at] = std::abs(number);
    imaginary[at] = std::arg(number);
  }
}
#else
using Doubles = Batch<double>;
inline constexpr std::size_t float_lanes = Batch<float>::size;

using detail::claim_instruction_set;

/// Takes `float_lanes` samples of each frame, from `at` on, and puts those of one time together.
inline void frames_to_lanes(const float* const* frames, std::size_t at, double* lanes) {
  Batch<float> square[float_lanes];
#pragma GCC unroll 16
  for (std::size_t i = 0; i < float_lanes; ++i)
    square[i] = Batch<float>::load_unaligned(frames[i] + at);
  transpose_square(square);
#pragma GCC unroll 16
  for (std::size_t i = 0; i < float_lanes; ++i)
    convert_lanes<double, float>(lanes + i * float_lanes, &square[i]);
}

/// The reverse, to frames that are `stride` apart.
inline void lanes_to_frames(const double* lanes, float* first, std::size_t stride) {
  Batch<float> square[float_lanes];
#pragma GCC unroll 16
  for (std::size_t i = 0; i < float_lanes; ++i)
    convert_lanes<float, double>(&square[i], lanes + i * float_lanes);
  transpose_square(square);
#pragma GCC unroll 16
  for (std::size_t i = 0; i < float_lanes; ++i) square[i].store_unaligned(first + i * stride);
}

/// Puts magnitudes and phases in their places. Both arrays have room for a whole last vector.
inline void to_polar(float* real, float* imaginary, std::size_t count) {
  using Floats = Batch<float>;
  const Floats zero(0.0F);
  for (std::size_t at = 0; at < count; at += float_lanes) {
    const Floats x = Floats::load_unaligned(real + at);
    const Floats y = Floats::load_unaligned(imaginary + at);
    sqrt_lanes(x * x + y * y).store_unaligned(real + at);
    // xsimd's angle of 0 is NaN.
    xsimd::atan2(y, xsimd::select((x == zero) & (y == zero), Floats(1.0F), x))
        .store_unaligned(imaginary + at);
  }
}
#endif

/// One number of each of several frames. They are doubles, since a float's rounding in loud bins
/// would drown the quiet ones on a scale of decibels.
struct FrameLanes {
  static constexpr std::size_t size = sizeof(Doubles) / sizeof(double);

  FrameLanes() = default;
  FrameLanes(double same) : all(same) {}
  static FrameLanes of(const Doubles& all) {
    FrameLanes lanes;
    lanes.all = all;
    return lanes;
  }

  FrameLanes& operator+=(const FrameLanes& other) { return *this = *this + other; }
  FrameLanes& operator-=(const FrameLanes& other) { return *this = *this - other; }
  FrameLanes& operator*=(const FrameLanes& other) { return *this = *this * other; }
  friend FrameLanes operator+(const FrameLanes& a, const FrameLanes& b) {
    return of(a.all + b.all);
  }
  friend FrameLanes operator-(const FrameLanes& a, const FrameLanes& b) {
    return of(a.all - b.all);
  }
  friend FrameLanes operator*(const FrameLanes& a, const FrameLanes& b) {
    return of(a.all * b.all);
  }
  friend FrameLanes operator-(const FrameLanes& a) { return of(-a.all); }

  // KISS FFT makes its twiddle factors with these. Those are the same in all lanes.
  operator double() const { return *reinterpret_cast<const double*>(&all); }
  friend FrameLanes operator*(std::size_t a, const FrameLanes& b) {
    return static_cast<double>(a) * static_cast<double>(b);
  }
  friend FrameLanes exp(const FrameLanes& a) { return std::exp(static_cast<double>(a)); }
  friend FrameLanes cos(const FrameLanes& a) { return std::cos(static_cast<double>(a)); }
  friend FrameLanes sin(const FrameLanes& a) { return std::sin(static_cast<double>(a)); }

  Doubles all;
};

using ComplexLanes = std::complex<FrameLanes>;

/// The real parts of all lanes, and then the imaginary ones.
inline double* parts_of(ComplexLanes& lanes) { return reinterpret_cast<double*>(&lanes); }

}  // namespace tenon::detail::spectral::inline TENON_DETAIL_SIGNAL_ISA
