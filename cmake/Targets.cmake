function(rackcast_warnings target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${RACKCAST_WERROR}>:-Werror>
    # Clang finds a deprecated call inside libstdc++ 12's stable_sort.
    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
endfunction()

# For code that reads and writes rather than simulates: it gains nothing from more, and compiles in half the time.
function(rackcast_optimise_lightly target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  if(RACKCAST_SANITIZE AND NOT RACKCAST_FUZZ)
    target_compile_options(${target} PRIVATE -O0)
  endif()
endfunction()

# The warnings and include path that the project's own targets share.
function(rackcast_configure target)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  rackcast_warnings(${target})
endfunction()

# Compiles the sources of each of the target's folders as one file. Code that includes nlohmann_json or doctest spends
# most of its build, and of its lint, on those headers. The price: a folder's file-local names must all differ.
# Does nothing without RACKCAST_UNITY.
function(rackcast_compile_by_folder target)
  if(NOT RACKCAST_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_filename_component(folder ${source} DIRECTORY)
    get_filename_component(folder ${folder} NAME)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
  endforeach()
endfunction()

# rackcast_library(NAME [FOLDERS sub...]): a static library of every source under the current folder, or under FOLDERS.
function(rackcast_library name)
  cmake_parse_arguments(ARG "" "" "FOLDERS" ${ARGN})
  set(patterns *.cpp)
  if(ARG_FOLDERS)
    list(TRANSFORM ARG_FOLDERS APPEND /*.cpp OUTPUT_VARIABLE patterns)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(rackcast_${name} STATIC ${sources} ${CMAKE_CURRENT_SOURCE_DIR}/CMakeLists.txt)
  set_target_properties(rackcast_${name} PROPERTIES LINKER_LANGUAGE CXX)
  rackcast_configure(rackcast_${name})
endfunction()

# rackcast_embed(TARGET FUNCTION PATTERN... [EXCEPT FILE...]): compiles the files into TARGET, as
# `std::span<const rackcast::EmbeddedFile> rackcast::FUNCTION()`, named by their path from the current folder.
function(rackcast_embed target function)
  cmake_parse_arguments(ARG "" "" "EXCEPT" ${ARGN})
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARG_UNPARSED_ARGUMENTS})
  list(REMOVE_ITEM files "" ${ARG_EXCEPT})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} "-DFILES=${files}" -DOUTPUT=${output}
            -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
