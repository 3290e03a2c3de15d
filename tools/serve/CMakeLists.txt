find_package(Threads REQUIRED)
find_program(RACKCAST_ESBUILD esbuild)
if(NOT RACKCAST_ESBUILD)
  message(FATAL_ERROR "The app's page is bundled with esbuild, which is not on PATH. On Debian: apt-get install esbuild")
endif()

rackcast_library(serve)
rackcast_compile_by_folder(rackcast_serve)
target_link_libraries(rackcast_serve
  PUBLIC rackcast_ask PRIVATE Boost::headers Threads::Threads fmt::fmt nlohmann_json::nlohmann_json)
rackcast_optimise_lightly(rackcast_serve)

# The page is bundled into these files, which are compiled into the program.
set(bundle index.html icon.svg main.js main.css)
set(page ${CMAKE_CURRENT_SOURCE_DIR}/page)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS page/*)
add_custom_command(
  OUTPUT page_files.cpp
  COMMAND ${RACKCAST_ESBUILD} ${page}/main.ts ${page}/styles/main.css --bundle --minify --target=es2021
          --outdir=. --entry-names=main --log-level=warning
  COMMAND ${CMAKE_COMMAND} -E copy ${page}/index.html ${page}/icon.svg .
  COMMAND ${CMAKE_COMMAND} -DFUNCTION=page_files "-DFILES=${bundle}" -DOUTPUT=page_files.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${page_sources} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  VERBATIM)
target_sources(rackcast_serve PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
