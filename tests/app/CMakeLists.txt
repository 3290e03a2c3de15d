# The app in Chromium. tools/test installs what these need.
find_program(RACKCAST_NODE node)
if(NOT RACKCAST_NODE OR NOT EXISTS ${PROJECT_SOURCE_DIR}/node_modules/playwright-core)
  message(STATUS "Without Node.js and `npm ci`, the tests of the app are left out")
  return()
endif()
add_test(NAME app COMMAND ${RACKCAST_NODE} ${CMAKE_CURRENT_SOURCE_DIR}/app.test.js)
set_tests_properties(app PROPERTIES ENVIRONMENT RACKCAST_BUILD=${PROJECT_BINARY_DIR})
