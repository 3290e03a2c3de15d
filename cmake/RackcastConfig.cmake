# The library is static, so whoever links it needs what it calls.
include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(TBB)
find_dependency(ZLIB)
find_dependency(yaml-cpp)
find_dependency(tomlplusplus)
find_dependency(pugixml)

include(${CMAKE_CURRENT_LIST_DIR}/RackcastTargets.cmake)
