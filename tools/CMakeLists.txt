rackcast_library(tools FOLDERS report)
target_link_libraries(rackcast_tools PUBLIC rackcast_calibrate)
target_compile_definitions(rackcast_tools PUBLIC RACKCAST_VERSION="${PROJECT_VERSION}")
target_compile_options(rackcast_tools PRIVATE $<$<CONFIG:Release>:-O1>)
