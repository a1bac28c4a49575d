# Each folder's *_test.cpp files make one doctest program, <folder>_tests. A new file or folder
# needs no change here.

option(TENON_TEST_UNITS "Build the doctest programs" ON)

option(TENON_TEST_COMPILER "Test what must not compile, and other compilers and flags" ON)

option(TENON_TEST_PACKAGING "Test each way of adding Tenon to a project" ON)

set(can_stand_in OFF)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(can_stand_in ${TENON_TEST_UNITS})
endif()
option(TENON_TEST_STAND_IN "Run the Cuda device on a stand-in for CUDA" ${can_stand_in})

option(TENON_TEST_FUZZ "Fuzz the readers of files; this needs Clang" OFF)

option(TENON_TEST_OTHER_SETS "Test the kernels for x86's other instruction sets too" ON)

option(TENON_TEST_AVX512_ON_AVX2 "Run tests that Clang builds for AVX-512 on a processor without it" OFF)

option(TENON_TEST_HEADERS "Compile each header alone, and link two units that have them all" OFF)

set(TENON_TEST_ONLY "." CACHE STRING "Only the test files whose paths match this regular expression")

set(TENON_TEST_WITHOUT "^$" CACHE STRING "Not the test files whose paths match this one")

set(TENON_TEST_FILTER "" CACHE STRING "Options for the doctest programs, such as cases to leave out")

set(TENON_TEST_LEVEL 1 CACHE STRING "The optimization level of the doctest programs")

set(TENON_PYTHON "" CACHE FILEPATH "A Python with the `oracles` that ./dev names, for interop/")

find_package(doctest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

add_library(test_settings INTERFACE)
target_include_directories(test_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_settings INTERFACE ${tenon_plain_targets} tenon_warnings doctest::doctest)
target_compile_definitions(test_settings INTERFACE
                           TENON_REFERENCE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/reference"
                           TENON_INCLUDE_FOLDER="${PROJECT_SOURCE_DIR}/include/tenon")
# Compiling the tests takes far longer than running them.
target_compile_options(test_settings INTERFACE $<$<NOT:$<CONFIG:Debug>>:-O${TENON_TEST_LEVEL}> -UNDEBUG)

if(TENON_TEST_AVX512_ON_AVX2)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_CURRENT_SOURCE_DIR}/cpu/avx512_on_avx2/compile.sh)
  add_library(avx512_on_avx2 cpu/avx512_on_avx2/instructions.cpp)
  target_link_libraries(avx512_on_avx2 PRIVATE tenon::tenon tenon_warnings)
  target_link_libraries(test_settings INTERFACE avx512_on_avx2)
endif()

