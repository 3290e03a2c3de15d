rackcast_library(scenarios)
rackcast_compile_by_folder(rackcast_scenarios)
rackcast_embed(rackcast_scenarios catalog_files catalog/*.json)
rackcast_embed(rackcast_scenarios example_files examples/*.json)
target_link_libraries(rackcast_scenarios PUBLIC rackcast_models nlohmann_json::nlohmann_json PRIVATE TBB::tbb ZLIB::ZLIB)
# Reading and writing JSON gains nothing from more, and compiles in half the time.
target_compile_options(rackcast_scenarios PRIVATE $<$<CONFIG:Release>:-O1>)
