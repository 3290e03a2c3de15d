rackcast_library(calibrate FOLDERS readers fit)
rackcast_compile_by_folder(rackcast_calibrate)
rackcast_embed(rackcast_calibrate measurement_files measurements/*.jsonl measurements/*.json)
target_link_libraries(rackcast_calibrate PUBLIC rackcast_scenarios PRIVATE Eigen3::Eigen TBB::tbb)
target_compile_options(rackcast_calibrate PRIVATE $<$<CONFIG:Release>:-O1>)

if(RACKCAST_KIT AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/kit/CMakeLists.txt)
  add_subdirectory(kit)
endif()
