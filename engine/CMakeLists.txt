add_library(lockstep_engine STATIC
  arena.cpp decorrelation.cpp matrix.cpp devices.cpp encoding.cpp ensemble.cpp events.cpp families.cpp
  family.cpp linear_baseline.cpp metrics.cpp model.cpp network_parameters.cpp number_map.cpp numbers.cpp
  packed_numbers.cpp predictions.cpp preprocessing.cpp quantile_sketch.cpp quantile_table.cpp
  column_replacer.cpp histogram.cpp plot.cpp scorer.cpp
  statistics.cpp stored_model.cpp supervised.cpp table.cpp
  bnn/chunks.cpp bnn/draw_tables.cpp bnn/engine.cpp bnn/family.cpp bnn/metrics.cpp bnn/model.cpp
  bnn/parameters.cpp bnn/population.cpp bnn/predictive.cpp bnn/starts.cpp bnn/workshop.cpp
  bnn/plots.cpp gmm/plots.cpp hmc/plots.cpp likelihood/plots.cpp
  gmm/engine.cpp gmm/family.cpp gmm/mixture.cpp gmm/model.cpp gmm/population.cpp gmm/starts.cpp
  gmm/strays.cpp gmm/workshop.cpp
  hmc/diagnostics.cpp hmc/draw_tables.cpp hmc/group.cpp hmc/keys.cpp hmc/legs.cpp hmc/metrics.cpp
  hmc/sample.cpp hmc/sampling.cpp hmc/settings.cpp hmc/warmup.cpp
  likelihood/analysis.cpp likelihood/cautions.cpp likelihood/chains.cpp likelihood/description.cpp
  likelihood/engine.cpp likelihood/family.cpp likelihood/fits.cpp likelihood/fitter.cpp likelihood/hesse.cpp
  likelihood/host_density.cpp likelihood/listings.cpp likelihood/minima.cpp likelihood/model.cpp
  likelihood/pdf_tree.cpp likelihood/profiles.cpp likelihood/requests.cpp likelihood/resampled_events.cpp likelihood/toys.cpp
  likelihood/split_events.cpp
  mlp/effort.cpp mlp/engine.cpp mlp/family.cpp mlp/model.cpp mlp/parameters.cpp
  mlp/population.cpp mlp/recipe.cpp mlp/workshop.cpp)
target_link_libraries(lockstep_engine PUBLIC lockstep_kernels lockstep_search
  PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
target_include_directories(lockstep_engine SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
