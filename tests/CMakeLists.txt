find_package(doctest REQUIRED)
find_package(benchmark REQUIRED)

add_library(rackcast_test_main STATIC main.cpp)
target_link_libraries(rackcast_test_main PUBLIC doctest::doctest)
target_compile_options(rackcast_test_main PUBLIC -O0)

# One test program for each folder of the source tree, so that a change relinks little.
foreach(folder sim topologies models scenarios calibrate tools)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(sources)
    add_executable(test_${folder} ${sources})
    rackcast_configure(test_${folder})
    rackcast_compile_by_folder(test_${folder})
    target_link_libraries(test_${folder} PRIVATE rackcast_${folder} rackcast_test_main)
    # Tests run from the root of the checkout, and name fixtures by their path from there.
    add_test(NAME ${folder} COMMAND test_${folder} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${folder} PROPERTIES ENVIRONMENT RACKCAST_BUILD=${PROJECT_BINARY_DIR})
  endif()
endforeach()

file(GLOB sources CONFIGURE_DEPENDS benchmarks/*.cpp)
if(sources)
  add_executable(rackcast_benchmarks ${sources})
  rackcast_configure(rackcast_benchmarks)
  target_link_libraries(rackcast_benchmarks PRIVATE rackcast_scenarios benchmark::benchmark_main)
endif()

file(GLOB extras CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(extra IN LISTS extras)
  get_filename_component(extra ${extra} DIRECTORY)
  add_subdirectory(${extra})
endforeach()
