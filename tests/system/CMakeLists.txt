# The system's Python, which has the packages that deploy/setup.sh installs.
find_program(SYSTEM_PYTHON python3 HINTS /usr/bin REQUIRED)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file ${tests})
  string(REGEX REPLACE "test_(.*)\\.py" "system.\\1" name ${file})
  add_test(NAME ${name} COMMAND ${SYSTEM_PYTHON} -B -m pytest -q -rs ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
    "LAGLOOP_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};LAGLOOP_SANITIZE=${LAGLOOP_SANITIZE}")
endforeach()

# The oracle's matrices are small, and its cases already run side by side.
set_property(TEST system.oracle system.verdict_cases system.verdict_properties
  APPEND PROPERTY ENVIRONMENT OPENBLAS_NUM_THREADS=1)
set_tests_properties(system.verdict_properties PROPERTIES PROCESSORS 2)

# Their delays come from the clock, so other tests must not crowd them out.
set_tests_properties(system.clock system.demo system.device_runs system.hosts PROPERTIES RUN_SERIAL ON)
