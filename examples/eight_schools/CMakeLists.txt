cmake_minimum_required(VERSION 3.22)
project(eight_schools LANGUAGES CXX)

if(NOT TARGET lockstep::lockstep) # The target exists in lockstep's own build.
  find_package(lockstep 0.1 REQUIRED)
endif()

add_executable(eight_schools main.cpp)
target_link_libraries(eight_schools PRIVATE lockstep::lockstep)

if(LOCKSTEP_HAS_CUDA)
  enable_language(CUDA)
  set_target_properties(eight_schools PROPERTIES CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
  target_sources(eight_schools PRIVATE gpu.cu)
  target_compile_options(eight_schools PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
else()
  target_sources(eight_schools PRIVATE no_gpu.cpp)
endif()
