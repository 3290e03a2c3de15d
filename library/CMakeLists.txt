# Rackcast::Rackcast: one header, and one archive that holds the folders beneath it, so that none of them is a promise.
add_library(rackcast_library STATIC rackcast.cpp)
add_library(Rackcast::Rackcast ALIAS rackcast_library)
set_target_properties(rackcast_library PROPERTIES OUTPUT_NAME rackcast EXPORT_NAME Rackcast)
foreach(folder sim topologies models scenarios)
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
  PRIVATE fmt::fmt TBB::tbb ZLIB::ZLIB $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

if(RACKCAST_TESTS)
  # Built here only so that the compiler and the linter see it.
  add_executable(rackcast_library_example example/compare_offers.cpp)
  rackcast_warnings(rackcast_library_example)
  target_link_libraries(rackcast_library_example PRIVATE Rackcast::Rackcast)
endif()
