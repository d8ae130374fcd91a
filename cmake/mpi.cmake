# MPI is optional, and only the plug-in lockstep-mpi.so links it. Sets LOCKSTEP_HAS_MPI.
set(LOCKSTEP_HAS_MPI OFF)
if(LOCKSTEP_MPI)
  set(MPI_CXX_SKIP_MPICXX ON) # the C functions are enough
  find_package(MPI 3 QUIET COMPONENTS CXX)
  if(MPI_FOUND)
    set(LOCKSTEP_HAS_MPI ON)
  elseif(LOCKSTEP_MPI STREQUAL "AUTO")
    message(STATUS "No MPI was found, so a study will run in one process")
  else()
    message(FATAL_ERROR "LOCKSTEP_MPI needs the mpicxx of an MPI on the path. On Debian, install "
      "libopenmpi-dev.")
  endif()
endif()
