# The library's answers are compared with the program's. The doctest sources here are built by the folder above.
add_dependencies(test_library rackcast)
target_compile_definitions(test_library PRIVATE RACKCAST_PROGRAM_PATH="$<TARGET_FILE:rackcast>")
