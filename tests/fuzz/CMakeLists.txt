# tools/fuzz builds and runs these. Without RACKCAST_FUZZ they are only compiled, so that they keep up with the readers.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(rackcast_fuzz_groups OBJECT ${sources})
rackcast_configure(rackcast_fuzz_groups)
rackcast_compile_by_folder(rackcast_fuzz_groups)
target_link_libraries(rackcast_fuzz_groups PUBLIC rackcast_calibrate rackcast_kit_host)
if(NOT RACKCAST_FUZZ)
  return()
endif()

foreach(target rackcast_scenarios rackcast_calibrate rackcast_kit_host)
  target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()
foreach(group scenario inspect chakra)
  # libFuzzer calls one function by name, which the linker points at the group's.
  add_executable(fuzz_${group})
  target_link_libraries(fuzz_${group} PRIVATE rackcast_fuzz_groups)
  target_link_options(fuzz_${group} PRIVATE -fsanitize=fuzzer LINKER:--defsym=LLVMFuzzerTestOneInput=fuzz_${group})
endforeach()
