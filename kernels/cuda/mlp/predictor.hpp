// This file runs trained networks on a GPU, in float32. It includes no CUDA header.
#pragma once

#include <vector>

#include "kernels/common/device.hpp"
#include "kernels/common/encoding/rules.hpp"
#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels::cuda {

// Its pointers are into the host's memory. Its neurons take plain sums.
struct HostNetwork {
  MlpShape shape;
  const float* weights;
  size_t input_set;  // Networks with the same number read the same rows. They count from 0.
};

// One thread at a time may use it, and the device.
class MlpPredictor {
 public:
  virtual ~MlpPredictor() = default;

  virtual size_t max_rows() const = 0;
  // Each has room for so many rows in the GPU's memory.
  virtual std::span<const InputSet> input_sets() const = 0;
  // Returns [network][row][output], for the first rows of those.
  virtual std::vector<float> outputs(size_t rows) = 0;
};

// The networks have equally many outputs. Returns null if the GPU has too little free memory.
std::unique_ptr<MlpPredictor> make_mlp_predictor(Device& device,
                                                 std::span<const HostNetwork> networks);

}  // namespace lockstep::kernels::cuda
