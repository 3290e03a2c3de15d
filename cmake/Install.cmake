# What `cmake --install` puts in place, and CPack's .deb and tarball of the same.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Rackcast)
install(TARGETS rackcast_library EXPORT RackcastTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY library/include/ TYPE INCLUDE)
install(EXPORT RackcastTargets NAMESPACE Rackcast:: DESTINATION ${package_folder})
write_basic_package_version_file(RackcastConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/RackcastConfig.cmake ${PROJECT_BINARY_DIR}/RackcastConfigVersion.cmake DESTINATION ${package_folder})

set(data_folder ${CMAKE_INSTALL_DATADIR}/rackcast)
set(manual_folder ${CMAKE_INSTALL_DATADIR}/doc/rackcast)
install(DIRECTORY scenarios/examples DESTINATION ${data_folder})
install(DIRECTORY library/example/ DESTINATION ${data_folder}/library-example)
# As source, because it is built against the CUDA of the cluster that it measures.
install(DIRECTORY calibrate/kit DESTINATION ${data_folder} USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs DESTINATION ${manual_folder})
install(FILES README.md DESTINATION ${manual_folder} OPTIONAL)

# rackcast_install_output(FOLDER NAME ARGUMENT...): installs what the program prints for those arguments.
function(rackcast_install_output folder name)
  set(output ${PROJECT_BINARY_DIR}/printed/${name})
  add_custom_command(OUTPUT ${output} COMMAND rackcast ${ARGN} > ${output} DEPENDS rackcast VERBATIM)
  target_sources(rackcast_printed PRIVATE ${output})
  install(FILES ${output} DESTINATION ${folder})
endfunction()

if(TARGET rackcast)
  install(TARGETS rackcast)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/printed)
  add_custom_target(rackcast_printed ALL)
  rackcast_install_output(${CMAKE_INSTALL_DATADIR}/bash-completion/completions rackcast completion bash)
  rackcast_install_output(${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions _rackcast completion zsh)
  rackcast_install_output(${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d rackcast.fish completion fish)
  rackcast_install_output(${data_folder} rackcast.schema.json schema)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_PACKAGE_NAME rackcast)
  set(CPACK_PACKAGE_CONTACT "The Rackcast project")
  set(CPACK_PACKAGE_VENDOR "The Rackcast project")
  string(CONCAT CPACK_PACKAGE_DESCRIPTION
    "Rackcast simulates training, serving and data pipelines on a cluster's link\n"
    "graph, and prices the same graph. It holds the program and a static C++\n"
    "library; linking that needs the suggested packages.")
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_VERBATIM_VARIABLES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfmt-dev, libtbb-dev, zlib1g-dev, libyaml-cpp-dev, libtomlplusplus-dev, libpugixml-dev")
  include(CPack)
endif()
