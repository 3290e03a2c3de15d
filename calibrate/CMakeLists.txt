rackcast_library(calibrate FOLDERS readers fit)
rackcast_compile_by_folder(rackcast_calibrate)
rackcast_embed(rackcast_calibrate measurement_files measurements/*.jsonl measurements/*.json)
target_link_libraries(rackcast_calibrate PUBLIC rackcast_scenarios PRIVATE Eigen3::Eigen TBB::tbb)
rackcast_optimise_lightly(rackcast_calibrate)

add_subdirectory(kit)
