rackcast_library(scenarios)
rackcast_compile_by_folder(rackcast_scenarios)
rackcast_embed(rackcast_scenarios catalog_files catalog/*.json)
rackcast_embed(rackcast_scenarios example_files examples/*.json)
target_link_libraries(rackcast_scenarios
  PUBLIC rackcast_models rackcast_topologies rackcast_sim nlohmann_json::nlohmann_json
  PRIVATE fmt::fmt ZLIB::ZLIB yaml-cpp tomlplusplus::tomlplusplus pugixml::pugixml)
rackcast_optimise_lightly(rackcast_scenarios)
