# Runs the cheapest case through the program, and checks the form of its JSON and its error.
# Times only have to be positive.

execute_process(COMMAND ${PROGRAM} bench --backend cpu --only linear-small --json
                OUTPUT_VARIABLE json COMMAND_ERROR_IS_FATAL ANY)

string(JSON device GET "${json}" device)
string(JSON cases LENGTH "${json}" cases)
string(JSON keys LENGTH "${json}" cases 0)
string(JSON name GET "${json}" cases 0 case)
if(NOT (device MATCHES "^CPU" AND cases EQUAL 1 AND keys EQUAL 5
        AND name STREQUAL "vector-linear-small"))
  message(FATAL_ERROR "Expected one CPU case, vector-linear-small, with five keys:\n${json}")
endif()

# Float32 sums cannot equal the float64 reference, so an error of 0 would mean no comparison.
foreach(key ms baseline_ms floor_ms error)
  string(JSON type TYPE "${json}" cases 0 ${key})
  string(JSON ${key} GET "${json}" cases 0 ${key})
  if(NOT (type STREQUAL "NUMBER" AND ${key} GREATER 0))
    message(FATAL_ERROR "'${key}' is not a positive number:\n${json}")
  endif()
endforeach()
if(error GREATER 1e-6)
  message(FATAL_ERROR "The error is above 1e-6:\n${json}")
endif()

execute_process(COMMAND ${PROGRAM} bench --backend cpu --sweep --only line-500^1 --json
                OUTPUT_VARIABLE json COMMAND_ERROR_IS_FATAL ANY)
string(JSON name GET "${json}" cases 0 case)
string(JSON growth TYPE "${json}" cases 0 growth)
string(JSON slow TYPE "${json}" cases 0 slow)
if(NOT (name STREQUAL "line-500^1-1.1M-L1-linear-random" AND growth STREQUAL "NULL"
        AND slow STREQUAL "BOOLEAN"))
  message(FATAL_ERROR "Expected one case of the sweep, with a mark and no growth:\n${json}")
endif()

execute_process(COMMAND ${PROGRAM} bench --backend cpu --only bunch,linear-small --json
                OUTPUT_VARIABLE json COMMAND_ERROR_IS_FATAL ANY)
string(JSON cases LENGTH "${json}" cases)
if(NOT cases EQUAL 2)
  message(FATAL_ERROR "Expected a case for each item of --only:\n${json}")
endif()

foreach(flags "--only;small,nothing" "--sweep;--only;small" "--backend;fast" "--backend" "--fast")
  execute_process(COMMAND ${PROGRAM} bench ${flags} RESULT_VARIABLE status
                  OUTPUT_VARIABLE output ERROR_VARIABLE complaint)
  if(NOT (status EQUAL 2 AND output STREQUAL "" AND complaint MATCHES "^silt bench: "))
    message(FATAL_ERROR "'${flags}' gave status ${status}, not a usage error:\n${complaint}")
  endif()
endforeach()
