add_library(lockstep_engine STATIC
  arena.cpp decorrelation.cpp devices.cpp encoding.cpp ensemble.cpp events.cpp families.cpp
  linear_baseline.cpp metrics.cpp model.cpp network_parameters.cpp number_map.cpp
  packed_numbers.cpp predictions.cpp preprocessing.cpp statistics.cpp supervised.cpp table.cpp
  bnn/chunks.cpp bnn/draw_tables.cpp bnn/engine.cpp bnn/family.cpp bnn/metrics.cpp bnn/model.cpp
  bnn/parameters.cpp bnn/population.cpp bnn/predictive.cpp bnn/starts.cpp bnn/workshop.cpp
  hmc/diagnostics.cpp hmc/legs.cpp hmc/sample.cpp hmc/sampling.cpp hmc/settings.cpp hmc/warmup.cpp
  mlp/effort.cpp mlp/engine.cpp mlp/family.cpp mlp/model.cpp mlp/parameters.cpp
  mlp/population.cpp mlp/recipe.cpp mlp/workshop.cpp)
target_link_libraries(lockstep_engine PUBLIC lockstep_kernels lockstep_search PRIVATE Eigen3::Eigen)
