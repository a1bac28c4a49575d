# Short runs from a fixed seed. For a long one, start a program with a folder of your own.

add_test(NAME fuzz_clean COMMAND ${CMAKE_COMMAND} -E rm -rf corpus)
set_tests_properties(fuzz_clean PROPERTIES FIXTURES_SETUP no_corpus)

function(add_fuzzer name runs longest)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE test_settings)
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_test(NAME fuzz_${name}
           COMMAND fuzz_${name} corpus/${name} -seed=1 -runs=${runs} -max_len=${longest} -timeout=10
                   -verbosity=0)
  set_tests_properties(fuzz_${name} PROPERTIES FIXTURES_REQUIRED no_corpus)
endfunction()

add_fuzzer(media 20000 4096)
add_fuzzer(readers 20000 4096)
add_fuzzer(studies 1000 8192)
target_link_libraries(fuzz_media PRIVATE tenon::audio tenon::image)
