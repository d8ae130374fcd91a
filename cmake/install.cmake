# The target lockstep::lockstep, and what `cmake --install` and a wheel get.

# The documented headers are in include/lockstep. They are copied to the build folder with all that
# they include, and the examples and `cmake --install` take them from there. The copies name each
# other as <lockstep/PATH>, since a user's project may have a base/ of its own.
set(public ${PROJECT_BINARY_DIR}/include/lockstep)
file(GLOB_RECURSE pending CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} include/*)
set(headers)
while(pending)
  list(POP_FRONT pending header)
  if(NOT header IN_LIST headers)
    list(APPEND headers ${header})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
    file(READ ${header} text)
    string(REGEX MATCHALL "#include \"[^\"]+" included "${text}")
    list(TRANSFORM included REPLACE "#include \"" "")
    list(FILTER included EXCLUDE REGEX "^lockstep/")
    list(APPEND pending ${included})
    string(REGEX REPLACE "#include \"(lockstep/)?([^\"]+)\"" "#include <lockstep/\\2>" text "${text}")
    string(REPLACE include/lockstep/ "" copy ${header})
    file(CONFIGURE OUTPUT ${public}/${copy} CONTENT "@text@" @ONLY)
  endif()
endwhile()

add_library(lockstep_library INTERFACE)
add_library(lockstep::lockstep ALIAS lockstep_library)
set_target_properties(lockstep_library PROPERTIES EXPORT_NAME lockstep)
target_link_libraries(lockstep_library INTERFACE
  $<LINK_ONLY:lockstep_studies> fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)
target_compile_features(lockstep_library INTERFACE cxx_std_20)
target_include_directories(lockstep_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include> $<INSTALL_INTERFACE:include>)

# base/system/companion_files.hpp says where the program looks for these.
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
  lockstep_engine lockstep_results lockstep_io lockstep_studies
  EXPORT lockstep DESTINATION lib/lockstep)
install(DIRECTORY ${public} DESTINATION include)
install(SCRIPT cmake/after_install.cmake)

include(CMakePackageConfigHelpers)
configure_file(cmake/lockstep-config.cmake.in lockstep-config.cmake @ONLY)
write_basic_package_version_file(lockstep-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT lockstep FILE lockstep-targets.cmake NAMESPACE lockstep::
  DESTINATION lib/cmake/lockstep)
install(FILES ${PROJECT_BINARY_DIR}/lockstep-config.cmake
  ${PROJECT_BINARY_DIR}/lockstep-config-version.cmake DESTINATION lib/cmake/lockstep)
