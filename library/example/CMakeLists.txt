# A project of its own that uses Rackcast: an installed copy, or with -DRACKCAST_GIT=URL one that it fetches and builds.
cmake_minimum_required(VERSION 3.22)
project(CompareOffers LANGUAGES CXX)

set(RACKCAST_GIT "" CACHE STRING "The URL of a Rackcast repository")
set(RACKCAST_GIT_TAG main CACHE STRING "Its branch, tag or commit")

if(RACKCAST_GIT)
  include(FetchContent)
  FetchContent_Declare(Rackcast GIT_REPOSITORY ${RACKCAST_GIT} GIT_TAG ${RACKCAST_GIT_TAG})
  FetchContent_MakeAvailable(Rackcast)
else()
  find_package(Rackcast 0.1 REQUIRED)
endif()

foreach(program compare_offers sweep_offer)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE Rackcast::Rackcast)
endforeach()
