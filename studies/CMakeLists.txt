lockstep_add_library(studies "/mpi/")
target_link_libraries(lockstep_studies
  PUBLIC lockstep_results lockstep_io PRIVATE ${yaml_cpp})
target_include_directories(lockstep_studies SYSTEM PRIVATE ${BOOST_INCLUDE_DIR} ${YAML_CPP_INCLUDE_DIR})

if(LOCKSTEP_HAS_MPI)
  add_library(lockstep-mpi MODULE distributed/mpi/transport.cpp)
  target_link_libraries(lockstep-mpi PRIVATE lockstep_options MPI::MPI_CXX)
  set_target_properties(lockstep-mpi PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
  add_dependencies(lockstep_studies lockstep-mpi)
endif()
