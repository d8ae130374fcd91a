lockstep_add_library(engine "")
target_link_libraries(lockstep_engine PUBLIC lockstep_kernels lockstep_search
  PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
target_include_directories(lockstep_engine SYSTEM PRIVATE ${BOOST_INCLUDE_DIR})
