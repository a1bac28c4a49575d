#!/usr/bin/env bash
# A launcher for Clang, with which code for AVX-512 runs on a processor that has only AVX2.
#
# The source is compiled for AVX-512 as far as LLVM's IR, whose vectors and masks suit any
# processor. The few instructions that have no such form become calls to instructions.cpp.
set -euo pipefail
[[ " $* " != *" -emit-pch "* ]] || exec "$@"

previous=""
for argument; do
  [[ $previous != -o ]] || object=$argument
  [[ $argument != -O* ]] || level=$argument
  previous=$argument
done

"$@" -S -emit-llvm -Xclang -disable-llvm-passes -o - | sed -E '
  /^attributes / { s/x86-64-v4/x86-64-v3/; s/,\+(avx512\w+|evex512)//g }

  # An empty asm only pins a vector to a register.
  / asm "", "=v,0/ s/call .* asm [^(]*\(([^)]*)\).*/freeze \1/

  /@llvm\.x86\.avx512/ {
    s/ immarg//g
    s/@llvm\.x86\./@/
    :dots
    s/(@avx512\w*)\./\1_/
    t dots
  }
' | "$1" -x ir -march=x86-64-v3 "${level:--O0}" -c - -o "$object"
