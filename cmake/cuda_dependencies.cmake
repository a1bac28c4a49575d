# Defines tenon::cuda_dependencies if the CUDA Toolkit is found, and otherwise does nothing. It
# enables no language. The installed package runs this file too, on the user's machine.

if(TARGET tenon::cuda_dependencies)
  return()
endif()

# Sets TENON_<name>_INCLUDE_DIR and _LIBRARY. <name>_ROOT names a folder with include/ and lib/. The
# library's names follow `header`; NVIDIA's Python wheels have only the versioned one.
function(tenon_find_cuda_library name header)
  set(roots ${${name}_ROOT} ENV ${name}_ROOT)
  find_path(TENON_${name}_INCLUDE_DIR ${header} HINTS ${roots} ${CUDAToolkit_INCLUDE_DIRS}
            PATH_SUFFIXES include)
  find_library(TENON_${name}_LIBRARY NAMES ${ARGN} NAMES_PER_DIR
               HINTS ${roots} ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib lib64)
  mark_as_advanced(TENON_${name}_INCLUDE_DIR TENON_${name}_LIBRARY)
endfunction()

function(tenon_use_cuda_library name)
  target_include_directories(tenon::cuda_dependencies INTERFACE ${TENON_${name}_INCLUDE_DIR})
  target_link_libraries(tenon::cuda_dependencies INTERFACE ${TENON_${name}_LIBRARY})
  target_compile_definitions(tenon::cuda_dependencies INTERFACE TENON_${name})
endfunction()

# Only a cuDNN that is new enough is taken.
function(tenon_add_cudnn)
  tenon_find_cuda_library(CUDNN cudnn_version.h cudnn libcudnn.so.9)
  if(NOT TENON_CUDNN_INCLUDE_DIR OR NOT TENON_CUDNN_LIBRARY)
    return()
  endif()
  file(STRINGS ${TENON_CUDNN_INCLUDE_DIR}/cudnn_version.h major REGEX "^#define CUDNN_MAJOR ")
  string(REGEX MATCH "[0-9]+" major "${major}")
  if(major GREATER_EQUAL 9)
    tenon_use_cuda_library(CUDNN)
  endif()
endfunction()

function(tenon_add_nccl)
  tenon_find_cuda_library(NCCL nccl.h nccl libnccl.so.2)
  if(NOT TENON_NCCL_INCLUDE_DIR OR NOT TENON_NCCL_LIBRARY)
    return()
  endif()
  file(STRINGS ${TENON_NCCL_INCLUDE_DIR}/nccl.h is_new_enough REGEX "ncclGetLastError")
  if(is_new_enough)
    tenon_use_cuda_library(NCCL)
  endif()
endfunction()

function(tenon_add_cuda_dependencies)
  find_package(CUDAToolkit 12.1 QUIET)
  if(NOT CUDAToolkit_FOUND OR NOT TARGET CUDA::cublasLt)
    return()
  endif()
  add_library(tenon::cuda_dependencies INTERFACE IMPORTED GLOBAL)
  target_link_libraries(tenon::cuda_dependencies INTERFACE CUDA::cudart CUDA::cublasLt)
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.25.2)
    target_compile_features(tenon::cuda_dependencies INTERFACE cuda_std_20)
  else() # It doesn't know that nvcc has C++20.
    target_compile_options(tenon::cuda_dependencies INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
    # Without these, it refuses a project that sets CMAKE_CXX_STANDARD_REQUIRED.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  endif()

  option(TENON_USE_CUDNN "Use cuDNN for convolutions, if version 9 or later is found" ON)
  if(TENON_USE_CUDNN)
    tenon_add_cudnn()
  endif()
  option(TENON_USE_NCCL "Use NCCL for sums over ranks, if it is found" ON)
  if(TENON_USE_NCCL)
    tenon_add_nccl()
  endif()
endfunction()

tenon_add_cuda_dependencies()
