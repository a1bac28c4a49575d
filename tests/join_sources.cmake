# Writes `unit`, which includes each source that follows in a namespace of its own. A compiler or
# linter then reads the headers, and instantiates what the sources share, only once.
#
# The sources' own #include lines come first, outside the namespaces. So a source can't make one
# conditional, or open another library's namespace; put such code in a header.
function(join_sources unit)
  set(includes "")
  set(bodies "")
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    file(STRINGS ${source} lines REGEX "^#include")
    list(TRANSFORM lines REPLACE "#include \"" "#include \"${folder}/")
    list(APPEND includes ${lines})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    string(MAKE_C_IDENTIFIER ${name} name)
    string(APPEND bodies "namespace ${name} {\n#include \"${source}\"  // NOLINT\n}\n")
  endforeach()
  list(REMOVE_DUPLICATES includes)
  list(JOIN includes "\n" includes)
  file(CONFIGURE OUTPUT ${unit} CONTENT "@includes@\n@bodies@" @ONLY)
endfunction()
