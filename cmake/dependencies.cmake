# Defines tenon::dependencies: Hana, xtensor, xsimd and, where there is one, OpenMP. Each header
# library is the enclosing project's own target, else an installed package, else a pinned download.
# The installed package runs this file too, so every way of using Tenon behaves alike.

if(TARGET tenon::dependencies)
  return()
endif()
add_library(tenon::dependencies INTERFACE IMPORTED GLOBAL)

if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW) # Unpacked files carry the time of unpacking.
endif()

# Uses `target` from `package`, and sets `found`. The version is compared here because xsimd's
# package turns down a request for any other major version.
function(tenon_find_dependency package minimum_version target found)
  set(${found} FALSE PARENT_SCOPE)
  if(NOT TARGET ${target})
    find_package(${package} CONFIG QUIET)
    if(NOT ${package}_FOUND OR ${package}_VERSION VERSION_LESS minimum_version)
      return()
    endif()
  endif()
  target_link_libraries(tenon::dependencies INTERFACE ${target})
  set(${found} TRUE PARENT_SCOPE)
endfunction()

# Uses the include/ folder of a download, which FetchContent's options after `name` describe.
function(tenon_fetch_headers name)
  message(STATUS "tenon: no suitable ${name} is installed; fetching it")
  include(FetchContent)
  # A SOURCE_SUBDIR that doesn't exist keeps the library's own targets and install rules out.
  FetchContent_Declare(tenon_${name} ${ARGN} SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(tenon_${name})
  target_include_directories(tenon::dependencies INTERFACE ${tenon_${name}_SOURCE_DIR}/include)
endfunction()

function(tenon_add_dependencies)
  tenon_find_dependency(Boost 1.74 Boost::headers found)
  if(NOT found) # Hana needs nothing else from Boost.
    tenon_fetch_headers(hana
      GIT_REPOSITORY https://github.com/boostorg/hana.git GIT_TAG boost-1.87.0 GIT_SHALLOW TRUE)
  endif()

  tenon_find_dependency(xtensor 0.24 xtensor found)
  if(NOT found)
    tenon_fetch_headers(xtl
      URL https://github.com/xtensor-stack/xtl/archive/refs/tags/0.8.0.tar.gz
      URL_HASH SHA256=ee38153b7dd0ec84cee3361f5488a4e7e6ddd26392612ac8821cbc76e740273a)
    tenon_fetch_headers(xtensor
      URL https://github.com/xtensor-stack/xtensor/archive/refs/tags/0.27.1.tar.gz
      URL_HASH SHA256=117c192ae3b7c37c0156dedaa88038e0599a6b264666c3c6c2553154b500fe23)
  endif()

  tenon_find_dependency(xsimd 8.1 xsimd found)
  if(NOT found)
    tenon_fetch_headers(xsimd
      URL https://github.com/xtensor-stack/xsimd/archive/refs/tags/14.0.0.tar.gz
      URL_HASH SHA256=17de0236954955c10c09d6938d4c5f3a3b92d31be5dadd1d5d09fc1b15490dce)
  endif()

  find_package(OpenMP QUIET COMPONENTS CXX)
  if(TARGET OpenMP::OpenMP_CXX)
    target_link_libraries(tenon::dependencies INTERFACE OpenMP::OpenMP_CXX)
  else()
    message(STATUS "tenon: OpenMP was not found; models will run on one thread")
  endif()
endfunction()

tenon_add_dependencies()
