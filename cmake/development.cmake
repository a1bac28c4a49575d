# How Tenon's own tests, examples and benchmarks are compiled. None of it reaches a user's targets.

option(TENON_NATIVE "Compile tests, examples and benchmarks for this machine's processor" OFF)
option(TENON_LINT "Join tests and benchmarks into a few units, for clang-tidy" OFF)
option(TENON_FEW_PROGRAMS "Of the examples and benchmarks, only fashion_mnist and the workloads" OFF)
option(TENON_WARNINGS_AS_ERRORS "Stop at a warning in tests, examples and benchmarks" OFF)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

add_library(tenon_warnings INTERFACE)
set(warnings -Wall -Wextra -Wpedantic -Wconversion -Wshadow
             $<$<BOOL:${TENON_WARNINGS_AS_ERRORS}>:-Werror>)
target_compile_options(tenon_warnings INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")

# A target rather than a global flag, since some tests choose their own instruction set.
add_library(tenon_native INTERFACE)
target_compile_options(tenon_native INTERFACE
                       $<$<AND:$<BOOL:${TENON_NATIVE}>,$<COMPILE_LANGUAGE:CXX>>:-march=native>)

find_program(TENON_CCACHE ccache)
if(TENON_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache takes files that use a precompiled header only with this setting.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_SLOPPINESS=pch_defines,time_macros ${TENON_CCACHE})
endif()

include(${CMAKE_CURRENT_LIST_DIR}/mpi_tests.cmake)

if(TENON_BUILD_CUDA)
  include(${CMAKE_CURRENT_LIST_DIR}/cuda_development.cmake)
endif()
