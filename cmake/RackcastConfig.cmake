# The library is static, so whoever links it needs what it calls.
include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(TBB)
find_dependency(ZLIB)

include(${CMAKE_CURRENT_LIST_DIR}/RackcastTargets.cmake)
