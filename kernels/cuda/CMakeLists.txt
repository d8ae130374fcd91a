# The host's side and the kernels are apart, so that tests/emulator can swap the kernels.
add_library(lockstep_cuda_host OBJECT cuda.cpp mlp_kernels.cpp)
target_include_directories(lockstep_cuda_host SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(lockstep_cuda_host PRIVATE lockstep_options)

add_library(lockstep_cuda_device OBJECT mlp_dense.cu mlp_tiles.cu)
target_link_libraries(lockstep_cuda_device PRIVATE lockstep_options)

target_sources(lockstep_kernels PRIVATE
  $<TARGET_OBJECTS:lockstep_cuda_host> $<TARGET_OBJECTS:lockstep_cuda_device>)
target_link_libraries(lockstep_kernels PRIVATE CUDA::cudart_static)
