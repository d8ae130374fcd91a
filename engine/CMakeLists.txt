add_library(lockstep_engine STATIC
  arena.cpp decorrelation.cpp devices.cpp encoding.cpp ensemble.cpp events.cpp families.cpp
  linear_baseline.cpp metrics.cpp number_map.cpp packed_numbers.cpp predictions.cpp
  preprocessing.cpp supervised.cpp table.cpp
  mlp/effort.cpp mlp/engine.cpp mlp/family.cpp mlp/model.cpp mlp/parameters.cpp
  mlp/population.cpp mlp/recipe.cpp mlp/workshop.cpp)
target_link_libraries(lockstep_engine PUBLIC lockstep_kernels lockstep_search PRIVATE Eigen3::Eigen)
