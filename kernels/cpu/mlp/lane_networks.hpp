// LaneNetworks trains tiny networks for one epoch, one in each SIMD lane, an event at a time.
//
// Layout:     every number is a vector. A layer is a row of units for each input, then the biases,
//             in the shape that encloses all the networks.
// Invariants: a lane's arithmetic does not depend on the others. The units that it lacks have
//             weights, values and derivatives of 0, and every sum runs in the order of its index.
#pragma once

#include "kernels/cpu/mlp/lane_events.hpp"
#include "kernels/cpu/mlp/parameters.hpp"

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {

class LaneNetworks {
 public:
  // The jobs all belong to one SimdGroup.
  LaneNetworks(const EventView& events, const LaneJobs& jobs)
      : events_(events), jobs_(jobs), first_job_(*jobs.job[0]), shape_(first_job_.shape) {
    for (int lane = 1; lane < jobs.count; ++lane) {
      shape_ = enclosing_shape(shape_, jobs.job[lane]->shape);
    }
    lay_out();
    Floats* const arrays[]{weights_, first_moments_, second_moments_, gradient_};
    for (Floats* array : arrays) __builtin_memset(array, 0, size_ * sizeof(Floats));
    for_each_parameter([&](const MlpJob& job, int index, int vector, int lane) {
      weights_[vector][lane] = job.weights[index];
      first_moments_[vector][lane] = job.first_moments[index];
      second_moments_[vector][lane] = job.second_moments[index];
    });
    if (shape_.neuron_input == NeuronInput::kSum) return;
    for (int i = 0; i < size_; ++i) terms_[i] = term_of(shape_.neuron_input, weights_[i]).value;
    factors_ = terms_;
  }

  // Updates the jobs' state, and sets each lane's summed weighted loss.
  void train_epoch(double (&losses)[kWidth]) {
    const LaneSettings settings = collect_settings();
    StepCountOf<Floats> steps{
        jobs_.collect([](const MlpJob& job) { return job.progress->steps.first; }),
        jobs_.collect([](const MlpJob& job) { return job.progress->steps.second; })};
    LaneEvents source(events_, jobs_, shape_);
    const bool may_be_in_place = updates_in_place(first_job_);
    const Floats one = broadcast(1);
    double sums[kWidth] = {};
    for (int start = 0, end = 0; start < events_.count; start = end) {
      end = start + lesser(first_job_.config.batch_size, events_.count - start);
      const OptimizerStepOf<Floats> step =
          steps.next(settings, settings.rate, 1 / static_cast<float>(end - start));
      // The last event never updates in place, so it leaves its gradient in the first moments.
      const bool in_place = may_be_in_place && end == start + 1 && end < events_.count;
      for (int position = start; position < end; ++position) {
        const LaneEvents::Row event = source.at(position);
        forward(event);
        const Floats loss = differentiate_loss(settings.loss, event, in_place ? -step.size : one);
        for (int lane = 0; lane < kWidth; ++lane) sums[lane] += loss[lane];
        backward(event, in_place ? weights_ : gradient_, in_place ? step.keep : one);
      }
      if (!in_place) update(step);
    }
    for (int lane = 0; lane < jobs_.count; ++lane) {
      losses[lane] = sums[lane];
      jobs_.job[lane]->progress->steps = {steps.first[lane], steps.second[lane]};
    }
    for_each_parameter([&](const MlpJob& job, int index, int vector, int lane) {
      job.weights[index] = weights_[vector][lane];
      job.first_moments[index] = first_moments_[vector][lane];
      job.second_moments[index] = second_moments_[vector][lane];
    });
  }

 private:
  static constexpr int kMaxUnits = kMaxLaneParameters / 2;  // Each has a weight and a bias.
  static constexpr int kAbsent = -1;
  static constexpr int kBlock = 5;  // This many units' sums or deltas are in registers.

  struct LaneLayout {
    int inputs, outputs;
    int parameters, units;  // The layer's parameters and units begin here.

    LOCKSTEP_PORTABLE int biases() const { return parameters + inputs * outputs; }
  };

  struct LaneSettings {
    UpdateRule rule;
    Floats rate, beta1, beta2, weight_decay;
    LossOf<Floats> loss;
  };

  LaneSettings collect_settings() const {
    const auto setting = [&](float Optimizer::*field) {
      return jobs_.collect([&](const MlpJob& job) { return job.config.optimizer.*field; });
    };
    const auto rate = [](const MlpJob& job) {
      return job.config.optimizer.rate_in(job.progress->epoch, job.config.epochs);
    };
    const auto smoothing = [](const MlpJob& job) { return job.config.loss.smoothing; };
    return {.rule = first_job_.config.optimizer.rule,
            .rate = jobs_.collect(rate),
            .beta1 = setting(&Optimizer::beta1),
            .beta2 = setting(&Optimizer::beta2),
            .weight_decay = setting(&Optimizer::weight_decay),
            .loss = {first_job_.config.loss.kind, jobs_.collect(smoothing)}};
  }

  void lay_out() {
    int units = 0;
    for (int l = 0; l < shape_.depth; ++l) {
      const MlpLayer& layer = shape_.layers[l];
      layouts_[l] = {layer.inputs, layer.outputs, size_, units};
      size_ += (layer.inputs + 1) * layer.outputs;
      for (int j = 0; j < layer.outputs; ++j, ++units) {
        values_[units] = derivatives_[units] = Floats{};
        activations_[units] = jobs_.collect<Integers>([&](const MlpJob& job) {
          return j < job.shape.layers[l].outputs ? static_cast<int>(job.shape.activation) : kAbsent;
        });
      }
    }
    for (int lane = 0; lane < jobs_.count; ++lane) {
      activations_in_use_ |= 1U << static_cast<int>(jobs_.job[lane]->shape.activation);
    }
  }

  // Calls visit(job, index in the job's arrays, index here, lane).
  template <class Visit>
  void for_each_parameter(Visit visit) const {
    for (int lane = 0; lane < jobs_.count; ++lane) {
      const MlpJob& job = *jobs_.job[lane];
      for (int l = 0; l < shape_.depth; ++l) {
        const MlpLayer& layer = job.shape.layers[l];
        const LaneLayout& layout = layouts_[l];
        for (int i = 0; i <= layer.inputs; ++i) {
          const int row =
              i < layer.inputs ? layout.parameters + i * layout.outputs : layout.biases();
          for (int j = 0; j < layer.outputs; ++j) {
            visit(job, layer.offset + i * layer.stride() + j, row + j, lane);
          }
        }
      }
    }
  }

  LOCKSTEP_PORTABLE const Floats* inputs_of(int l, const LaneEvents::Row& event) const {
    return l == 0 ? event.inputs : values_ + layouts_[l - 1].units;
  }

  LOCKSTEP_PORTABLE void forward(const LaneEvents::Row& event) {
    for (int l = 0; l < shape_.depth; ++l) {
      const LaneLayout layout = layouts_[l];
      const Floats* inputs = inputs_of(l, event);
      for_each_block<kBlock>(layout.outputs, [&](auto size, int first) LOCKSTEP_INLINED {
        const Floats* weights = factors_ + layout.parameters + first;
        Floats sums[size.value];
        LOCKSTEP_UNROLL
        for (int j = 0; j < size.value; ++j) sums[j] = factors_[layout.biases() + first + j];
        for (int i = 0; i < layout.inputs; ++i, weights += layout.outputs) {
          LOCKSTEP_UNROLL
          for (int j = 0; j < size.value; ++j) {
            sums[j] = multiply_add(inputs[i], weights[j], sums[j]);
          }
        }
        LOCKSTEP_UNROLL
        for (int j = 0; j < size.value; ++j) deltas_[layout.units + first + j] = sums[j];
      });
      if (l + 1 < shape_.depth) activate(layout.units, layout.units + layout.outputs, event.kept);
    }
  }

  LOCKSTEP_PORTABLE void activate(int begin, int end, const Floats* kept) {
    for (unsigned left = activations_in_use_; left != 0; left &= left - 1) {
      const int kind = __builtin_ctz(left);
      with_activation(static_cast<Activation>(kind), [&](auto function) LOCKSTEP_INLINED {
        for (int j = begin; j < end; ++j) {
          const ValueAndDerivative<Floats> unit =
              decltype(function)::template at<SimdMath>(deltas_[j]);
          values_[j] = activations_[j] == kind ? unit.value : values_[j];
          derivatives_[j] = activations_[j] == kind ? unit.derivative : derivatives_[j];
        }
      });
    }
    for (int j = begin; kept != nullptr && j < end; ++j) {
      values_[j] *= kept[j];
      derivatives_[j] *= kept[j];
    }
    for (int j = begin; shape_.neuron_input != NeuronInput::kSum && j < end; ++j) {
      const auto term =
          term_of(shape_.neuron_input, ValueAndDerivative<Floats>{values_[j], derivatives_[j]});
      values_[j] = term.value;
      derivatives_[j] = term.derivative;
    }
  }

  // Returns the weighted loss, and turns the outputs into their deltas, times `scale`.
  LOCKSTEP_PORTABLE Floats differentiate_loss(const LossOf<Floats>& loss,
                                              const LaneEvents::Row& event, Floats scale) {
    const OutputSpanOf<Floats> z{deltas_ + layouts_[shape_.last()].units, 1, events_.output_count};
    const Floats unweighted =
        loss.differentiate<SimdMath>(events_.head, events_.regression, z, event.targets);
    for (int k = 0; k < z.count; ++k) z[k] *= *event.weight * scale;
    return *event.weight * unweighted;
  }

  // Adds the gradient to `to`, after multiplying what is there, but for biases, by `keep`.
  LOCKSTEP_PORTABLE void backward(const LaneEvents::Row& event, Floats* to, Floats keep) {
    for (int l = shape_.last(); l >= 0; --l) {
      const LaneLayout layout = layouts_[l];
      const Floats* inputs = inputs_of(l, event);
      if (l > 0) pass_deltas_back(layout, layouts_[l - 1].units);
      for_each_block<kBlock>(layout.outputs, [&](auto size, int first) LOCKSTEP_INLINED {
        Floats deltas[size.value];
        LOCKSTEP_UNROLL
        for (int j = 0; j < size.value; ++j) deltas[j] = deltas_[layout.units + first + j];
        Floats* row = to + layout.parameters + first;
        for (int i = 0; i < layout.inputs; ++i, row += layout.outputs) {
          const Floats input = inputs[i];
          LOCKSTEP_UNROLL
          for (int j = 0; j < size.value; ++j) {
            row[j] = multiply_add(input, deltas[j], keep * row[j]);
          }
        }
        LOCKSTEP_UNROLL
        for (int j = 0; j < size.value; ++j) row[j] += deltas[j];
      });
    }
  }

  LOCKSTEP_PORTABLE void pass_deltas_back(const LaneLayout& layout, int earlier_units) {
    const Floats* deltas = deltas_ + layout.units;
    for_each_block<kBlock>(layout.inputs, [&](auto size, int first) LOCKSTEP_INLINED {
      const Floats* weights = factors_ + layout.parameters + first * layout.outputs;
      Floats sums[size.value] = {};
      for (int j = 0; j < layout.outputs; ++j) {
        LOCKSTEP_UNROLL
        for (int i = 0; i < size.value; ++i) {
          sums[i] = multiply_add(deltas[j], weights[i * layout.outputs + j], sums[i]);
        }
      }
      LOCKSTEP_UNROLL
      for (int i = 0; i < size.value; ++i) {
        deltas_[earlier_units + first + i] = sums[i] * derivatives_[earlier_units + first + i];
      }
    });
  }

  [[gnu::noinline]] void update(const OptimizerStepOf<Floats>& step) {
    const Parameters parameters{weights_, first_moments_, second_moments_, factors_,
                                shape_.neuron_input};
    for (int l = 0; l < shape_.depth; ++l) {
      const LaneLayout& layout = layouts_[l];
      parameters.update(step, layout.parameters, layout.biases(), gradient_);
      parameters.update(step.for_biases(), layout.biases(), layout.biases() + layout.outputs,
                        gradient_);
    }
    __builtin_memset(gradient_, 0, size_ * sizeof(Floats));
  }

  const EventView& events_;
  const LaneJobs& jobs_;
  const MlpJob& first_job_;  // It supplies the settings that all the jobs share.
  MlpShape shape_;
  LaneLayout layouts_[kMaxLayers] = {};
  int size_ = 0;
  unsigned activations_in_use_ = 0;  // This has a bit for each Activation.
  Floats* factors_ = weights_;       // These are the weights after the neuron input rule.

  Floats weights_[kMaxLaneParameters], terms_[kMaxLaneParameters], gradient_[kMaxLaneParameters];
  Floats first_moments_[kMaxLaneParameters], second_moments_[kMaxLaneParameters];
  Integers activations_[kMaxUnits];
  Floats values_[kMaxUnits], derivatives_[kMaxUnits];
  Floats deltas_[kMaxUnits];  // These first hold each unit's input.
};

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
