# A short run from a fixed seed. For a long one, start the program with a folder of your own.

add_executable(fuzz_readers readers.cpp)
target_link_libraries(fuzz_readers PRIVATE test_settings)
target_compile_options(fuzz_readers PRIVATE -fsanitize=fuzzer)
target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer)

add_test(NAME fuzz_clean COMMAND ${CMAKE_COMMAND} -E rm -rf corpus)
add_test(NAME fuzz COMMAND fuzz_readers corpus -seed=1 -runs=20000 -max_len=4096 -timeout=10 -verbosity=0)
set_tests_properties(fuzz_clean PROPERTIES FIXTURES_SETUP no_corpus)
set_tests_properties(fuzz PROPERTIES FIXTURES_REQUIRED no_corpus)
