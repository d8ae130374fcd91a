// All that nvcc has to compile.
#include "examples/eight_schools/target.hpp"
#include "kernels/cuda/chains.cuh"

lockstep::kernels::RunChains schools_on_gpu(const EightSchools& schools,
                                            lockstep::kernels::Device& device) {
  return lockstep::kernels::chains_on_gpu(schools, device);
}
