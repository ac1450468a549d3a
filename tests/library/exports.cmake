# Fails unless LIBRARY exports exactly the functions that HEADER declares.
file(READ ${HEADER} header)
string(REGEX MATCHALL "\nSILT_API [^(]*" declared "${header}")
list(TRANSFORM declared REPLACE "^.*[ *]" "")

execute_process(COMMAND ${NM} --dynamic --defined-only --format=posix ${LIBRARY}
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" exported "${symbols}")
list(TRANSFORM exported REPLACE "[ @].*" "")

list(SORT declared)
list(SORT exported)
if(NOT declared OR NOT declared STREQUAL exported)
  message(FATAL_ERROR "declared: ${declared}\nexported: ${exported}")
endif()
