cmake_minimum_required(VERSION 3.22...3.25)
project(tenon VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Neural networks that the C++ compiler checks, differentiates and fuses")

option(TENON_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})
option(TENON_BUILD_EXAMPLES "Build the examples (needs CLI11, nlohmann-json and zlib)" OFF)
option(TENON_BUILD_BENCHMARKS "Build the benchmarks (needs Google Benchmark)" OFF)
option(TENON_BUILD_TESTS "Build the tests (needs doctest, nlohmann-json and zlib)" OFF)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/optional_dependencies.cmake)

add_library(tenon INTERFACE)
add_library(tenon::tenon ALIAS tenon)
target_compile_features(tenon INTERFACE cxx_std_20)
target_include_directories(tenon INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(tenon INTERFACE tenon::dependencies)
set(tenon_targets tenon)

# Adds tenon::<name>, for <tenon/name.hpp>: the core and the libraries that follow the name.
function(tenon_add_component name)
  add_library(tenon_${name} INTERFACE)
  add_library(tenon::${name} ALIAS tenon_${name})
  set_target_properties(tenon_${name} PROPERTIES EXPORT_NAME ${name})
  target_link_libraries(tenon_${name} INTERFACE tenon::tenon ${ARGN})
  set(tenon_targets ${tenon_targets} tenon_${name} PARENT_SCOPE)
endfunction()

tenon_add_component(data ZLIB::ZLIB)
tenon_add_component(inspect)
tenon_add_component(io nlohmann_json::nlohmann_json ZLIB::ZLIB)
tenon_add_component(text)
tenon_add_component(train tenon::data tenon::inspect tenon::io tenon::text)

if(TENON_INSTALL)
  include(cmake/install.cmake)
endif()

if(TENON_BUILD_EXAMPLES OR TENON_BUILD_BENCHMARKS OR TENON_BUILD_TESTS)
  include(cmake/development.cmake)
  enable_testing()
endif()
if(TENON_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(TENON_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(TENON_BUILD_TESTS)
  add_subdirectory(tests)
endif()
