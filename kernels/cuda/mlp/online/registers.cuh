// This file trains layers in registers by plain SGD, an event at a time. A lane holds hidden units
// lane, lane + lanes, and so on, with their incoming weights and, before a single output, their
// outgoing ones. Lanes without a unit keep weights of 0.
#pragma once

#include "kernels/cuda/mlp/online/event_loader.cuh"

namespace lockstep::kernels::cuda {

template <OnlineVariant kVariant>
__device__ __forceinline__ int own_unit(int slot) {
  return lane_index() % kVariant.lanes + slot * kVariant.lanes;
}

template <OnlineVariant kVariant>
class RegisterLayer {
 public:
  using Units = float[kVariant.units];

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
    // Several independent sums hide the latency of each addition.
    constexpr int kSums = kVariant.inputs <= 8 ? 2 : 4 / kVariant.units;
#pragma unroll
    for (int i = 0; i < kVariant.inputs; i += 4) {
      const float4 x = reinterpret_cast<const float4*>(inputs)[i / 4];
      inputs_[i] = x.x, inputs_[i + 1] = x.y, inputs_[i + 2] = x.z, inputs_[i + 3] = x.w;
    }
#pragma unroll
    for (int slot = 0; slot < kVariant.units; ++slot) {
      float sums[kSums] = {biases_[slot]};
#pragma unroll
      for (int i = 0; i < kVariant.inputs; ++i) sums[i % kSums] += weights_[slot][i] * inputs_[i];
      z[slot] = sums[0] + sums[1];
      if constexpr (kSums == 4) z[slot] += sums[2] + sums[3];
    }
  }

  // Call this after sum().
  __device__ __forceinline__ void train_step(const Units& deltas, const OptimizerStep& step) {
    if (step.keep != 1) {
#pragma unroll
      for (int i = 0; i < kVariant.units * kVariant.inputs; ++i) {
        weights_[i / kVariant.inputs][i % kVariant.inputs] *= step.keep;
      }
    }
#pragma unroll
    for (int slot = 0; slot < kVariant.units; ++slot) {
      deltas_[slot] = deltas[slot];
      const float change = step.size * deltas[slot];
      biases_[slot] -= change;
#pragma unroll
      for (int i = 0; i < kVariant.inputs; ++i) weights_[slot][i] -= change * inputs_[i];
    }
  }

 private:
  // Calls visit(parameter, index in the job's arrays, slot, input), with the input -1 for a bias.
  template <class Visit>
  __device__ __forceinline__ void for_each_parameter(const MlpLayer layer, Visit visit) {
#pragma unroll
    for (int slot = 0; slot < kVariant.units; ++slot) {
      const int unit = own_unit<kVariant>(slot);
      if (unit >= layer.outputs) continue;
      visit(biases_[slot], layer.biases() + unit, slot, -1);
#pragma unroll
      for (int i = 0; i < kVariant.inputs; ++i) {
        if (i < layer.inputs) visit(weights_[slot][i], i * layer.stride() + unit, slot, i);
      }
    }
  }

  float weights_[kVariant.units][kVariant.inputs];
  Units biases_;
  float inputs_[kVariant.inputs];  // This and deltas_ belong to the last event.
  Units deltas_;
};

template <OnlineVariant kVariant>
class SingleOutputLayer {
 public:
  using Units = float[kVariant.units];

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

  // Returns the same value in all of the network's lanes.
  __device__ __forceinline__ float sum(const Units& values) {
    float z = bias_;
#pragma unroll
    for (int slot = 0; slot < kVariant.units; ++slot) {
      inputs_[slot] = values[slot];
      z += weights_[slot] * values[slot];
    }
    // Three shuffles at once take little longer than one.
    const auto from = [&](int bits) { return __shfl_xor_sync(kFullMask, z, bits); };
    z = (z + from(1)) + (from(2) + from(3));
    z = (z + from(4)) + (from(8) + from(12));
    return kVariant.lanes > 16 ? z + from(16) : z;
  }

  // Call this after sum(). It turns the hidden units' derivatives into their deltas.
  __device__ __forceinline__ void train_step(float delta, const OptimizerStep& step,
                                             Units& derivatives) {
    delta_ = delta;
    const float change = step.size * delta;
    bias_ -= change * has_bias_;
#pragma unroll
    for (int slot = 0; slot < kVariant.units; ++slot) {
      derivatives[slot] = derivatives[slot] * weights_[slot] * delta;
      weights_[slot] = step.keep * weights_[slot] - change * (has_unit_[slot] * inputs_[slot]);
    }
  }

 private:
  // Calls visit(parameter, 1 if it exists, its last input, index in the job's arrays).
  template <class Visit>
  __device__ __forceinline__ void for_each_parameter(const MlpLayer layer, Visit visit) {
    if (own_unit<kVariant>(0) == 0) visit(bias_, has_bias_, 1.0F, layer.biases());
#pragma unroll
    for (int slot = 0; slot < kVariant.units; ++slot) {
      const int unit = own_unit<kVariant>(slot);
      if (unit < layer.inputs) {
        visit(weights_[slot], has_unit_[slot], inputs_[slot], layer.offset + unit * layer.stride());
      }
    }
  }

  Units weights_, has_unit_;
  float bias_, has_bias_;
  Units inputs_;  // This and delta_ belong to the last event.
  float delta_;
};

}  // namespace lockstep::kernels::cuda
