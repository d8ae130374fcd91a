lockstep_add_library(engine "")
target_link_libraries(lockstep_engine PUBLIC lockstep_kernels lockstep_search
  PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
target_include_directories(lockstep_engine SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})

# Unoptimised, these would take minutes over their tests of many values.
set_source_files_properties(preprocessing/quantile_sketch.cpp calibration/conditional_quantiles.cpp
  evaluation/scorer.cpp hmc/diagnostics.cpp PROPERTIES COMPILE_OPTIONS -O2)
