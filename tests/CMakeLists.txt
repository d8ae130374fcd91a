find_package(GTest REQUIRED)
include(GoogleTest)

# Optimising the tests would take longer than running them.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

# What runs on each back end, and so also on the emulated GPU.
add_library(lockstep_engine_tests OBJECT
  support/against_reference.cpp support/backends.cpp support/chains.cpp support/fits.cpp
  support/reference_bnn.cpp support/reference_metrics.cpp support/reference_mixture.cpp
  support/reference_mlp.cpp support/samples.cpp
  engine/bnn_kernels_test.cpp engine/gpu_paths_test.cpp engine/mlp_reference_test.cpp
  engine/neuron_input_test.cpp engine/population_test.cpp engine/scoring_test.cpp
  engine/streaming_test.cpp
  engine/descent_test.cpp engine/fit_test.cpp engine/mixture_test.cpp engine/pdf_test.cpp
  engine/quantiles_test.cpp)
target_link_libraries(lockstep_engine_tests PUBLIC lockstep_engine GTest::gmock GTest::gtest_main)

# Unoptimised or sanitized, the references would take most of the tests' time.
set_source_files_properties(support/reference_bnn.cpp support/reference_mlp.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-sanitize=all")

add_executable(lockstep_tests
  support/file_makers.cpp support/process.cpp support/reading.cpp support/workspace.cpp
  base/text_test.cpp
  kernels/cpu_test.cpp kernels/metrics_test.cpp kernels/random_test.cpp
  search/bracket_test.cpp search/controller_test.cpp search/space_test.cpp
  engine/bnn_population_test.cpp engine/cpu_paths_test.cpp engine/hmc_test.cpp
  engine/posteriors_test.cpp engine/preprocessing_test.cpp engine/stopping_test.cpp
  results/importance_test.cpp results/store_test.cpp
  exports/refusals_test.cpp
  readers/csv_test.cpp readers/expression_test.cpp readers/formats_test.cpp readers/limits_test.cpp
  readers/root_test.cpp readers/round_trip_test.cpp
  studies/samples_test.cpp studies/events_test.cpp studies/predict_test.cpp studies/runner_test.cpp
  studies/background_test.cpp studies/device_memory_test.cpp studies/forecast_test.cpp
  studies/final_test.cpp studies/fits_test.cpp studies/folds_test.cpp studies/mixtures_test.cpp
  studies/pruning_test.cpp
  studies/sampling_test.cpp studies/study_file_test.cpp studies/tables_test.cpp
  tools/bench_test.cpp tools/command_line_test.cpp tools/progress_test.cpp tools/tune_test.cpp
  engine/stored_model_test.cpp studies/typing_test.cpp tools/faults_test.cpp tools/limits_test.cpp
  tools/stopped_runs_test.cpp tools/text_output_test.cpp
  studies/appraisal_test.cpp studies/retrain_test.cpp tools/queries_test.cpp
  studies/library_test.cpp studies/ranks_test.cpp tools/mpi_test.cpp
  engine/column_replacer_test.cpp results/file_system_test.cpp results/score_figures_test.cpp
  studies/budgets_test.cpp studies/defaults_test.cpp studies/interval_test.cpp
  studies/weighted_fits_test.cpp tools/outputs_test.cpp tools/released_test.cpp
  tools/results_test.cpp)
target_link_libraries(lockstep_tests PRIVATE lockstep_engine_tests lockstep_tools
  Iconv::Iconv ZLIB::ZLIB)
add_dependencies(lockstep_tests lockstep eight_schools in_memory) # end-to-end tests run them
gtest_discover_tests(lockstep_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}) # from where ../shared is found

if(LOCKSTEP_HAS_ROOT)
  lockstep_root_program(make_root_file readers/make_root_file.cpp)
  add_dependencies(lockstep_tests make_root_file)
  if(EXISTS ${root_libdir}/libTMVA.so) # for exports/consumers_test.py
    lockstep_root_program(read_with_tmva exports/read_with_tmva.cpp)
    target_link_libraries(read_with_tmva PRIVATE TMVA)
  endif()
endif()

if(LOCKSTEP_HAS_CUDA)
  target_sources(lockstep_tests PRIVATE engine/hmc_targets.cu kernels/schedule_test.cpp)
  target_link_libraries(lockstep_tests PRIVATE CUDA::toolkit)
  add_subdirectory(emulator)
endif()

add_test(NAME Docs.ReferencePageIsCurrent
  COMMAND sh -c "\"$0\" reference | diff \"$1\" -"
          $<TARGET_FILE:lockstep> ${PROJECT_SOURCE_DIR}/docs/reference.md)
add_test(NAME Layout.IncludesFollowTheLayers COMMAND ${PROJECT_SOURCE_DIR}/tools/check-includes)
if(NOT LOCKSTEP_SANITIZE)
  add_test(NAME Layout.NoNameIsDefinedTwice
    COMMAND ${PROJECT_SOURCE_DIR}/tools/check-names ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER}
            "-I$<JOIN:$<TARGET_PROPERTY:lockstep_tests,INCLUDE_DIRECTORIES>,;-I>" COMMAND_EXPAND_LISTS)
endif()
find_package(Python3 3.10 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME Comparison.RatiosAndCliffs
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_SOURCE_DIR}/tools
            ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/tools/comparison_test.py)
endif()
foreach(name avx2 avx512)
  if(TARGET lockstep_${name} AND NOT LOCKSTEP_SANITIZE)
    add_test(NAME Layout.SymbolsStayInTheirNamespace/${name}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kernels/check-symbols ${name}
              $<TARGET_OBJECTS:lockstep_${name}> COMMAND_EXPAND_LISTS)
  endif()
endforeach()
