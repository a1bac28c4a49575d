#!/usr/bin/env bash
# Runs the tests in each configuration, and sums up. docs/testing.md describes them.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=cmake/tools.sh
source "$root/cmake/tools.sh"

presets=(all bench clang sanitize cuda cuda-newest) # These are ./dev test's.
variants=(sse2 gcc-newest clang-newest avx512 avx512-newest neon neon-newest tsan headers headers-clang)

usage() {
  cat <<END
usage: ./dev check-all [--only REGEX] [NAME...]

Without a NAME, all of these run, which takes hours on two cores:
  ${presets[*]}
  ${variants[*]}

--only is for the second row. It takes only the test files, or the headers, whose paths match,
as in: ./dev check-all --only cpu/kernels neon
END
}

# Each of these installs something, and adds to `options` or `flags`.

use_newest_libraries() {
  need_newest
  options+=("-DTENON_EXTRA_HEADERS=$environments/newest/include")
}

use_clang() {
  "$root/dev" install sanitize
  options+=(-DCMAKE_CXX_COMPILER=clang++-19)
}

# It is given the system's C library in place of its own, so that Debian's libraries link.
use_newest_gcc() {
  local folder=$environments/gcc triplet
  need_conda gcc "gxx_impl_linux-64>=15"
  triplet=$(g++ -print-multiarch)
  cat >"$folder/g++" <<END
#!/bin/sh
exec "$folder/bin/x86_64-conda-linux-gnu-g++" --sysroot=/ -idirafter /usr/include/$triplet \\
  -B/usr/lib/$triplet -Wl,-rpath,"$folder/lib" -Wl,-rpath-link,/usr/lib/$triplet "\$@"
END
  chmod +x "$folder/g++"
  options+=("-DCMAKE_CXX_COMPILER=$folder/g++" "-DCMAKE_LIBRARY_ARCHITECTURE=$triplet")
}

has_avx512() { grep -qw avx512vl /proc/cpuinfo; }

use_avx512() {
  flags=-march=x86-64-v4
  if has_avx512; then
    options+=(-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON) # See precompiled_options in tests/.
  else
    use_clang
    options+=(-DTENON_TEST_AVX512_ON_AVX2=ON)
  fi
}

# Only zlib is fetched for that processor, and iconv's encodings, which the cross compiler's C
# library lacks. qemu-user has no ptrace, and is too slow for fifteen trainings on CartPole.
use_aarch64() {
  local folder=$environments/aarch64
  need g++-aarch64-linux-gnu qemu-user
  need_conda aarch64 --platform linux-aarch64 --no-deps zlib libzlib sysroot_linux-aarch64=2.34
  export QEMU_SET_ENV=GCONV_PATH=$folder/aarch64-conda-linux-gnu/sysroot/usr/lib64/gconv
  flags=-Wno-psabi # Notes on how GCC 9 passed arguments.
  options+=(
    --toolchain "$root/cmake/aarch64.cmake" -DTENON_EXTRA_HEADERS=/usr/include
    -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON
    "-DZLIB_LIBRARY=$folder/lib/libz.so" "-DTENON_TEST_WITHOUT=^(distributed|media)/"
    "-DTENON_TEST_FILTER=--test-case-exclude=*kill*,*learns?CartPole"
  )
}

# With --only, these would take far longer than what was asked for.
add_compiler_tests() { [[ $only ]] || options+=(-DTENON_TEST_COMPILER=ON -DTENON_NVCC=OFF); }

check_variant() {
  local folder=$root/build/check-all/$1 flags="" files=. ctest_options=()
  local options=(
    -DCMAKE_UNITY_BUILD=ON -DTENON_NATIVE=OFF -DTENON_WARNINGS_AS_ERRORS=ON
    -DTENON_TEST_{COMPILER,OTHER_SETS,PACKAGING,STAND_IN}"=OFF"
  )
  "$root/dev" install test
  case $1 in
    sse2) flags=-march=x86-64 ;;
    gcc-newest | clang-newest)
      if [[ $1 == gcc-newest ]]; then use_newest_gcc; else use_clang; fi
      use_newest_libraries
      add_compiler_tests
      options+=(-DCMAKE_CXX_STANDARD=23)
      flags=-march=x86-64-v3
      ;;
    avx512) use_avx512 ;;
    neon) use_aarch64 ;;
    avx512-newest | neon-newest) # Only these folders show what xsimd does for a processor.
      if [[ $1 == neon-newest ]]; then use_aarch64; else use_avx512; fi
      use_newest_libraries
      files="^(cpu|ops)/"
      ;;
    tsan) # Clang's OpenMP tells the sanitizer of its barriers; GCC's and Open MPI don't.
      use_clang
      need llvm-19 # Its symbolizer names the lines in a report.
      # These files replace malloc or new, as the sanitizer does.
      options+=("-DTENON_TEST_WITHOUT=^(runtime/allocation|rl/network_agents)")
      # This case measures the resident size, which here is mostly the sanitizer's.
      options+=("-DTENON_TEST_FILTER=--test-case-exclude=*leave?behind?only?their?records")
      flags="-march=native -fsanitize=thread -g1"
      ctest_options=(--exclude-regex "_ranks$|_endings$")
      export TSAN_OPTIONS=ignore_noninstrumented_modules=1:allocator_may_return_null=1
      ;;
    headers | headers-clang)
      [[ $1 == headers ]] || use_clang
      options+=(-DTENON_TEST_UNITS=OFF -DTENON_TEST_HEADERS=ON)
      ;;
  esac

  cmake -S "$root" -B "$folder" --preset test "${options[@]}" "-DCMAKE_CXX_FLAGS=$flags" \
    "-DTENON_TEST_ONLY=${only:-$files}" --log-level=WARNING >/dev/null
  with_jemalloc cmake --build "$folder" --parallel "$jobs" -- -k 0
  ctest --test-dir "$folder" --parallel "$jobs" --output-on-failure --no-tests=error \
    --timeout 7200 "${ctest_options[@]}"
}

is_among() { [[ " ${*:2} " == *" $1 "* ]]; }

only=""
names=()
while (($#)); do
  case $1 in
    -h | --help) usage && exit ;;
    --only) only=${2:?needs a regular expression} && shift ;;
    *) names+=("$1") ;;
  esac
  shift
done
choices=("${variants[@]}")
[[ $only ]] || choices=("${presets[@]}" "${choices[@]}")
((${#names[@]})) || names=("${choices[@]}")
for name in "${names[@]}"; do
  is_among "$name" "${choices[@]}" || die "'$name' is not among${only:+ those for --only}: ${choices[*]}"
done

mkdir -p "$root/build/check-all"
summary=""
status=0
for name in "${names[@]}"; do
  echo "== $name"
  log=$root/build/check-all/$name.log
  started=$SECONDS
  set +e # After || or if, the subshell would go on past a failure.
  (
    set -e
    if is_among "$name" "${presets[@]}"; then "$root/dev" test "$name"; else check_variant "$name"; fi
  ) 2>&1 | tee "$log"
  outcome=${PIPESTATUS[0]}
  set -e
  verdict=passed
  ((outcome == 0)) || verdict="FAILED; see $log" status=1
  [[ $name != avx512* ]] || has_avx512 || verdict+="; emulated, since this processor lacks AVX-512"
  skipped=$(grep -c '(Skipped)$' "$log") && verdict+="; $skipped tests skipped"
  summary+=$(printf '\n%-14s %5d s  %s' "$name" $((SECONDS - started)) "$verdict")
done
echo "== summary${only:+, of only the files that match $only}$summary"
exit $status
