# Enables CUDA as LOCKSTEP_CUDA asks, and sets LOCKSTEP_HAS_CUDA.
set(LOCKSTEP_HAS_CUDA OFF)
if(LOCKSTEP_CUDA)
  find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc PATHS /usr/local/cuda/bin)
  if(CMAKE_CUDA_COMPILER)
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_banner)
    string(REGEX MATCH "release ([0-9.]+)" nvcc_release "${nvcc_banner}")
    set(nvcc_version ${CMAKE_MATCH_1})
    if(nvcc_version VERSION_GREATER_EQUAL 12.1)
      set(LOCKSTEP_HAS_CUDA ON)
    endif()
  endif()
  if(NOT LOCKSTEP_HAS_CUDA AND NOT LOCKSTEP_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "LOCKSTEP_CUDA is on, but no nvcc of CUDA 12.1 or later was found. "
                        "Put it on PATH, or configure with -DLOCKSTEP_CUDA=OFF.")
  endif()
endif()

if(LOCKSTEP_HAS_CUDA)
  # Later GPUs compile the PTX of 9.0 when they first load it, if their driver is as new as nvcc.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
    if(nvcc_version VERSION_GREATER_EQUAL 12.8) # which first knew Blackwell
      list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)
    endif()
  endif()
  enable_language(CUDA)
  # Otherwise another toolkit's libraries in a system folder would be found before nvcc's own.
  list(APPEND CMAKE_LIBRARY_PATH ${CMAKE_CUDA_HOST_IMPLICIT_LINK_DIRECTORIES})
  find_package(CUDAToolkit REQUIRED)
  if(CMAKE_VERSION VERSION_LESS 3.25.2) # which first knew that nvcc has C++20
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
    list(APPEND CMAKE_CUDA_COMPILE_FEATURES cuda_std_20)
  endif()
  set(CMAKE_CUDA_STANDARD 20)
endif()
