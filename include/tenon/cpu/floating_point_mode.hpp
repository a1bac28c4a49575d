// The control register that says what a thread's arithmetic does with subnormal numbers.
#pragma once

#include <cstdint>
#include <tenon/cpu/isa.hpp>

namespace tenon::detail::inline TENON_DETAIL_ISA {

#if defined(__SSE2__)
inline unsigned floating_point_mode() { return _mm_getcsr(); }
inline void set_floating_point_mode(unsigned mode) { _mm_setcsr(mode); }
inline constexpr unsigned flush_subnormals = 0x8040;  // results, and operands
#elif defined(__aarch64__)
inline unsigned floating_point_mode() {
  std::uint64_t mode = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return static_cast<unsigned>(mode);
}
inline void set_floating_point_mode(unsigned mode) {
  __asm__ volatile("msr fpcr, %0" : : "r"(std::uint64_t{mode}) : "memory");
}
inline constexpr unsigned flush_subnormals = 1U << 24U;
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
