# Libraries that only some components need. A missing one is an error only in a project that links
# to such a component.

find_package(Threads QUIET) # tenon::data
find_package(ZLIB QUIET) # tenon::data, tenon::io
find_package(Iconv QUIET) # tenon::csv
find_package(nlohmann_json 3.10 QUIET) # tenon::io
find_package(JPEG QUIET) # tenon::image
find_package(PNG QUIET)
find_package(MPI QUIET COMPONENTS CXX) # tenon::distributed

# For a library that distributions ship with no CMake package. A library's name may follow `header`.
function(tenon_find_plain_library target header)
  if(TARGET ${target})
    return()
  endif()
  cmake_path(GET header STEM name)
  string(TOUPPER TENON_${name} name)
  find_path(${name}_INCLUDE_DIR ${header} PATH_SUFFIXES stb)
  if(ARGN)
    find_library(${name}_LIBRARY ${ARGN})
  endif()
  mark_as_advanced(${name}_INCLUDE_DIR ${name}_LIBRARY)
  if(${name}_INCLUDE_DIR AND (${name}_LIBRARY OR NOT ARGN))
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE ${${name}_INCLUDE_DIR})
    target_link_libraries(${target} INTERFACE ${${name}_LIBRARY})
  endif()
endfunction()

tenon_find_plain_library(stb::stb stb_image.h) # tenon::image
tenon_find_plain_library(SndFile::sndfile sndfile.h sndfile) # tenon::audio
tenon_find_plain_library(SampleRate::samplerate samplerate.h samplerate)
tenon_find_plain_library(kissfft::headers kissfft/kissfft.hh) # tenon::signal
