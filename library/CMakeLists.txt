# The commands with typed answers, which the program renders.
rackcast_library(commands FOLDERS commands)
rackcast_compile_by_folder(rackcast_commands)
target_link_libraries(rackcast_commands
  PUBLIC rackcast_calibrate rackcast_scenarios PRIVATE rackcast_sim fmt::fmt nlohmann_json::nlohmann_json)
rackcast_optimise_lightly(rackcast_commands)

# Rackcast::Rackcast: one header, and one archive that holds the folders beneath it, so that none of them is a promise.
add_library(rackcast_library STATIC interface.cpp)
add_library(Rackcast::Rackcast ALIAS rackcast_library)
set_target_properties(rackcast_library PROPERTIES OUTPUT_NAME rackcast EXPORT_NAME Rackcast)
foreach(folder sim topologies models scenarios calibrate commands)
  target_sources(rackcast_library PRIVATE $<TARGET_OBJECTS:rackcast_${folder}>)
  add_dependencies(rackcast_library rackcast_${folder})
endforeach()

rackcast_warnings(rackcast_library)
target_compile_features(rackcast_library PUBLIC cxx_std_17)
target_compile_definitions(rackcast_library PRIVATE RACKCAST_VERSION="${PROJECT_VERSION}")
rackcast_optimise_lightly(rackcast_library)
target_include_directories(rackcast_library
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(rackcast_library
  PRIVATE fmt::fmt TBB::tbb ZLIB::ZLIB yaml-cpp tomlplusplus::tomlplusplus pugixml::pugixml
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

if(RACKCAST_TESTS)
  # Built here only so that the compiler and the linter see them, as the oldest C++ that the header allows.
  foreach(program compare_offers sweep_offer)
    add_executable(rackcast_example_${program} example/${program}.cpp)
    set_target_properties(rackcast_example_${program} PROPERTIES CXX_STANDARD 17)
    rackcast_warnings(rackcast_example_${program})
    target_link_libraries(rackcast_example_${program} PRIVATE Rackcast::Rackcast)
  endforeach()
endif()
