add_library(lockstep_search STATIC
  architecture.cpp bracket.cpp budget.cpp config.cpp controller.cpp domain.cpp grid.cpp
  hill_climb.cpp outcome.cpp parameter.cpp parzen.cpp random.cpp range.cpp sampler.cpp sobol.cpp
  space.cpp tpe.cpp)
target_link_libraries(lockstep_search PUBLIC lockstep_base)
target_include_directories(lockstep_search SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
