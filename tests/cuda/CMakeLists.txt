# The Cuda device's tests make two programs: gpu_tests with nvcc, and emulated_tests with the host's
# compiler, against stand_in/.

add_library(cuda_test_settings INTERFACE)
target_include_directories(cuda_test_settings INTERFACE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(cuda_test_settings INTERFACE tenon::federated doctest::doctest tenon_warnings)
# Their ranks are threads, since a machine with a GPU may have no MPI.
target_compile_definitions(cuda_test_settings INTERFACE TENON_NO_MPI
                           TENON_INCLUDE_FOLDER="${PROJECT_SOURCE_DIR}/include/tenon")

# The second run cuts small work into pieces; see tested.hpp.
function(add_cuda_tests name)
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD OFF)
  add_test(NAME ${name} COMMAND ${name}_tests)
  add_test(NAME ${name}_in_pieces COMMAND ${name}_tests --test-case=*<Cuda>)
  set_tests_properties(${name}_in_pieces PROPERTIES ENVIRONMENT TENON_TEST_PIECES=1)
endfunction()

if(TENON_BUILD_CUDA)
  set(units "")
  set(all_text "")
  file(STRINGS ../conformance/suite.hpp families REGEX "^#include <conformance/")
  list(TRANSFORM families REPLACE ".*/(.*)\\.hpp>" "\\1")
  foreach(unit IN LISTS families ITEMS policy ranks)
    if(unit MATCHES "^(policy|ranks)$")
      set(text "#include <cuda/${unit}.cpp>\n")
    else()
      string(CONCAT text "#include <conformance/${unit}.hpp>\n#include <cuda/tested.hpp>\n"
             "bool has_${unit} = conformance::add_${unit}<cuda_tests::Tested>(\"Cuda\");\n")
    endif()
    file(CONFIGURE OUTPUT ${unit}.cu CONTENT "@text@" @ONLY)
    list(APPEND units ${CMAKE_CURRENT_BINARY_DIR}/${unit}.cu)
    string(APPEND all_text "#include \"${unit}.cu\"\n")
  endforeach()
  if(CMAKE_UNITY_BUILD) # That costs less in all, and separate units end sooner on many cores.
    file(CONFIGURE OUTPUT all.cu CONTENT "@all_text@" @ONLY)
    set(units ${CMAKE_CURRENT_BINARY_DIR}/all.cu)
  endif()

  add_executable(gpu_tests main.cpp ${units})
  target_link_libraries(gpu_tests PRIVATE cuda_test_settings tenon_cuda_settings)
  add_cuda_tests(gpu)
  set_tests_properties(gpu gpu_in_pieces PROPERTIES SKIP_RETURN_CODE 77)
  add_test(NAME gpu_has_every_kernel
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/has_every_kernel.sh $<TARGET_FILE:gpu_tests>)
  set_tests_properties(gpu gpu_in_pieces gpu_has_every_kernel PROPERTIES LABELS cuda)
endif()

if(TENON_TEST_STAND_IN)
  add_subdirectory(stand_in)
  set(unit ${PROJECT_BINARY_DIR}/tests/lint/unit_emulated.cpp) # ./dev lint looks there.
  join_sources(${unit} emulated.cpp policy.cpp calls.cpp ranks.cpp stand_in/self_checks.cpp)
  add_executable(emulated_tests main.cpp ${unit})
  target_include_directories(emulated_tests PRIVATE ${PROJECT_SOURCE_DIR}/cuda)
  target_link_libraries(emulated_tests PRIVATE cuda_stand_in cuda_test_settings tenon_native)
  target_compile_definitions(emulated_tests PRIVATE TENON_CUDNN TENON_NCCL)
  target_compile_options(emulated_tests PRIVATE -O0 -UNDEBUG
                                                $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  add_cuda_tests(emulated)
endif()
