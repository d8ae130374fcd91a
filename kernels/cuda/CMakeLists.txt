# Host code is a target apart from the kernels and cuBLAS, which tests/emulator replaces.
lockstep_find_sources(host "^(absent|runtime/cublas).cpp$")
add_library(lockstep_cuda_host OBJECT ${host})
target_include_directories(lockstep_cuda_host SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(lockstep_cuda_host PRIVATE lockstep_options OpenMP::OpenMP_CXX)

file(GLOB_RECURSE device CONFIGURE_DEPENDS *.cu)
add_library(lockstep_cuda_device OBJECT ${device})
target_link_libraries(lockstep_cuda_device PRIVATE lockstep_options)
# Code for compute capability 9.0 gets Hopper's own instructions, which only the target 90a has.
set(architectures ${CMAKE_CUDA_ARCHITECTURES})
list(TRANSFORM architectures REPLACE "^90-real$" "90a-real")
list(TRANSFORM architectures REPLACE "^90$" "90a-real;90-virtual")
set_target_properties(lockstep_cuda_device PROPERTIES
  UNITY_BUILD OFF CUDA_ARCHITECTURES "${architectures}")

add_library(lockstep_cublas OBJECT runtime/cublas.cpp)
target_link_libraries(lockstep_cublas PRIVATE lockstep_options CUDA::toolkit)
target_compile_definitions(lockstep_cublas PRIVATE
  LOCKSTEP_CUDA_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")

foreach(part cuda_host cuda_device cublas)
  target_sources(lockstep_kernels PRIVATE $<TARGET_OBJECTS:lockstep_${part}>)
endforeach()
target_link_libraries(lockstep_kernels PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
