// The instruction set that this translation unit is built for.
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

#include <tenon/core/platform.hpp>
#include <xsimd/xsimd.hpp>

// The inline namespace of everything that is compiled for one instruction set.
#if defined(__AVX512F__) && defined(__AVX512DQ__)
#define TENON_DETAIL_ISA avx512
#elif defined(__AVX2__) && defined(__FMA__)
#define TENON_DETAIL_ISA avx2_fma
#elif defined(__AVX2__)
#define TENON_DETAIL_ISA avx2
#elif defined(__AVX__)
#define TENON_DETAIL_ISA avx
#elif defined(__SSE4_1__)
#define TENON_DETAIL_ISA sse4
#elif defined(__SSE2__)
#define TENON_DETAIL_ISA sse2
#elif defined(__ARM_NEON)
#define TENON_DETAIL_ISA neon
#else
#define TENON_DETAIL_ISA native
#endif

#define TENON_DETAIL_QUOTE_TOKEN(token) #token
#define TENON_DETAIL_QUOTE(macro) TENON_DETAIL_QUOTE_TOKEN(macro)

namespace tenon::detail::inline TENON_DETAIL_ISA {

#if defined(__AVX512F__) && defined(__AVX512DQ__)
using Arch = xsimd::avx512dq;  // xsimd 8's avx512bw doesn't compile with GCC 12 at -O0.
#elif defined(__AVX512F__)
using Arch = xsimd::avx2;
#else
using Arch = xsimd::default_arch;
#endif

template <class T>
using Batch = xsimd::batch<T, Arch>;

/// The elements that a kernel works on at once, whatever their type.
inline constexpr int lane_count = Batch<float>::size;

inline constexpr int vector_registers = lane_count == 16 ? 32 : 16;

/// The namespace keeps kernels apart, but the linker still keeps one copy of each shared inline
/// function, std::'s too, and might give AVX code to a unit that must not run it. So each
/// instruction set defines one symbol in a group of its own, and a mix fails to link. The symbol
/// is hidden: separate shared libraries may differ.
inline void claim_instruction_set() {
#if defined(__ELF__)
  __asm__ volatile(
      ".ifndef tenon_build_all_units_for_one_instruction_set\n"
      ".pushsection .rodata.tenon_" TENON_DETAIL_QUOTE(TENON_DETAIL_ISA) ",\"aG\",%%progbits,"
      "tenon_" TENON_DETAIL_QUOTE(TENON_DETAIL_ISA) ",comdat\n"
      ".globl tenon_build_all_units_for_one_instruction_set\n"
      ".hidden tenon_build_all_units_for_one_instruction_set\n"
      "tenon_build_all_units_for_one_instruction_set: .byte 0\n"
      ".popsection\n"
      ".endif\n" ::);
#endif
}

}  // namespace tenon::detail::inline TENON_DETAIL_ISA
