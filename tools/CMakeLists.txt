rackcast_library(tools FOLDERS report)
rackcast_compile_by_folder(rackcast_tools)
target_link_libraries(rackcast_tools
  PUBLIC rackcast_calibrate rackcast_scenarios rackcast_models rackcast_topologies rackcast_sim
  PRIVATE fmt::fmt Boost::headers nlohmann_json::nlohmann_json)
target_compile_definitions(rackcast_tools PUBLIC RACKCAST_VERSION="${PROJECT_VERSION}")
rackcast_optimise_lightly(rackcast_tools)

# A command by its name, and each form of its answer: what the command line, the server and Python all call.
rackcast_library(ask FOLDERS ask)
rackcast_compile_by_folder(rackcast_ask)
target_link_libraries(rackcast_ask PUBLIC rackcast_tools rackcast_commands PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
rackcast_optimise_lightly(rackcast_ask)

add_subdirectory(serve)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(rackcast ${cli_sources})
rackcast_configure(rackcast)
rackcast_compile_by_folder(rackcast)
target_link_libraries(rackcast
  PRIVATE rackcast_serve rackcast_ask rackcast_scenarios rackcast_sim fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
rackcast_optimise_lightly(rackcast)
