# Optional, and built only by name: compare.py times it beside Rackcast.
find_path(SIMGRID_INCLUDE_DIR simgrid/s4u.hpp)
find_library(SIMGRID_LIBRARY simgrid)
if(SIMGRID_INCLUDE_DIR AND SIMGRID_LIBRARY)
  add_executable(simgrid_ring EXCLUDE_FROM_ALL ring.cpp)
  target_include_directories(simgrid_ring SYSTEM PRIVATE ${SIMGRID_INCLUDE_DIR})
  target_link_libraries(simgrid_ring PRIVATE ${SIMGRID_LIBRARY})
endif()
