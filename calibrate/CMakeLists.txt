rackcast_library(calibrate FOLDERS readers fit)
rackcast_compile_by_folder(rackcast_calibrate)
rackcast_embed(rackcast_calibrate measurement_files measurements/*.jsonl measurements/*.json)
target_link_libraries(rackcast_calibrate
  PUBLIC rackcast_scenarios rackcast_models rackcast_topologies rackcast_sim nlohmann_json::nlohmann_json
  PRIVATE fmt::fmt Eigen3::Eigen)
rackcast_optimise_lightly(rackcast_calibrate)