# Not native, so that the programs for other instruction sets can share it.
add_library(test_main OBJECT EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(test_main PRIVATE test_settings)

file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(test_headers OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(test_headers PRIVATE test_settings tenon_native)
target_precompile_headers(test_headers PRIVATE <support/reference.hpp> <tenon/tenon.hpp>)
# With timestamps inside, Clang would reject a precompiled header that ccache had kept.
target_compile_options(test_headers PRIVATE
                       "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")

# GCC 12 warns about its own AVX-512 intrinsics, and a precompiled header loses the pragmas of
# cpu/isa.hpp against that.
include(CheckCXXSourceRuns)
set(precompiled_options "")
if(TENON_NATIVE AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"avx512f\"); }" TENON_HOST_IS_WIDE)
  if(TENON_HOST_IS_WIDE)
    set(precompiled_options -Wno-uninitialized -Wno-maybe-uninitialized)
  endif()
endif()

include(join_sources.cmake)

set(test_filter ${TENON_TEST_FILTER})
set(optimized_apart "")
if(TENON_TEST_LEVEL EQUAL 0)
  list(APPEND test_filter --test-suite-exclude=large) # Unoptimized, these cases take minutes.
  # This one is as slow, but its large sizes are what reaches the ends of the kernels' buffers.
  set(optimized_apart cpu/windows_test.cpp)
  set_source_files_properties(${optimized_apart} PROPERTIES COMPILE_OPTIONS -O1
                                                            SKIP_PRECOMPILE_HEADERS ON)
endif()

function(add_test_program name)
  set(sources ${ARGN})
  if(CMAKE_UNITY_BUILD) # CMake's own way would let the files' local names collide.
    set(joined ${sources})
    list(REMOVE_ITEM joined "${optimized_apart}")
    list(REMOVE_ITEM sources ${joined})
    list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/joined/${name}.cpp)
    join_sources(${CMAKE_CURRENT_BINARY_DIR}/joined/${name}.cpp ${joined})
  endif()
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE test_main test_settings)
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD OFF)
  # GCC takes a joined source for a header.
  target_compile_options(${name}_tests PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(FILTER sources EXCLUDE REGEX "^(build|packaging)/|${TENON_TEST_WITHOUT}")
list(FILTER sources INCLUDE REGEX "${TENON_TEST_ONLY}")
if(TENON_LINT)
  include(lint_units.cmake)
endif()
if(NOT TENON_TEST_UNITS)
  set(sources "")
elseif(NOT TENON_PYTHON)
  message(STATUS "TENON_PYTHON is not set, so the tests in interop/ are left out")
  list(FILTER sources EXCLUDE REGEX "^interop/")
endif()
set(programs "")
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  string(MAKE_C_IDENTIFIER "${folder}" name)
  if(name STREQUAL "")
    set(name tenon)
  endif()
  list(APPEND programs ${name})
  list(APPEND sources_of_${name} ${source})
endforeach()
list(REMOVE_DUPLICATES programs)
foreach(name IN LISTS programs)
  add_test_program(${name} ${sources_of_${name}})
  target_link_libraries(${name}_tests PRIVATE tenon_native)
  target_precompile_headers(${name}_tests REUSE_FROM test_headers)
  target_compile_options(${name}_tests PRIVATE ${precompiled_options})
  add_test(NAME ${name} COMMAND ${name}_tests ${test_filter})
endforeach()

if(TARGET media_tests)
  target_link_libraries(media_tests PRIVATE tenon::audio tenon::image tenon::signal)
endif()
if(TARGET distributed_tests) # By itself it takes threads for ranks.
  target_link_libraries(distributed_tests PRIVATE tenon::distributed)
  foreach(ranks 2 3)
    add_mpi_test(distributed_on_${ranks}_ranks
                 ${MPIEXEC_EXECUTABLE} -n ${ranks} $<TARGET_FILE:distributed_tests>)
  endforeach()
  add_mpi_test(distributed_on_5_ranks # From 4 on, large sums take another way.
               ${MPIEXEC_EXECUTABLE} -n 5 $<TARGET_FILE:distributed_tests> "--test-case=large sums*")
  add_mpi_test(distributed_endings ${CMAKE_CURRENT_SOURCE_DIR}/distributed/endings.sh
               ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:distributed_tests>)
endif()
if(TARGET interop_tests)
  set_tests_properties(interop PROPERTIES ENVIRONMENT TENON_PYTHON=${TENON_PYTHON})
endif()
if(TARGET ops_tests) # The longest runs start first.
  set_tests_properties(ops PROPERTIES COST 1)
endif()

# Builds the kernel tests for the x86 features that follow the name, and runs them where the
# processor has them all.
function(add_instruction_set_test name)
  list(TRANSFORM ARGN REPLACE ".+" "__builtin_cpu_supports(\"\\0\")" OUTPUT_VARIABLE checks)
  list(JOIN checks " && " supported)
  check_cxx_source_runs("int main() { return ${supported} ? 0 : 1; }" TENON_HOST_HAS_${name})
  if(TENON_HOST_HAS_${name} AND native_is_unmatched)
    set(native_is_unmatched OFF PARENT_SCOPE)
    return()
  endif()

  set(sources cpu/kernels_test.cpp)
  if(TENON_TEST_LEVEL GREATER 0) # Unoptimized, these take minutes; then they run only natively.
    list(APPEND sources cpu/gemm_test.cpp cpu/windows_test.cpp ops/function_values_test.cpp)
  endif()
  add_test_program(kernels_${name} ${sources})
  list(TRANSFORM ARGN PREPEND -m OUTPUT_VARIABLE flags)
  target_compile_options(kernels_${name}_tests PRIVATE -march=x86-64 ${flags})

  if(TENON_HOST_HAS_${name})
    add_test(NAME kernels_${name} COMMAND kernels_${name}_tests ${test_filter})
    set_tests_properties(kernels_${name} PROPERTIES COST 1)
  else()
    target_compile_options(kernels_${name}_tests PRIVATE -O0 -fno-sanitize=all) # It will never run.
    add_test(NAME kernels_${name} COMMAND ${CMAKE_COMMAND} -E echo "this processor lacks ${name}")
    set_tests_properties(kernels_${name} PROPERTIES SKIP_REGULAR_EXPRESSION "lacks")
  endif()
endfunction()

if(TENON_TEST_UNITS AND TENON_TEST_OTHER_SETS AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  # The native programs already test the widest set that the processor has, so it is passed over.
  set(native_is_unmatched ${TENON_NATIVE})
  add_instruction_set_test(avx512 fma avx512f avx512cd avx512dq avx512bw avx512vl)
  add_instruction_set_test(avx2 avx2 fma)
  set(native_is_unmatched OFF) # Native may be SSE4 or AVX, which are not SSE2.
  add_instruction_set_test(sse2 sse2)
endif()

if(TENON_TEST_COMPILER AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/build/CMakeLists.txt)
  add_subdirectory(build)
endif()
add_subdirectory(cuda)
if(TENON_TEST_HEADERS)
  add_subdirectory(build/headers)
endif()
if(TENON_TEST_FUZZ OR TENON_LINT)
  add_subdirectory(fuzz)
endif()
if(TENON_TEST_PACKAGING)
  add_subdirectory(packaging)
endif()
