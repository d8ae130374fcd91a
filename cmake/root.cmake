# ROOT is optional, and only lockstep-root and its test's file maker link it. Its own CMake package
# would bring its compiler flags and its copies of other libraries, so this asks root-config.
set(LOCKSTEP_HAS_ROOT OFF)
if(NOT LOCKSTEP_ROOT STREQUAL "OFF")
  find_program(ROOT_CONFIG root-config
    HINTS ${PROJECT_SOURCE_DIR}/build/root ENV ROOTSYS ENV CONDA_PREFIX PATH_SUFFIXES bin)
  if(ROOT_CONFIG)
    foreach(part version incdir libdir cflags)
      execute_process(COMMAND ${ROOT_CONFIG} --${part} OUTPUT_VARIABLE root_${part}
        OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    endforeach()
    string(REPLACE / . root_version ${root_version})
  endif()
  if(ROOT_CONFIG AND root_version VERSION_GREATER_EQUAL 6.36)
    set(LOCKSTEP_HAS_ROOT ON)
  elseif(LOCKSTEP_ROOT STREQUAL "AUTO")
    message(STATUS "No ROOT 6.36 or later was found, so ROOT files will be refused")
  else()
    message(FATAL_ERROR "LOCKSTEP_ROOT needs the root-config of ROOT 6.36 or later on the path, "
      "or as -DROOT_CONFIG=FILE")
  endif()
endif()

# A program that links ROOT. It is never sanitized, since ROOT is not.
function(lockstep_root_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(${name} SYSTEM PRIVATE ${root_incdir})
  # ROOT's headers warn of any C++ standard but their own.
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wno-missing-field-initializers -Wno-cpp)
  if(root_cflags MATCHES "-std=c\\+\\+(23|2b)")
    set_target_properties(${name} PROPERTIES CXX_STANDARD 23)
  endif()
  target_link_directories(${name} PRIVATE ${root_libdir})
  target_link_libraries(${name} PRIVATE Core RIO Tree TreePlayer ROOTNTuple Threads::Threads)
  set_target_properties(${name} PROPERTIES INSTALL_RPATH ${root_libdir})
endfunction()
