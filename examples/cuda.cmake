# Builds each example with nvcc too, as NAME_cuda. The target cuda_examples builds only these, and
# `ctest -L cuda` runs only their tests.

function(add_cuda_example name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${tenon_targets} CLI11::CLI11 tenon_cuda_settings)
  add_dependencies(cuda_examples ${name})
endfunction()

# These act on one observation at a time, which is no work for a GPU.
list(FILTER sources EXCLUDE REGEX "/(cartpole|taxi)\\.cpp$")
list(REMOVE_ITEM names cartpole taxi)

add_custom_target(cuda_examples)
if(CMAKE_UNITY_BUILD)
  # Much of nvcc's time goes to the headers that all share. So one program holds every example, and
  # runs the one that it was called as, through a link.
  include(${PROJECT_SOURCE_DIR}/tests/join_sources.cmake)
  join_sources(${CMAKE_CURRENT_BINARY_DIR}/joined.hpp ${sources})
  list(TRANSFORM names REPLACE ".+"
       "  if (called.ends_with(\"\\0_cuda\")) return examples_\\0_cpp::main(argc, argv)"
       OUTPUT_VARIABLE choices)
  list(JOIN choices ";\n" choices)
  file(CONFIGURE OUTPUT joined.cu CONTENT [[
#include "joined.hpp"
int main(int argc, char** argv) {
  const std::string called = argv[0];
@choices@;
  return 2;
}
]] @ONLY)
  add_cuda_example(joined_examples ${CMAKE_CURRENT_BINARY_DIR}/joined.cu)
  set_target_properties(joined_examples PROPERTIES UNITY_BUILD OFF)
  # GCC takes a joined source for a header.
  target_compile_options(joined_examples PRIVATE
                         $<$<CXX_COMPILER_ID:GNU>:-Xcompiler=-Wno-subobject-linkage>)
  foreach(name IN LISTS names)
    file(CREATE_LINK joined_examples ${CMAKE_CURRENT_BINARY_DIR}/${name}_cuda SYMBOLIC)
  endforeach()
else()
  foreach(name IN LISTS names) # A source has one language, so a .cu file includes it.
    file(CONFIGURE OUTPUT ${name}.cu CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp\"\n")
    add_cuda_example(${name}_cuda ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu)
  endforeach()
endif()
