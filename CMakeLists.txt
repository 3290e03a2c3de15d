cmake_minimum_required(VERSION 3.22)
project(Rackcast VERSION 0.1.0 DESCRIPTION "Predicts how a job runs on a GPU cluster, and what it costs" LANGUAGES CXX)

option(RACKCAST_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(RACKCAST_KIT "Build rackcast-measure where there is a CUDA Toolkit" ${PROJECT_IS_TOP_LEVEL})
option(RACKCAST_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Release flags" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

find_package(fmt REQUIRED)
find_package(Boost 1.74 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(TBB REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(ZLIB REQUIRED)

include(cmake/Targets.cmake)

# Each folder may use only those listed before it.
add_subdirectory(sim)
add_subdirectory(topologies)
add_subdirectory(models)
add_subdirectory(scenarios)
add_subdirectory(calibrate)
add_subdirectory(tools)

if(RACKCAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
