find_package(GTest REQUIRED)
include(GoogleTest)

# Optimising the tests would take longer than running them.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

# These tests run on each back end, and so also on the emulated GPU.
file(GLOB on_each_backend RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
  support/reference/*.cpp engine/families/gmm/*.cpp engine/families/likelihood/*.cpp)
list(APPEND on_each_backend
  support/backends.cpp support/chains.cpp support/fits.cpp support/samples.cpp
  engine/families/bnn/kernels_test.cpp engine/preprocessing/quantiles_test.cpp
  kernels/ensemble_test.cpp)
foreach(name embedding gpu_paths layerwise lbfgs neuron_input population reference scoring streaming)
  list(APPEND on_each_backend engine/families/mlp/${name}_test.cpp)
endforeach()
add_library(lockstep_engine_tests OBJECT ${on_each_backend})
target_link_libraries(lockstep_engine_tests PUBLIC lockstep_engine GTest::gmock GTest::gtest_main)

# Unoptimised or sanitized, the references would take most of the tests' time.
set_source_files_properties(support/reference/bnn.cpp support/reference/mlp.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-sanitize=all")

lockstep_find_sources(sources "^(emulator|fuzz)/|make_root_file|read_with_tmva|launch_plan_test")
list(REMOVE_ITEM sources ${on_each_backend})
add_executable(lockstep_tests ${sources})
set_target_properties(lockstep_tests PROPERTIES UNITY_BUILD_MODE GROUP)
target_link_libraries(lockstep_tests PRIVATE lockstep_engine_tests lockstep_tools
  Iconv::Iconv ZLIB::ZLIB)
add_dependencies(lockstep_tests lockstep eight_schools in_memory) # end-to-end tests run them
gtest_discover_tests(lockstep_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}) # from where ../shared is found

if(LOCKSTEP_HAS_ROOT)
  lockstep_root_program(make_root_file io/make_root_file.cpp)
  add_dependencies(lockstep_tests make_root_file)
  if(EXISTS ${root_libdir}/libTMVA.so) # for results/exports/networks_test.py
    lockstep_root_program(read_with_tmva results/exports/read_with_tmva.cpp)
    target_link_libraries(read_with_tmva PRIVATE TMVA)
  endif()
endif()

if(LOCKSTEP_HAS_CUDA)
  target_sources(lockstep_tests PRIVATE engine/hmc/targets.cu kernels/launch_plan_test.cpp)
  target_link_libraries(lockstep_tests PRIVATE CUDA::toolkit)
  add_subdirectory(emulator)
endif()

add_test(NAME Docs.ReferencePageIsCurrent
  COMMAND sh -c "\"$0\" reference | diff \"$1\" -"
          $<TARGET_FILE:lockstep> ${PROJECT_SOURCE_DIR}/docs/reference/keys.md)
add_test(NAME Layout.IncludesFollowTheLayers COMMAND ${PROJECT_SOURCE_DIR}/tests/layout/check-includes)
if(NOT LOCKSTEP_SANITIZE)
  add_test(NAME Layout.NoNameIsDefinedTwice
    COMMAND ${PROJECT_SOURCE_DIR}/tests/layout/check-names ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER}
            "-I$<JOIN:$<TARGET_PROPERTY:lockstep_tests,INCLUDE_DIRECTORIES>,;-I>" COMMAND_EXPAND_LISTS)
endif()
find_package(Python3 3.10 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME Docs.LinksLeadSomewhere
    COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/layout/links_test.py)
  add_test(NAME Comparison.RatiosAndCliffs
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tools
            ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/tools/comparison_test.py)
endif()
foreach(name avx2 avx512)
  if(TARGET lockstep_${name} AND NOT LOCKSTEP_SANITIZE)
    add_test(NAME Layout.SymbolsStayInTheirNamespace/${name}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layout/check-symbols ${name}
              $<TARGET_OBJECTS:lockstep_${name}> COMMAND_EXPAND_LISTS)
  endif()
endforeach()
