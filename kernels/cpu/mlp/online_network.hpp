// OnlineNetwork trains one network on one thread, with a step after every event.
//
// An event's step is put off until the next event's forward pass, so that each weight is loaded
// and stored once for both. The two events take turns in the first two rows of each buffer.
#pragma once

#include "kernels/cpu/mlp/training_state.hpp"

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {

// Three update classes take a step, and the forward pass uses the quickest one that applies.
// apply() moves the weights at `index` by a gradient of input * scaled(delta), and returns their
// factors.
template <bool kDecays>
struct InPlaceUpdate {
  static constexpr int kPanelVectors = 5;

  LOCKSTEP_PORTABLE static Floats scaled(const OptimizerStep& step, Floats delta) {
    return -step.size * delta;
  }

  LOCKSTEP_PORTABLE static Floats apply(const OptimizerStep& step, const Parameters& layer,
                                        std::ptrdiff_t index, Floats input, Floats delta) {
    Floats& weight = layer.weights[index];
    return weight = multiply_add(input, delta, kDecays ? step.keep * weight : weight);
  }
};

struct GeneralUpdate {
  static constexpr int kPanelVectors = 2;

  LOCKSTEP_PORTABLE static Floats scaled(const OptimizerStep& /*step*/, Floats delta) {
    return delta;
  }

  LOCKSTEP_PORTABLE static Floats apply(const OptimizerStep& step, const Parameters& layer,
                                        std::ptrdiff_t index, Floats input, Floats delta) {
    return layer.update(step, index, input * delta);
  }
};

struct MomentumUpdate : GeneralUpdate {
  static constexpr int kPanelVectors = 3;

  LOCKSTEP_PORTABLE static Floats apply(OptimizerStep step, Parameters layer, std::ptrdiff_t index,
                                        Floats input, Floats delta) {
    step.gradient_scale = 1;  // These three hold already, but the compiler cannot know.
    step.rule = UpdateRule::kSgd;
    layer.rule = NeuronInput::kSum;
    return layer.update(step, index, input * delta);
  }
};

class OnlineNetwork final : public TrainingState {
 public:
  using TrainingState::TrainingState;

  double train_epoch(int epoch) override {
    const TrainConfig& config = job_.config;
    const float rate = config.optimizer.rate_in(epoch, config.epochs);
    const int count = problem_.train.count;
    EventPrefetcher order = begin_epoch(epoch);
    OptimizerStep step = idle_step();
    double loss = 0;
    for (int position = 0, ahead = 0; position < count; ++position, ++ahead) {
      if (ahead == capacity_ / 2) {
        order.advance(ahead);
        ahead = 0;
      }
      order.prefetch(ahead + kPrefetchDistance);
      gather(
          problem_.train.inputs, 1, [&](int) { return order[ahead]; }, position % 2);
      if (step.rule != UpdateRule::kSgd || has_input_rule()) {
        forward<GeneralUpdate>(position, step);
      } else if (!updates_in_place(job_)) {
        forward<MomentumUpdate>(position, step);
      } else if (step.keep != 1) {
        forward<InPlaceUpdate<true>>(position, step);
      } else {
        forward<InPlaceUpdate<false>>(position, step);
      }
      loss += backward(order[ahead], position % 2);
      step = job_.progress->steps.next(config.optimizer, rate, 1);
    }
    // The last step is never in place, so it leaves its gradient in the first moments.
    forward<GeneralUpdate>(count, step);
    end_epoch();
    return loss;
  }

 private:
  static constexpr int kPrefetchDistance = 8;  // in events

  // Returns a step that changes nothing, which stands in for the event before the first.
  OptimizerStep idle_step() {
    const auto clear = [](SimdMatrix rows) {
      __builtin_memset(rows[1], 0, rows.stride * sizeof(Floats));
    };
    for (int l = 0; l <= last(); ++l) clear(layers_[l].inputs);
    for (int l = 0; l < last(); ++l) clear(layers_[l].deltas);
    for (int k = 0; k < shape_.layers[last()].outputs; ++k) layers_[last()].deltas[k][1] = Floats{};
    return {.beta1 = 1, .keep = 1, .gradient_scale = 1, .rule = UpdateRule::kSgd};
  }

  template <class Update>
  [[gnu::noinline]] void forward(int position, const OptimizerStep& step) {
    const int row = position % 2;
    for (int l = 0; l < last(); ++l) {
      forward_hidden<Update>(l, row, step);
      const HiddenUnits layer = units(l, 1, row);
      activate_hidden(layer);
      if (dropout_.threshold > 0) drop_units(l, position, layer);
      if (has_input_rule()) apply_input_rule(team_, shape_.neuron_input, layer);
    }
    forward_outputs<Update>(row, step);
  }

  // Long rows are walked a few at a time, which prefetchers can follow.
  template <class Update>
  LOCKSTEP_PORTABLE void forward_hidden(int l, int row, const OptimizerStep& step) {
    const int inputs = shape_.layers[l].inputs;
    const int width = vectors_in(shape_.layers[l].outputs);
    const int strip = width < kLongRow ? inputs : kManyRows;
    for (int begin = 0; begin < inputs; begin += strip) {
      const int end = lesser(begin + strip, inputs);
      for_each_block<Update::kPanelVectors>(width, [&](auto size, int first) LOCKSTEP_INLINED {
        forward_panel<size.value, Update>(l, row, first, begin, end, step);
      });
    }
  }

  // Covers the inputs from `begin` to `end`, and with the first of them the biases.
  template <int kVectors, class Update>
  LOCKSTEP_PORTABLE void forward_panel(int l, int row, int first, int begin, int end,
                                       const OptimizerStep step) {
    const LayerBuffers& buffers = layers_[l];
    const Parameters layer = parameters_[l];
    const std::ptrdiff_t stride = buffers.layout.stride;
    const float* inputs = buffers.inputs.floats(row);
    const float* earlier = buffers.inputs.floats(1 - row);
    Floats* z = buffers.deltas[row] + first;
    Floats deltas[kVectors];
    Floats sums[kVectors];
    LOCKSTEP_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      deltas[v] = Update::scaled(step, buffers.deltas[1 - row][first + v]);
      sums[v] = begin > 0
                    ? z[v]
                    : Update::apply(step.for_biases(), layer, buffers.layout.biases + first + v,
                                    broadcast(1), deltas[v]);
    }
    std::ptrdiff_t index = begin * stride + first;
    for (int i = begin; i < end; ++i, index += stride) {
      const Floats input = broadcast(inputs[i]);
      const Floats earlier_input = broadcast(earlier[i]);
      LOCKSTEP_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        sums[v] = multiply_add(
            input, Update::apply(step, layer, index + v, earlier_input, deltas[v]), sums[v]);
      }
    }
    LOCKSTEP_UNROLL
    for (int v = 0; v < kVectors; ++v) z[v] = sums[v];
  }

  // Each output fills a vector.
  template <class Update>
  LOCKSTEP_PORTABLE void forward_outputs(int row, const OptimizerStep step) {
    const LayerBuffers buffers = layers_[last()];
    const Parameters layer = parameters_[last()];
    const int stride = buffers.layout.stride;
    const Floats* inputs = buffers.inputs[row];
    const Floats* earlier = buffers.inputs[1 - row];
    clear_padding(buffers.inputs.from(row), 1);
    for (int k = 0; k < shape_.layers[last()].outputs; ++k) {
      const Floats delta = Update::scaled(step, buffers.deltas[k][1 - row]);
      const Floats bias =
          Update::apply(step.for_biases(), layer, buffers.layout.biases + k, broadcast(1), delta);
      Floats sum{};
      for (int v = 0; v < stride; ++v) {
        sum = multiply_add(inputs[v], Update::apply(step, layer, k * stride + v, earlier[v], delta),
                           sum);
      }
      buffers.deltas[k][row] = lane_sum(sum) + bias;
    }
  }

  // Leaves every layer's deltas, and returns the weighted loss.
  LOCKSTEP_PORTABLE float backward(int event, int row) {
    const EventView& train = problem_.train;
    const float* targets = row_of(train.targets, event, train.target_count);
    for (int k = 0; k < train.target_count; ++k) targets_[k] = broadcast(targets[k]);
    const float weight = train.weights[event];
    const float loss = weight * differentiate_loss(row, broadcast(weight))[0];

    for (int l = last(); l > 0; --l) {
      const MlpLayer layer = shape_.layers[l];
      const SimdMatrix deltas = layers_[l].deltas;
      const SimdMatrix factors{layers_[l].factors, layers_[l].layout.stride};
      Floats* derivatives = layers_[l - 1].deltas[row];
      for (int v = 0; v * kWidth < layer.inputs; ++v) {
        Floats passed{};
        if (l == last()) {
          for (int k = 0; k < layer.outputs; ++k) passed += deltas[k][row] * factors[k][v];
        } else {
          passed = dot_products(deltas[row], factors.from(v * kWidth), layer.inputs - v * kWidth,
                                vectors_in(layer.outputs));
        }
        derivatives[v] *= passed;
      }
    }
    return loss;
  }
};

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
