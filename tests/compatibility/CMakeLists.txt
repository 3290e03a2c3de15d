# Each release's header_COMMIT.cpp sees only the installed header, and runs among that release's saved files.
file(GLOB programs CONFIGURE_DEPENDS header_*.cpp)
foreach(program IN LISTS programs)
  get_filename_component(name ${program} NAME_WE)
  string(REPLACE header_ "" commit ${name})
  add_executable(test_${name} ${program})
  set_target_properties(test_${name} PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)
  target_link_libraries(test_${name} PRIVATE Rackcast::Rackcast)
  add_test(NAME compatibility_${name} COMMAND test_${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/releases/${commit}/files)
endforeach()

# Built only by name, so that the linter sees it: lock_release.py compiles it against a release.
add_executable(list_parameters EXCLUDE_FROM_ALL list_parameters.cpp)
rackcast_configure(list_parameters)
target_link_libraries(list_parameters PRIVATE rackcast_models)

find_package(Python3 3.9 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(WARNING "There is no Python 3, so the test of released commands and files is left out")
  return()
endif()
add_test(NAME compatibility COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_releases.py)
set_tests_properties(compatibility PROPERTIES ENVIRONMENT RACKCAST_BUILD=${PROJECT_BINARY_DIR})
