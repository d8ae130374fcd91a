lockstep_add_library(base "")
target_link_libraries(lockstep_base
  PUBLIC lockstep_options fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen> OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
target_include_directories(lockstep_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS
  "LOCKSTEP_VERSION=\"${PROJECT_VERSION}\";LOCKSTEP_BUILD_OPTIONS=\"${build_options}\"")
