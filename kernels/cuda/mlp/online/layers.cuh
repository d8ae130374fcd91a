// This file trains layers in shared memory, with one warp, an event at a time and any optimiser.
//
// Mapping:    in the forward pass and the update, a lane has a unit, or a part of its inputs if the
//             layer is narrow. In the backward pass, a lane has an input.
// Invariants: `deltas` holds the activations' derivatives until the backward pass. Padding is 0.
#pragma once

#include "kernels/common/mlp/dropout.hpp"
#include "kernels/cuda/mlp/online/event_loader.cuh"

namespace lockstep::kernels::cuda {

// This chooses the activation at run time, where an ActivationFunction fixes it at compile time.
struct AnyActivation {
  Activation kind;
};

template <class Use>
__device__ __forceinline__ void dispatch(AnyActivation any, Use use) {
  with_activation(any.kind, use);
}

template <Activation kKind, class Use>
__device__ __forceinline__ void dispatch(ActivationFunction<kKind> known, Use use) {
  use(known);
}

// Applies the activation and dropout to the hidden units of one event.
template <class Function>
struct ActivationOp {
  Function function;
  Dropout dropout;
  int position;

  // `z` holds the sums of the layer's units `first_unit`, `first_unit + spacing`, and so on.
  template <int kUnits>
  __device__ __forceinline__ void apply(const float (&z)[kUnits],
                                        ValueAndDerivative<float> (&to)[kUnits], int layer,
                                        int first_unit, int spacing = 0) const {
    dispatch(function, [&](auto known) {
#pragma unroll
      for (int u = 0; u < kUnits; ++u) to[u] = known.template at<OnlineMath>(z[u]);
    });
    if (dropout.threshold == 0) return;
#pragma unroll
    for (int u = 0; u < kUnits; ++u) {
      const float factor = dropout.factor(layer, first_unit + u * spacing, position, position);
      to[u] = {factor * to[u].value, factor * to[u].derivative};
    }
  }
};

using AnyActivationOp = ActivationOp<AnyActivation>;

// Holds the job's layers from kFirst on.
template <int kFirst>
class OnlineLayers {
 public:
  __device__ OnlineLayers(const MlpJob& job, const OnlineLayout& layout)
      : job_(job), layout_(layout) {}

  __device__ float* values(int l) const { return at(layout_.layers[l].values); }
  __device__ float* deltas(int l) const { return at(layout_.layers[l].deltas); }
  __device__ float* outputs() const { return deltas(job_.shape.depth - 1); }

  __device__ __forceinline__ void import() const {
    for_each_parameter([&](int index, float* shared, float /*last_gradient*/) {
      shared[0] = job_.weights[index];
      if (layout_.moments == 0) return;
      shared[layout_.moments] = job_.first_moments[index];
      shared[2 * layout_.moments] = job_.second_moments[index];
    });
    __syncwarp();
  }

  // `inputs` are those of the last event.
  __device__ __forceinline__ void export_to_job(const float* inputs) const {
    for_each_parameter(
        [&](int index, const float* shared, float last_gradient) {
          job_.weights[index] = shared[0];
          job_.first_moments[index] =
              layout_.moments == 0 ? last_gradient : shared[layout_.moments];
          if (layout_.moments != 0) job_.second_moments[index] = shared[2 * layout_.moments];
        },
        inputs);
  }

  __device__ __forceinline__ void forward(const float* inputs, const AnyActivationOp& op) const {
    with_rule([&]<NeuronInput kRule>() {
      if (kRule != NeuronInput::kSum) {
        for (int i = lane_index(); i < layout_.layers[0].inputs; i += kWarpSize) {
          at(layout_.terms)[i] = term_of(kRule, inputs[i]).value;
        }
      }
      __syncwarp();
      for (int l = kFirst; l < job_.shape.depth; ++l) {
        forward_layer<kRule>(l, inputs_of<kRule>(l, inputs), op);
        __syncwarp();
      }
    });
  }

  // Call this after forward(). It returns the weighted loss in lane 0, and leaves all the deltas.
  __device__ __forceinline__ float train_step(const EventView& train, StagedEvent event,
                                              const OptimizerStep& step) const {
    float loss = 0;
    if (lane_index() == 0) {
      const OutputSpan z{outputs(), 1, train.output_count};
      loss = event.weight() * job_.config.loss.differentiate<OnlineMath>(
                                  train.head, train.regression, z, event.targets());
      for (int k = 0; k < z.count; ++k) z[k] *= event.weight();
    }
    __syncwarp();
    with_rule([&]<NeuronInput kRule>() {
      for (int l = job_.shape.depth - 1; l >= kFirst; --l) {
        if (l > 0) backpropagate<kRule>(l);
        __syncwarp();
        update<kRule>(l, inputs_of<kRule>(l, event.inputs), step);
      }
    });
    __syncwarp();
    return loss;
  }

 private:
  __device__ static float* at(int offset) { return shared_at<float>(0) + offset; }
  __device__ static float4* float4s(int offset) { return reinterpret_cast<float4*>(at(offset)); }

  // The first layer is in registers only under NeuronInput::kSum.
  template <class Use>
  __device__ __forceinline__ void with_rule(Use use) const {
    if (kFirst > 0 || job_.shape.neuron_input == NeuronInput::kSum) {
      use.template operator()<NeuronInput::kSum>();
    } else if (job_.shape.neuron_input == NeuronInput::kSquares) {
      use.template operator()<NeuronInput::kSquares>();
    } else {
      use.template operator()<NeuronInput::kMagnitudes>();
    }
  }

  template <NeuronInput kRule>
  __device__ const float* inputs_of(int l, const float* event) const {
    if (l > 0) return values(l - 1);
    return kRule == NeuronInput::kSum ? event : at(layout_.terms);
  }

