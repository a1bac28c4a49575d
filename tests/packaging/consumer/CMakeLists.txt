# A user's project. METHOD says how it gets Tenon; CHECKOUT is Tenon's source tree.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(METHOD STREQUAL "find_package")
  find_package(tenon 0.1 REQUIRED)
elseif(METHOD STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(tenon SOURCE_DIR ${CHECKOUT})
  FetchContent_MakeAvailable(tenon)
else()
  add_subdirectory(${CHECKOUT} tenon)
endif()

get_target_property(options tenon::tenon INTERFACE_COMPILE_OPTIONS)
if("${options};${CMAKE_CXX_FLAGS}" MATCHES "-march|-Werror")
  message(FATAL_ERROR "Tenon imposes flags on its users: ${options} ${CMAKE_CXX_FLAGS}")
endif()

get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(CUDA IN_LIST languages)
  message(FATAL_ERROR "Tenon enables CUDA in a project that didn't ask for it")
endif()

add_executable(train train.cpp)
target_link_libraries(train PRIVATE tenon::tenon)

add_executable(components components.cpp)
target_link_libraries(components PRIVATE tenon::data tenon::inspect tenon::io tenon::rl
                                         tenon::text tenon::train tenon::tune)

enable_testing()
if(METHOD STREQUAL "find_package") # Only here are the libraries found a second time.
  add_executable(media media.cpp)
  target_link_libraries(media PRIVATE tenon::audio tenon::image tenon::pipeline tenon::signal)
  add_test(NAME media COMMAND media)
  add_executable(ranks ranks.cpp)
  target_link_libraries(ranks PRIVATE tenon::distributed tenon::federated)
  add_test(NAME ranks COMMAND ranks)
endif()
add_test(NAME train COMMAND train)
add_test(NAME components COMMAND components)
