# A stand-in for the CUDA runtime and libraries, which runs kernels on an x86-64 Linux host.

find_package(Threads REQUIRED)

add_library(cuda_stand_in STATIC calls.cpp cub.cpp cublas_lt.cpp cudnn.cpp kernels.cpp memory.cpp
                                 nccl.cpp streams.cpp)
target_compile_features(cuda_stand_in PUBLIC cxx_std_20)
target_compile_definitions(cuda_stand_in PUBLIC TENON_CUDA_STAND_IN)
target_include_directories(cuda_stand_in SYSTEM BEFORE PUBLIC include)
target_link_libraries(cuda_stand_in PUBLIC Threads::Threads
                                    PRIVATE $<TARGET_NAME_IF_EXISTS:tenon_warnings>)
# It checks its operands' ranges itself, and finds out at run time whether ASan is there.
target_compile_options(cuda_stand_in PRIVATE -O2 -fno-sanitize=all)
set_target_properties(cuda_stand_in PROPERTIES UNITY_BUILD OFF)
