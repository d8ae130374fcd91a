add_library(lockstep_engine STATIC
  arena.cpp devices.cpp encoding.cpp events.cpp families.cpp metrics.cpp preprocessing.cpp
  supervised.cpp table.cpp
  mlp/effort.cpp mlp/engine.cpp mlp/family.cpp mlp/model.cpp mlp/parameters.cpp
  mlp/population.cpp)
target_link_libraries(lockstep_engine PUBLIC lockstep_kernels lockstep_search)
