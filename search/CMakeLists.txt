add_library(lockstep_search STATIC
  architecture.cpp budget.cpp config.cpp controller.cpp domain.cpp grid.cpp hill_climb.cpp
  parameter.cpp random.cpp range.cpp sampler.cpp space.cpp)
target_link_libraries(lockstep_search PUBLIC lockstep_base)
