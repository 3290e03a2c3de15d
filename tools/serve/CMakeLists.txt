find_package(PkgConfig REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
find_program(RACKCAST_ESBUILD esbuild REQUIRED)

rackcast_library(serve)
rackcast_compile_by_folder(rackcast_serve)
target_link_libraries(rackcast_serve PUBLIC rackcast_ask PRIVATE PkgConfig::httplib fmt::fmt nlohmann_json::nlohmann_json)
rackcast_optimise_lightly(rackcast_serve)

# The page is bundled into these files, which are compiled into the program.
set(bundle index.html icon.svg main.js main.css)
set(page ${CMAKE_CURRENT_SOURCE_DIR}/page)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS page/*)
add_custom_command(
  OUTPUT page_files.cpp
  COMMAND ${RACKCAST_ESBUILD} main=${page}/main.ts main=${page}/styles/main.css index=${page}/index.html
          icon=${page}/icon.svg --bundle --minify --target=es2021 --loader:.html=copy --loader:.svg=copy --outdir=.
          --log-level=warning
  COMMAND ${CMAKE_COMMAND} -DFUNCTION=page_files "-DFILES=${bundle}" -DOUTPUT=page_files.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${page_sources} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  VERBATIM)
target_sources(rackcast_serve PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
