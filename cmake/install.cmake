# The target lockstep::lockstep, and what `cmake --install` and a wheel get.

# Outside this tree, a header is <lockstep/FOLDER/NAME>. Links make that so for the examples too.
set(public_folders base kernels search engine results studies)
set(links ${PROJECT_BINARY_DIR}/include/lockstep)
file(MAKE_DIRECTORY ${links})
foreach(folder ${public_folders})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${links}/${folder} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/studies/library.hpp ${links}/lockstep.hpp SYMBOLIC)

add_library(lockstep_library INTERFACE)
add_library(lockstep::lockstep ALIAS lockstep_library)
set_target_properties(lockstep_library PROPERTIES EXPORT_NAME lockstep)
target_link_libraries(lockstep_library INTERFACE lockstep_studies OpenMP::OpenMP_CXX)
target_compile_features(lockstep_library INTERFACE cxx_std_20)
target_include_directories(lockstep_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:include>)

# base/companions.hpp says where the program looks for these.
set(companions)
foreach(name lockstep-root lockstep-mpi)
  if(TARGET ${name})
    list(APPEND companions ${name})
  endif()
endforeach()

if(LOCKSTEP_PYTHON)
  set_target_properties(_core PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS _core ${companions} DESTINATION lockstep COMPONENT python EXCLUDE_FROM_ALL)
endif()

set_target_properties(lockstep PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS lockstep DESTINATION bin)
install(TARGETS ${companions} DESTINATION lib/lockstep)
install(TARGETS lockstep_library lockstep_options lockstep_base lockstep_kernels lockstep_search
  lockstep_engine lockstep_results lockstep_readers lockstep_studies
  EXPORT lockstep DESTINATION lib/lockstep)
install(DIRECTORY ${public_folders} DESTINATION include/lockstep
  FILES_MATCHING PATTERN *.hpp PATTERN *.cuh PATTERN web EXCLUDE PATTERN mpi EXCLUDE)
install(FILES studies/library.hpp DESTINATION include/lockstep RENAME lockstep.hpp)
install(SCRIPT cmake/after_install.cmake)

include(CMakePackageConfigHelpers)
configure_file(cmake/lockstep-config.cmake.in lockstep-config.cmake @ONLY)
write_basic_package_version_file(lockstep-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT lockstep FILE lockstep-targets.cmake NAMESPACE lockstep::
  DESTINATION lib/cmake/lockstep)
install(FILES ${PROJECT_BINARY_DIR}/lockstep-config.cmake
  ${PROJECT_BINARY_DIR}/lockstep-config-version.cmake DESTINATION lib/cmake/lockstep)
