# The Python package. It shows reports, so it comes after tools/ in the order of folders, and nothing uses it.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python3_EXECUTABLE} -m pybind11 --cmakedir
  OUTPUT_VARIABLE pybind11_of_this_python OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
set(PYBIND11_NOPYTHON ON)
find_package(pybind11 2.10 CONFIG REQUIRED HINTS ${pybind11_of_this_python})

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
Python3_add_library(rackcast_python MODULE WITH_SOABI ${sources})
rackcast_configure(rackcast_python)
rackcast_compile_by_folder(rackcast_python)
target_link_libraries(rackcast_python PRIVATE rackcast_ask pybind11::headers fmt::fmt nlohmann_json::nlohmann_json)
# With nothing else exported, calls within the module are direct, and no other module's symbols can stand in for its own.
target_link_options(rackcast_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/binding/exports.map)
rackcast_optimise_lightly(rackcast_python)

# With BUILD/python on PYTHONPATH, the package runs from the build.
set(package ${PROJECT_BINARY_DIR}/python/rackcast)
set_target_properties(rackcast_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(GLOB package_files CONFIGURE_DEPENDS rackcast/*.py rackcast/*.pyi rackcast/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS package_files)
  get_filename_component(name ${source} NAME)
  file(CREATE_LINK ${source} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS rackcast_python DESTINATION rackcast)
  install(TARGETS rackcast DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
