// This is the only file that nvcc has to compile.
#include <lockstep/kernels/cuda/chains.cuh>

#include "target.hpp"

lockstep::kernels::RunChains schools_on_gpu(const EightSchools& schools,
                                            lockstep::kernels::Device& device) {
  return lockstep::kernels::chains_on_gpu(schools, device);
}
