cmake_minimum_required(VERSION 3.22)
project(lockstep VERSION 0.2.0 LANGUAGES CXX)

set(LOCKSTEP_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO (if nvcc is found)")
set(LOCKSTEP_ROOT AUTO CACHE STRING "Read ROOT files: ON, OFF, or AUTO (if root-config is found)")
set(LOCKSTEP_MPI AUTO CACHE STRING "Run on several ranks: ON, OFF, or AUTO (if MPI is found)")
option(LOCKSTEP_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LOCKSTEP_PYTHON "Build the module of the Python package, with pybind11" OFF)
option(LOCKSTEP_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(LOCKSTEP_WHOLE_LIBRARIES "Compile each library as one unit, for a build that is made once" OFF)
option(LOCKSTEP_FUZZ "Build the fuzz targets, with Clang's libFuzzer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}") # kernels ask for -O3
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON) # for the Python module, and for users' shared libraries
set(CMAKE_CXX_VISIBILITY_PRESET hidden) # which keeps such code as fast as a program's
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/cuda.cmake)
include(cmake/dependencies.cmake)
include(cmake/mpi.cmake)
include(cmake/options.cmake)
include(cmake/report.cmake)
include(cmake/root.cmake)
include(cmake/sources.cmake)
include(cmake/summary.cmake)

foreach(folder base io kernels search engine results studies tools)
  add_subdirectory(${folder})
endforeach()
include(cmake/install.cmake)

if(LOCKSTEP_TESTS)
  add_subdirectory(examples/eight_schools)
  add_subdirectory(examples/in_memory)
endif()

if(LOCKSTEP_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

if(LOCKSTEP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
