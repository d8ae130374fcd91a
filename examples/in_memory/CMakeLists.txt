cmake_minimum_required(VERSION 3.22)
project(in_memory LANGUAGES CXX)

if(NOT TARGET lockstep::lockstep) # The target exists in lockstep's own build.
  find_package(lockstep 0.1 REQUIRED)
endif()

add_executable(in_memory main.cpp)
target_link_libraries(in_memory PRIVATE lockstep::lockstep)
