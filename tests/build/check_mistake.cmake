# Compiles SOURCE with the macro MISTAKE, and checks that the diagnostic is one a user can read.
# COMPILE is the compiler with its flags.

file(READ ${SOURCE} source)
string(REGEX MATCH "defined\\(${MISTAKE}\\)  // ([^\n]*)" marker "${source}")
# Brackets would stop the list from splitting.
string(REPLACE "[" "<:" expected "${CMAKE_MATCH_1}")
string(REPLACE "]" ":>" expected "${expected}")
string(REPLACE " | " ";" expected "${expected}")
list(POP_FRONT expected words)

function(count_lines text result)
  string(REGEX REPLACE "[^\n]" "" breaks "${text}")
  string(LENGTH "${breaks}" count)
  set(${result} ${count} PARENT_SCOPE)
endfunction()

string(FIND "${source}" "${marker}" position)
string(SUBSTRING "${source}" 0 ${position} before)
count_lines("${before}" line)
math(EXPR line "${line} + 2")
cmake_path(GET SOURCE FILENAME file)

execute_process(COMMAND ${COMPILE} -fsyntax-only -D${MISTAKE} ${SOURCE}
                RESULT_VARIABLE status ERROR_VARIABLE diagnostic)
message("${diagnostic}")
if(status EQUAL 0)
  message(FATAL_ERROR "the mistake compiles")
endif()

string(REGEX MATCH "error: [^\n]*" first_error "${diagnostic}")
string(FIND "${first_error}" "${words}" found)
if(found EQUAL -1 OR NOT first_error MATCHES "tenon: ")
  message(FATAL_ERROR "the first error does not say '${words}'")
endif()

# Quoted source lines don't count as showing anything.
string(REGEX REPLACE "\n *[0-9]+ \\|[^\n]*" "" shown "${diagnostic}")
string(REPLACE "[" "<:" shown "${shown}")
string(REPLACE "]" ":>" shown "${shown}")
string(REPLACE "\\?" "?" shown "${shown}")
foreach(part IN LISTS expected ITEMS ${file}:${line})
  string(FIND "${shown}" "${part}" found)
  if(found EQUAL -1)
    message(FATAL_ERROR "the diagnostic does not show '${part}'")
  endif()
endforeach()

count_lines("${diagnostic}" length)
if(length GREATER 25)
  message(FATAL_ERROR "the diagnostic has ${length} lines")
endif()
