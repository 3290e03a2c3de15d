# Nothing here needs a GPU.
if(NOT TARGET rackcast_kit_host)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(test_kit ${sources})
rackcast_configure(test_kit)
target_link_libraries(test_kit PRIVATE rackcast_kit_host rackcast_test_main)
rackcast_compile_by_folder(test_kit)
add_test(NAME kit COMMAND test_kit)
add_test(NAME kit_sbatch
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sbatch_test.sh ${PROJECT_SOURCE_DIR}/calibrate/kit/measure.sbatch)

if(TARGET rackcast-measure)
  add_test(NAME kit_command COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command_test.sh $<TARGET_FILE:rackcast-measure>)
endif()
