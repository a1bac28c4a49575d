# clang-tidy spends most of its time on the headers that all tests share. So it reads the tests in a
# few large units, lint/unit_N.cpp, where each file lies in a namespace of its own.

# `./dev lint` reads these by themselves.
set(apart runtime/allocation_test.cpp) # It replaces the global operator new.
set(joined ${sources})
list(REMOVE_ITEM joined ${apart})
list(LENGTH joined count)
set(units "")
foreach(unit RANGE 3)
  set(includes "")
  set(files "")
  math(EXPR first "${unit} * ${count} / 4")
  math(EXPR last "(${unit} + 1) * ${count} / 4 - 1")
  foreach(index RANGE ${first} ${last})
    list(GET joined ${index} source)
    set(path ${CMAKE_CURRENT_SOURCE_DIR}/${source})
    cmake_path(GET path PARENT_PATH folder)
    file(STRINGS ${path} lines REGEX "^#include")
    list(TRANSFORM lines REPLACE "#include \"" "#include \"${folder}/")
    list(APPEND includes ${lines})
    string(APPEND files "namespace file${index} {\n#include \"${path}\"  // NOLINT\n}\n")
  endforeach()
  list(REMOVE_DUPLICATES includes)
  list(JOIN includes "\n" includes)
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/lint/unit_${unit}.cpp "${includes}\n${files}")
  list(APPEND units ${CMAKE_CURRENT_BINARY_DIR}/lint/unit_${unit}.cpp)
endforeach()

add_library(lint_units OBJECT EXCLUDE_FROM_ALL ${units} ${apart})
target_link_libraries(lint_units PRIVATE test_settings tenon_native)
