rackcast_library(scenarios)
rackcast_compile_by_folder(rackcast_scenarios)
rackcast_embed(rackcast_scenarios catalog_files catalog/*.json EXCEPT catalog/profile.json)
add_custom_command(
  OUTPUT embedded_profile.cpp
  COMMAND ${CMAKE_COMMAND} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/catalog/profile.json -DOUTPUT=embedded_profile.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/EmbedProfile.cmake
  DEPENDS catalog/profile.json ${PROJECT_SOURCE_DIR}/cmake/EmbedProfile.cmake
  VERBATIM)
target_sources(rackcast_scenarios PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_profile.cpp)
rackcast_embed(rackcast_scenarios example_files examples/*.json)
target_link_libraries(rackcast_scenarios
  PUBLIC rackcast_models rackcast_topologies rackcast_sim nlohmann_json::nlohmann_json
  PRIVATE fmt::fmt ZLIB::ZLIB yaml-cpp tomlplusplus::tomlplusplus pugixml::pugixml)
rackcast_optimise_lightly(rackcast_scenarios)
