// This file replaces gpu.cu in a build without CUDA, where no device is a GPU.
#include "target.hpp"

lockstep::kernels::RunChains schools_on_gpu(const EightSchools& /*schools*/,
                                            lockstep::kernels::Device& /*device*/) {
  throw std::logic_error("this build has no CUDA");
}
