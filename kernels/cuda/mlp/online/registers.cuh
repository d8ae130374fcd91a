// Layers in registers, trained an event at a time by plain SGD. A lane holds hidden units lane,
// lane + lanes, ..., with their incoming weights and, before a lone output, their outgoing ones.
// Lanes without a unit keep weights of 0.
#pragma once

#include "kernels/cuda/mlp/online/event_loader.cuh"

namespace lockstep::kernels {

template <OnlineClass kClass>
__device__ __forceinline__ int own_unit(int slot) {
  return lane_index() % kClass.lanes + slot * kClass.lanes;
}

template <OnlineClass kClass>
class RegisterLayer {
 public:
  using Units = float[kClass.units];

  __device__ __forceinline__ void import(const MlpJob& job) {
    *this = {};
    for_each_parameter(job.shape.layers[0], [&](float& weight, int index, int /*slot*/, int /*i*/) {
      weight = job.weights[index];
    });
  }

  // `inputs` are those of the last event.
  __device__ __forceinline__ void export_to(const MlpJob& job, const float* inputs) {
    for_each_parameter(job.shape.layers[0], [&](float& weight, int index, int slot, int i) {
      job.weights[index] = weight;
      job.first_moments[index] = deltas_[slot] * (i < 0 ? 1 : inputs[i]);
    });
  }

  __device__ __forceinline__ void sum(const float* inputs, Units& z) {
    // Enough separate sums to fill the wait for each.
    constexpr int kSums = kClass.inputs <= 8 ? 2 : 4 / kClass.units;
#pragma unroll
    for (int i = 0; i < kClass.inputs; i += 4) {
      const float4 x = reinterpret_cast<const float4*>(inputs)[i / 4];
      inputs_[i] = x.x, inputs_[i + 1] = x.y, inputs_[i + 2] = x.z, inputs_[i + 3] = x.w;
    }
#pragma unroll
    for (int slot = 0; slot < kClass.units; ++slot) {
      float sums[kSums] = {biases_[slot]};
#pragma unroll
      for (int i = 0; i < kClass.inputs; ++i) sums[i % kSums] += weights_[slot][i] * inputs_[i];
      z[slot] = sums[0] + sums[1];
      if constexpr (kSums == 4) z[slot] += sums[2] + sums[3];
    }
  }

  // Follows sum.
  __device__ __forceinline__ void learn(const Units& deltas, const Step& step) {
    if (step.keep != 1) {
#pragma unroll
      for (int i = 0; i < kClass.units * kClass.inputs; ++i) {
        weights_[i / kClass.inputs][i % kClass.inputs] *= step.keep;
      }
    }
#pragma unroll
    for (int slot = 0; slot < kClass.units; ++slot) {
      deltas_[slot] = deltas[slot];
      const float stride = step.size * deltas[slot];
      biases_[slot] -= stride;
#pragma unroll
      for (int i = 0; i < kClass.inputs; ++i) weights_[slot][i] -= stride * inputs_[i];
    }
  }

 private:
  // Calls visit(parameter, index in the job's arrays, slot, input), with the input -1 for a bias.
  template <class Visit>
  __device__ __forceinline__ void for_each_parameter(const Layer layer, Visit visit) {
#pragma unroll
    for (int slot = 0; slot < kClass.units; ++slot) {
      const int unit = own_unit<kClass>(slot);
      if (unit >= layer.outputs) continue;
      visit(biases_[slot], layer.biases() + unit, slot, -1);
#pragma unroll
      for (int i = 0; i < kClass.inputs; ++i) {
        if (i < layer.inputs) visit(weights_[slot][i], i * layer.stride() + unit, slot, i);
      }
    }
  }

  float weights_[kClass.units][kClass.inputs];
  Units biases_;
  float inputs_[kClass.inputs];  // this and the next: of the last event
  Units deltas_;
};

template <OnlineClass kClass>
class LoneOutput {
 public:
  using Units = float[kClass.units];

  __device__ __forceinline__ void import(const MlpJob& job) {
    *this = {};
    for_each_parameter(job.shape.layers[1],
                       [&](float& weight, float& present, float /*input*/, int index) {
                         weight = job.weights[index];
                         present = 1;
                       });
  }

  __device__ __forceinline__ void export_to(const MlpJob& job) {
    for_each_parameter(job.shape.layers[1],
                       [&](float& weight, float& /*present*/, float input, int index) {
                         job.weights[index] = weight;
                         job.first_moments[index] = delta_ * input;
                       });
  }

  // The same in all of the network's lanes.
  __device__ __forceinline__ float sum(const Units& values) {
    float z = bias_;
#pragma unroll
    for (int slot = 0; slot < kClass.units; ++slot) {
      inputs_[slot] = values[slot];
      z += weights_[slot] * values[slot];
    }
    // Three exchanges at once take little longer than one.
    const auto from = [&](int bits) { return __shfl_xor_sync(kWholeWarp, z, bits); };
    z = (z + from(1)) + (from(2) + from(3));
    z = (z + from(4)) + (from(8) + from(12));
    return kClass.lanes > 16 ? z + from(16) : z;
  }

  // Follows sum, and turns the hidden units' slopes into their deltas.
  __device__ __forceinline__ void learn(float delta, const Step& step, Units& slopes) {
    delta_ = delta;
    const float stride = step.size * delta;
    bias_ -= stride * has_bias_;
#pragma unroll
    for (int slot = 0; slot < kClass.units; ++slot) {
      slopes[slot] = slopes[slot] * weights_[slot] * delta;
      weights_[slot] = step.keep * weights_[slot] - stride * (has_unit_[slot] * inputs_[slot]);
    }
  }

 private:
  // Calls visit(parameter, its mark of presence, its last input, index in the job's arrays).
  template <class Visit>
  __device__ __forceinline__ void for_each_parameter(const Layer layer, Visit visit) {
    if (own_unit<kClass>(0) == 0) visit(bias_, has_bias_, 1.0F, layer.biases());
#pragma unroll
    for (int slot = 0; slot < kClass.units; ++slot) {
      const int unit = own_unit<kClass>(slot);
      if (unit < layer.inputs) {
        visit(weights_[slot], has_unit_[slot], inputs_[slot], layer.offset + unit * layer.stride());
      }
    }
  }

  Units weights_, has_unit_;
  float bias_, has_bias_;
  Units inputs_;  // this and the next: of the last event
  float delta_;
};

}  // namespace lockstep::kernels