  // Calls visit(index in the job's arrays, pointer to shared memory, gradient for `inputs`).
  template <class Visit>
  __device__ __forceinline__ void for_each_parameter(Visit visit,
                                                     const float* inputs = nullptr) const {
    for (int l = kFirst; l < job_.shape.depth; ++l) {
      const OnlineLayer shared = layout_.layers[l];
      const MlpLayer layer = job_.shape.layers[l];
      BlockTeam::for_each_cell(layer.inputs + 1, layer.outputs, [&](int i, int unit) {
        const bool bias = i == layer.inputs;
        const float input =
            bias || inputs == nullptr ? 1 : inputs_of<NeuronInput::kSum>(l, inputs)[i];
        visit(layer.offset + i * layer.stride() + unit,
              at(bias ? shared.biases + unit : shared.weights + unit * shared.stride + i),
              deltas(l)[unit] * input);
      });
    }
  }

  template <NeuronInput kRule>
  __device__ __forceinline__ void forward_layer(int l, const float* inputs,
                                                const AnyActivationOp& op) const {
    const OnlineLayer layer = layout_.layers[l];
    const int lanes_per_unit = 1 << layer.lane_bits;
    const int sublane = lane_index() & (lanes_per_unit - 1);
#pragma unroll 1
    for (int first = 0; first < layer.outputs; first += kWarpSize >> layer.lane_bits) {
      const int wanted = first + (lane_index() >> layer.lane_bits);
      const int unit = lesser(wanted, layer.outputs - 1);
      const float4* weights = float4s(layer.weights + unit * layer.stride);
      float4 sum{sublane == 0 ? term_of(kRule, at(layer.biases)[unit]).value : 0};
#pragma unroll 2
      for (int q = sublane; 4 * q < layer.inputs; q += lanes_per_unit) {
        const float4 w = weights[q];
        const float4 x = reinterpret_cast<const float4*>(inputs)[q];
        sum = {sum.x + term_of(kRule, w.x).value * x.x, sum.y + term_of(kRule, w.y).value * x.y,
               sum.z + term_of(kRule, w.z).value * x.z, sum.w + term_of(kRule, w.w).value * x.w};
      }
      float z = (sum.x + sum.y) + (sum.z + sum.w);
#pragma unroll 1
      for (int distance = 1; distance < lanes_per_unit; distance *= 2)
        z += __shfl_xor_sync(kFullMask, z, distance);

      ValueAndDerivative<float> activation[1] = {{0, z}};
      if (l + 1 < job_.shape.depth) {
        op.apply({z}, activation, l, unit);
        activation[0] = term_of(kRule, activation[0]);
      }
      if (sublane == 0 && wanted == unit) {
        at(layer.values)[unit] = activation[0].value;
        at(layer.deltas)[unit] = activation[0].derivative;
      }
    }
  }

  template <NeuronInput kRule>
  __device__ __forceinline__ void backpropagate(int l) const {
    const OnlineLayer layer = layout_.layers[l];
#pragma unroll 1
    for (int i = lane_index(); i < layer.inputs; i += kWarpSize) {
      float sum = 0;
#pragma unroll 4
      for (int unit = 0; unit < layer.outputs; ++unit) {
        const float weight = at(layer.weights)[unit * layer.stride + i];
        sum += term_of(kRule, weight).value * at(layer.deltas)[unit];
      }
      deltas(l - 1)[i] *= sum;
    }
  }

  template <NeuronInput kRule>
  __device__ __forceinline__ void update(int l, const float* inputs,
                                         const OptimizerStep& step) const {
    const OnlineLayer layer = layout_.layers[l];
    const int lanes_per_unit = 1 << layer.lane_bits;
    const int sublane = lane_index() & (lanes_per_unit - 1);
#pragma unroll 1
    for (int unit = lane_index() >> layer.lane_bits; unit < layer.outputs;
         unit += kWarpSize >> layer.lane_bits) {
      const float delta = at(layer.deltas)[unit];
      const int row = layer.weights + unit * layer.stride;
#pragma unroll 1
      for (int q = sublane; 4 * q < layer.inputs; q += lanes_per_unit) {
        apply_step<kRule>(step, row + 4 * q, delta, reinterpret_cast<const float4*>(inputs)[q]);
      }
      if (sublane == 0) apply_step<kRule>(step.for_biases(), layer.biases + unit, delta, 1.0F);
    }
  }

  // Updates one parameter from `offset` on for each float in `inputs`.
  template <NeuronInput kRule, class Floats>
  __device__ __forceinline__ void apply_step(const OptimizerStep& step, int offset, float delta,
                                             Floats inputs) const {
    constexpr int kCount = sizeof(Floats) / sizeof(float);
    struct alignas(Floats) Values {
      float of[kCount];
    };
    const auto stored = [&](int array) -> Values& {
      return *reinterpret_cast<Values*>(at(offset + array * layout_.moments));
    };
    const Values x = reinterpret_cast<const Values&>(inputs);
    Values weights = stored(0);
    if (kFirst > 0 || (kRule == NeuronInput::kSum && layout_.moments == 0)) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        weights.of[i] = step.keep * weights.of[i] - step.size * delta * x.of[i];
      }
    } else {
      Values first = stored(1);
      Values second = stored(2);
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        const float gradient = delta * x.of[i] * term_of(kRule, weights.of[i]).derivative;
        step.apply<OnlineMath>(weights.of[i], first.of[i], second.of[i], gradient);
      }
      stored(1) = first;
      stored(2) = second;
    }
    stored(0) = weights;
  }

  const MlpJob& job_;
  const OnlineLayout& layout_;
};

}  // namespace lockstep::kernels::cuda
