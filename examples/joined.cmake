# Much of a compiler's time goes to what all examples share. So with CMAKE_UNITY_BUILD one program
# holds them all, and runs the one that it was called as, through a link.

include(${PROJECT_SOURCE_DIR}/tests/join_sources.cmake)

# Writes `unit` from `sources`, and links each of `names`, with the suffix, to `program`.
function(join_examples program unit suffix)
  join_sources(${CMAKE_CURRENT_BINARY_DIR}/${program}.hpp ${sources})
  list(TRANSFORM names REPLACE ".+"
       "  if (called.ends_with(\"\\0${suffix}\")) return examples_\\0_cpp::main(argc, argv)"
       OUTPUT_VARIABLE choices)
  list(JOIN choices ";\n" choices)
  file(CONFIGURE OUTPUT ${unit} CONTENT [[
#include "@program@.hpp"
int main(int argc, char** argv) {
  const std::string called = argv[0];
@choices@;
  return 2;
}
]] @ONLY)
  foreach(name IN LISTS names)
    file(CREATE_LINK ${program} ${CMAKE_CURRENT_BINARY_DIR}/${name}${suffix} SYMBOLIC)
  endforeach()
endfunction()
