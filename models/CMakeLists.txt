rackcast_library(models)
if(RACKCAST_UNITY)
  rackcast_compile_by_folder(rackcast_models)
  # GCC takes a source that the folder's file includes for a header.
  target_compile_options(rackcast_models PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endif()
target_link_libraries(rackcast_models PUBLIC rackcast_topologies PRIVATE TBB::tbb)
