# This program runs the engine's tests on an emulated GPU, with the kernels compiled for the host.
# The symbols that it defines hide those of the real kernels and of the CUDA runtime.
find_package(Boost CONFIG COMPONENTS context)
if(NOT Boost_FOUND)
  message(STATUS "lockstep: no Boost.Context, so no tests on the emulated GPU")
  return()
endif()
set(LOCKSTEP_EMULATED_ARCH 900 CACHE STRING "The emulated GPU's __CUDA_ARCH__: 800 or 900")

get_target_property(kernels lockstep_cuda_device SOURCES)
set(options -x c++ -O1 -fno-strict-aliasing -Wno-unknown-pragmas -Wno-sign-compare
            -include ${CMAKE_CURRENT_SOURCE_DIR}/language.hpp)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "${options}"
                            COMPILE_DEFINITIONS __CUDA_ARCH__=${LOCKSTEP_EMULATED_ARCH})

add_executable(lockstep_emulated_tests block.cpp cublas.cpp matrices.cpp runtime.cpp ${kernels})
set_source_files_properties(block.cpp cublas.cpp matrices.cpp runtime.cpp PROPERTIES
  COMPILE_OPTIONS -O2)
target_include_directories(lockstep_emulated_tests BEFORE PRIVATE .)
target_compile_definitions(lockstep_emulated_tests PRIVATE
  LOCKSTEP_EMULATED_ARCH=${LOCKSTEP_EMULATED_ARCH})
target_link_libraries(lockstep_emulated_tests PRIVATE
  lockstep_engine_tests lockstep_cuda_host Boost::context)
gtest_discover_tests(lockstep_emulated_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  TEST_PREFIX Emulated. TEST_FILTER */cuda_* PROPERTIES ENVIRONMENT LOCKSTEP_REQUIRE_GPU=1)
