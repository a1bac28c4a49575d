#!/usr/bin/env bash
# Usage: packaging_tests.sh TEST BUILD_FOLDER VERSION
set -euo pipefail

test_name=$1 configured=$2 version=$3
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
checkout=$(cd "$here/../.." && pwd)
scratch=$(mktemp -d -t 'tenon packaging.XXXXXX') # A user's folder may have a space too.
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
deb=libtenon-dev_${version}_all.deb

fail() { echo "$*" && exit 1; }
skip() { echo "skipped, since $*" && exit 77; }

pack() { cpack --config "$configured/CPackConfig.cmake" -B "$scratch" -G "$1"; }

# These two set `prefix`.
unpack_tarball() {
  pack TGZ
  tar -xf "tenon-$version.tar.gz"
  prefix=$scratch/tenon-$version
}
unpack_deb() {
  command -v dpkg-deb >/dev/null || skip "there is no dpkg-deb"
  pack DEB
  dpkg-deb --extract "$deb" root
  prefix=$scratch/root/usr
}

# Usage: configure PROJECT [OPTION...]
configure() {
  cp -R "$1" project
  cmake -S project -B build "${@:2}"
}

# Usage: build_with_package PROJECT [OPTION...]
build_with_package() {
  configure "$@" "-DCMAKE_PREFIX_PATH=$prefix"
  grep -qF "tenon_DIR:PATH=$prefix/" build/CMakeCache.txt || fail "another Tenon was found"
  if grep -rlF "$checkout/" "$prefix"; then fail "these files refer to the checkout"; fi
  cmake --build build --parallel 1
}

starter_learns() {
  "$1" | tee output
  grep -qxF "Tenon $version" output || fail "the header's version is not the package's"
  grep -qxE 'accuracy=(0\.9[6-9][0-9]*|1)' output || fail "the accuracy is below 0.96"
}

lists_all_targets() {
  grep -oP '(?<=^add_library\()tenon::\w+' "$prefix/share/cmake/tenon/tenon-targets.cmake" >targets
  grep '^|' "$1" | grep -o 'tenon::\w*' >listed
  if grep -vxFf listed targets; then fail "$1 lacks these targets"; fi
}

# The packages that the .deb names in the given fields.
named_in() {
  local field
  for field; do dpkg-deb --field "$deb" "$field"; done | sed 's/ *([^)]*)//g; s/,/ /g'
}

# Usage: brings_headers "PACKAGE..." COMPILER HEADER...
brings_headers() {
  local packages
  read -ra packages <<<"g++ ${1//$'\n'/ }"
  apt-cache depends --recurse --important --installed "${packages[@]}" | grep '^\w' >brought
  printf '#include "%s"\n' "${@:3}" | "$2" -std=c++20 -I root/usr/include -M -x c++ - |
    grep -o '/usr/\(include\|lib\)/[^ ]*' | grep -v /include/tenon/ | xargs realpath >headers
  xargs dpkg-query --search <headers | sed 's/[:,].*//' | sort -u >needed
  if grep -vxFf brought needed; then fail "the .deb does not bring these packages"; fi
}

case $test_name in
  tarball)
    unpack_tarball
    cmake --install "$configured" --prefix "$scratch/installed" >/dev/null
    diff -r installed "$prefix"
    lists_all_targets "$checkout/docs/installing.md"
    build_with_package "$prefix/share/doc/tenon/starter"
    starter_learns build/train
    ;;
  deb) # The core needs none of the optional libraries.
    unpack_deb
    build_with_package "$prefix/share/doc/tenon/starter" -DCMAKE_BUILD_TYPE=None \
      -DCMAKE_DISABLE_FIND_PACKAGE_{ZLIB,JPEG,PNG,MPI,CUDAToolkit,OpenMP}=ON
    starter_learns build/train
    ;;
  deb_dependencies)
    unpack_deb
    dpkg-query --search /usr/include/xsimd >/dev/null || skip "the libraries are not Debian's"
    apt-get --simulate install "./$deb"
    brings_headers "$(named_in Depends)" g++ tenon/tenon.hpp
    mapfile -t headers < <(find root/usr/include/tenon -maxdepth 1 -name '*.hpp' ! -name cuda.hpp)
    brings_headers "$(named_in Depends Recommends Suggests)" mpicxx "${headers[@]}"
    ;;
  git) # A repository of its own, so that changes count before they are committed.
    git init --quiet --bare --initial-branch=main tenon.git
    git=(git -C "$checkout" --git-dir="$scratch/tenon.git" --work-tree=.)
    "${git[@]}" add CMakeLists.txt LICENSE cmake cuda include
    "${git[@]}" -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false \
      commit --quiet --no-verify --message=Snapshot
    configure "$checkout/examples/starter" "-DTENON_GIT_URL=file://$scratch/tenon.git" \
      -DCMAKE_BUILD_TYPE=None
    cmake --build build --parallel 1
    starter_learns build/train
    ;;
  components)
    unpack_tarball
    LC_ALL=C build_with_package "$here/consumer" 2>&1 | tee built
    if grep 'undefined reference to' built | grep -v 'reference to .std::'; then
      fail "a target lacks the library that has these"
    fi
    ctest --test-dir build --output-on-failure --no-tests=error
    nm --demangle --defined-only build/CMakeFiles/*.dir/*.o >symbols
    if grep ' [BDRT] tenon::' symbols; then fail "these lack 'inline', so two units won't link"; fi
    ;;
  subdirectory) # CMake resolves the libraries of all programs, so building the smallest will do.
    configure "$here/consumer" "-DCHECKOUT=$checkout"
    cmake --build build --target ranks
    build/ranks
    ;;
  bare)
    "$CXX" -std=c++20 -I "$checkout/include" "$checkout/examples/starter/train.cpp" -o train
    starter_learns ./train
    ;;
  cuda)
    unpack_tarball
    build_with_package "$here/cuda_consumer"
    build/negate
    ;;
  *) fail "unknown test: $test_name" ;;
esac
