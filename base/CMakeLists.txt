add_library(lockstep_base STATIC
  byte_size.cpp companions.cpp figures.cpp hash.cpp json.cpp memory.cpp node.cpp parallel.cpp
  text.cpp version.cpp write_error.cpp)
target_link_libraries(lockstep_base
  PUBLIC lockstep_options fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
target_include_directories(lockstep_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS
  "LOCKSTEP_VERSION=\"${PROJECT_VERSION}\";LOCKSTEP_BUILD_OPTIONS=\"${build_options}\"")
