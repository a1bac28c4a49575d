# Builds each example that includes device.hpp with nvcc too, as NAME_cuda. The target cuda_examples
# builds only these, and `ctest -L cuda` runs only their tests.

function(add_cuda_example name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE example_libraries tenon_cuda_settings)
  add_dependencies(cuda_examples ${name})
endfunction()

# The others name the device Cpu, which nvcc can't compile.
set(sources "")
foreach(name IN LISTS names)
  file(STRINGS ${name}.cpp takes_device REGEX "^#include \"device\\.hpp\"")
  if(takes_device)
    list(APPEND sources ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp)
  else()
    list(REMOVE_ITEM names ${name})
  endif()
endforeach()

add_custom_target(cuda_examples)
if(CMAKE_UNITY_BUILD)
  join_examples(joined_examples joined.cu _cuda)
  add_cuda_example(joined_examples ${CMAKE_CURRENT_BINARY_DIR}/joined.cu)
  set_target_properties(joined_examples PROPERTIES UNITY_BUILD OFF)
  # GCC takes a joined source for a header.
  target_compile_options(joined_examples PRIVATE
                         $<$<CXX_COMPILER_ID:GNU>:-Xcompiler=-Wno-subobject-linkage>)
else()
  foreach(name IN LISTS names) # A source has one language, so a .cu file includes it.
    file(CONFIGURE OUTPUT ${name}.cu CONTENT "#include \"${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp\"\n")
    add_cuda_example(${name}_cuda ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu)
  endforeach()
endif()
