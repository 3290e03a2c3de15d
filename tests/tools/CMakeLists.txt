# These drive the real program as a user would. The doctest sources beside them are built by the folder above.
find_package(Python3 3.9 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(WARNING "There is no Python 3, so the tests of the command line and of HTML reports are left out")
  return()
endif()

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script IN LISTS scripts)
  get_filename_component(name ${script} NAME_WE)
  string(REPLACE test_ tools_ name ${name})
  add_test(NAME ${name} COMMAND Python3::Interpreter -B ${script} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT RACKCAST_BUILD=${PROJECT_BINARY_DIR} SKIP_REGULAR_EXPRESSION "Ran 0 tests.*skipped")
endforeach()

# These refit the profile or run hundreds of cases, so tools/test runs them only with --long.
set_tests_properties(tools_accuracy tools_design_examples tools_queues_accuracy PROPERTIES LABELS long)
