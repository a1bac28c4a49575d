# What find_package(tenon) runs.

cmake_policy(VERSION 3.22...3.25)
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/optional_dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/tenon-targets.cmake)
