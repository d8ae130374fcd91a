# The host's side is apart from the kernels and the libraries, which tests/emulator replaces.
add_library(lockstep_cuda_host OBJECT
  block_trainer.cpp bnn_kernels.cpp cuda.cpp densities.cpp event_streamer.cpp
  large_network.cpp large_trainer.cpp mlp_kernels.cpp mlp_schedule.cpp multiplier.cpp tile_plan.cpp)
target_include_directories(lockstep_cuda_host SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(lockstep_cuda_host PRIVATE lockstep_options OpenMP::OpenMP_CXX)

add_library(lockstep_cuda_device OBJECT
  bnn.cu fit.cu mixture.cu mlp_chained.cu mlp_dense.cu mlp_large.cu mlp_layered.cu mlp_online.cu
  mlp_records.cu quantiles.cu)
target_link_libraries(lockstep_cuda_device PRIVATE lockstep_options)
# Code for compute capability 9.0 gets Hopper's own instructions, which only the target 90a has.
set(architectures ${CMAKE_CUDA_ARCHITECTURES})
list(TRANSFORM architectures REPLACE "^90-real$" "90a-real")
list(TRANSFORM architectures REPLACE "^90$" "90a-real;90-virtual")
set_target_properties(lockstep_cuda_device PROPERTIES
  UNITY_BUILD OFF CUDA_ARCHITECTURES "${architectures}")

add_library(lockstep_cublas OBJECT cublas.cpp)
target_link_libraries(lockstep_cublas PRIVATE lockstep_options CUDA::toolkit)
target_compile_definitions(lockstep_cublas PRIVATE
  LOCKSTEP_CUDA_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")

foreach(part cuda_host cuda_device cublas)
  target_sources(lockstep_kernels PRIVATE $<TARGET_OBJECTS:lockstep_${part}>)
endforeach()
target_link_libraries(lockstep_kernels PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
