# A user of the optional targets, from the installed package or from the source tree CHECKOUT.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(CHECKOUT)
  add_subdirectory(${CHECKOUT} tenon)
else()
  find_package(tenon 0.1 REQUIRED)
endif()

get_target_property(options tenon::tenon INTERFACE_COMPILE_OPTIONS)
if("${options};${CMAKE_CXX_FLAGS}" MATCHES "-march|-Werror")
  message(FATAL_ERROR "Tenon imposes flags on its users: ${options} ${CMAKE_CXX_FLAGS}")
endif()

get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
if(CUDA IN_LIST languages)
  message(FATAL_ERROR "Tenon enables CUDA in a project that didn't ask for it")
endif()

if(EXISTS ${CMAKE_BINARY_DIR}/CPackConfig.cmake)
  message(FATAL_ERROR "Tenon takes over its user's packaging")
endif()

# <tenon/NAME.hpp> has the target tenon::NAME.
get_target_property(folders tenon::tenon INTERFACE_INCLUDE_DIRECTORIES)
list(GET folders 0 folder)
string(REGEX REPLACE "^\\$<BUILD_INTERFACE:(.*)>$" "\\1" folder "${folder}")
file(GLOB names RELATIVE ${folder}/tenon ${folder}/tenon/*.hpp)
list(TRANSFORM names REPLACE "\\.hpp$" "")
list(REMOVE_ITEM names cuda version)
foreach(name IN LISTS names)
  if(NOT TARGET tenon::${name})
    message(FATAL_ERROR "<tenon/${name}.hpp> has no target")
  endif()
endforeach()

# Each target by itself brings the libraries that its header's functions call. Those of the standard
# library are kept too, and some can't link, so packaging_tests.sh reads the linker's warnings.
foreach(name IN LISTS names)
  file(CONFIGURE OUTPUT only_${name}.cpp CONTENT "#include <tenon/${name}.hpp>\nint main() {}\n")
  add_executable(only_${name} ${CMAKE_BINARY_DIR}/only_${name}.cpp)
  target_link_libraries(only_${name} PRIVATE tenon::${name})
  target_compile_options(only_${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fkeep-inline-functions>)
  target_link_options(only_${name} PRIVATE LINKER:--warn-unresolved-symbols)
endforeach()

enable_testing()
function(add_program name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
endfunction()

add_program(components tenon::data tenon::export tenon::inspect tenon::io tenon::rl tenon::text
                       tenon::train tenon::tune)
add_program(media tenon::audio tenon::image tenon::pipeline tenon::signal)
add_program(ranks tenon::distributed tenon::federated)
