# Unit tests link the layers. The rest use takt as a user does, from an installed prefix.
function(takt_skip name reason)
  message(STATUS "takt: the ${name} tests will be skipped: ${reason}")
  add_test(NAME ${name} COMMAND sh -c "echo 'skipped: ${reason}'; exit 77")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

find_library(CMOCKA_LIBRARY cmocka)
find_path(CMOCKA_INCLUDE cmocka.h)
if(CMOCKA_LIBRARY AND CMOCKA_INCLUDE)
  file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS unit_*.c)
  foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_include_directories(${name} PRIVATE support)
    target_include_directories(${name} SYSTEM PRIVATE ${CMOCKA_INCLUDE})
    target_link_libraries(${name} PRIVATE takt takt_timeline m ${CMOCKA_LIBRARY})
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
else()
  takt_skip(unit "cmocka was not found")
endif()

takt_add_folders()
add_subdirectory(adapters/nvtx)

find_program(PYTEST NAMES pytest-3 pytest)
if(PYTEST)
  set(stage ${PROJECT_BINARY_DIR}/stage)
  add_test(NAME stage COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${stage})
  set_tests_properties(stage PROPERTIES FIXTURES_SETUP stage)
  # recorder/sample/test_host.py is the suite recorder/sample/host. scripts/cross runs emulation/.
  file(GLOB_RECURSE suites RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS test_*.py)
  list(FILTER suites EXCLUDE REGEX "^emulation/")
  foreach(suite ${suites})
    string(REGEX REPLACE "test_([^/]*)\\.py$" "\\1" name ${suite})
    add_test(NAME ${name}
      COMMAND ${PYTEST} -q -rs -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/${suite})
    set_tests_properties(${name} PROPERTIES
      FIXTURES_REQUIRED stage TIMEOUT 900
      SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in "
      ENVIRONMENT "TEST_PREFIX=${stage};TEST_BUILD=${PROJECT_BINARY_DIR};TEST_CC=${CMAKE_C_COMPILER};TEST_SANITIZER=${TAKT_SANITIZE};PYTHONDONTWRITEBYTECODE=1")
  endforeach()

  set_tests_properties(reader/topics/traced_waiting PROPERTIES RUN_SERIAL ON)

  # A new build knows no times. The longest suites start first, so that none runs alone at the end.
  set(longest_in_full_runs
    recorder/medley project/packages recorder/sample/real adapters/mpi/others page/browser)
  set(longest
    project/interface recorder/sample/harm cli/job/launch recorder/sample/shares
    recorder/sample/host recorder/budget/budget reader/export/export recorder/sample/phases
    watcher/children watcher/blocked reader/topics/account
    reader/topics/waiting reader/topics/hangs
    reader/symbols/symbols recorder/sample/stacks recorder/trace/trace
    recorder/regions/instrumented recorder/regions/figures recorder/regions/threads
    recorder/process/sandbox reader/topics/mpi reader/profile/reader recorder/pitfalls)
  set(cost 1000)
  foreach(name ${longest_in_full_runs} ${longest})
    set_tests_properties(${name} PROPERTIES COST ${cost})
    math(EXPR cost "${cost} - 1")
  endforeach()
else()
  takt_skip(end_to_end "pytest was not found")
endif()
