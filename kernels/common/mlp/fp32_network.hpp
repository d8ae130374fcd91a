// These classes run a network of any size in float32, for where a GPU cannot use tensor cores.
//
// Layout: activations are [kRows events][padded width]. The forward pass leaves each hidden unit's
//         derivative where its delta will go, so the backward pass knows nothing of activations or
//         dropout. Padding units get values too, but no product reads them. Under a neuron input
//         rule f, products read f(inputs) and a copy f(weights), and derivatives include f's.
#pragma once

#include "kernels/common/mlp/chunk.hpp"
#include "kernels/common/mlp/units.hpp"
#include "kernels/common/random/shuffle.hpp"

namespace lockstep::kernels {

// The layout gives the offsets, in floats, of the buffers that a pass over kRows events needs.
template <int kRows>
struct Fp32Layout {
  int inputs[kMaxLayers];
  int deltas[kMaxLayers];  // The last layer's deltas hold its outputs first.
  int events, one, noise, transposed, terms, size;

  LOCKSTEP_PORTABLE static Fp32Layout of(const MlpShape& shape) {
    Fp32Layout layout{};
    const auto take = [&](int floats) { return (layout.size += padded(floats)) - padded(floats); };
    int widest = 0;
    int largest = 0;
    for (int l = 0; l < shape.depth; ++l) {
      const MlpLayer& layer = shape.layers[l];
      layout.inputs[l] = take(kRows * padded(layer.inputs));
      layout.deltas[l] = take(kRows * layer.stride());
      widest = greater(widest, layer.stride());
      if (l > 0) largest = greater(largest, padded(layer.inputs) * layer.stride());
    }
    layout.events = take(kRows);
    layout.one = take(1);
    layout.noise = take(kRows * widest / 2);
    layout.transposed = take(largest);
    layout.terms = take(shape.neuron_input == NeuronInput::kSum ? 0 : shape.size());
    return layout;
  }
};

template <class Team>
class Fp32Forward {
 public:
  static constexpr int kRows = Team::kChunkRows;

  // `buffers` holds Fp32Layout<kRows>::of(shape).size floats. The whole team must call this.
  LOCKSTEP_PORTABLE Fp32Forward(Team& team, const MlpShape& shape, const float* weights,
                                float* buffers)
      : team_(team),
        shape_(shape),
        weights_(weights),
        buffers_(buffers),
        layout_(Fp32Layout<kRows>::of(shape)) {
    read_weights();
  }

  // `inputs` is [count][inputs] and `outputs` [count][outputs], without padding.
  LOCKSTEP_PORTABLE void predict(const float* inputs, int count, float* outputs) {
    const MlpLayer& last = shape_.layers[shape_.last()];
    for (int start = 0; start < count; start += kRows) {
      const int rows = lesser(kRows, count - start);
      forward(row_of(inputs, start, shape_.layers[0].inputs), rows, [](int) {});
      const float* z = deltas(shape_.last());
      team_.for_each_cell(rows, last.outputs, [&](int row, int k) {
        row_of(outputs, start + row, last.outputs)[k] = z[row * last.stride() + k];
      });
      team_.sync();
    }
  }

  // Copies the inputs of the events at positions `start` onwards, and returns where they are.
  template <class Order>
  LOCKSTEP_PORTABLE const float* gather(const EventView& from, const Order& order, int start,
                                        int rows) {
    int* event = events();
    const int width = from.input_count;
    team_.for_each(rows, [=](int row) { event[row] = order.event_at(start + row); });
    team_.sync();
    if (shape_.embedding.exists()) {
      team_.for_each_cell(rows, shape_.layers[0].inputs, [&](int row, int i) {
        inputs(0)[row * shape_.layers[0].inputs + i] =
            embedded(shape_.embedding, weights_, row_of(from.inputs, event[row], width), i);
      });
    } else {
      team_.gather(inputs(0), from.inputs, event, rows, width);
    }
    team_.sync();
    return inputs(0);
  }

  // Calls after_hidden(l) when hidden layer l's values and derivatives are ready.
  template <class AfterHidden>
  LOCKSTEP_PORTABLE void forward(const float* events, int rows, AfterHidden after_hidden) {
    if (has_input_rule()) {
      apply_input_rule(team_, shape_.neuron_input, inputs(0), events,
                       rows * shape_.layers[0].inputs);
      events = inputs(0);
    }
    for (int l = 0; l < shape_.depth; ++l) {
      const MlpLayer& layer = shape_.layers[l];
      team_.multiply({.c = deltas(l),
                      .a = l == 0 ? events : inputs(l),
                      .b = factors() + layer.offset,
                      .rows = rows,
                      .columns = layer.stride(),
                      .depth = layer.inputs,
                      .a_row_step = input_stride(l),
                      .a_depth_step = 1,
                      .epilogue = GemmEpilogue::kWithBias});
      team_.sync();
      if (l + 1 == shape_.depth) return;
      activate(team_, shape_.activation, units(l, rows));
      after_hidden(l);
      if (!has_input_rule()) continue;
      team_.sync();
      apply_input_rule(team_, shape_.neuron_input, units(l, rows));
    }
  }

  LOCKSTEP_PORTABLE HiddenUnits units(int l, int rows) const {
    return {inputs(l + 1), deltas(l), rows, shape_.layers[l].stride()};
  }

 protected:
  LOCKSTEP_PORTABLE float* deltas(int l) const { return buffers_ + layout_.deltas[l]; }
  LOCKSTEP_PORTABLE int* events() const {
    return reinterpret_cast<int*>(buffers_ + layout_.events);
  }
  LOCKSTEP_PORTABLE float* inputs(int l) const { return buffers_ + layout_.inputs[l]; }

  LOCKSTEP_PORTABLE int input_stride(int l) const {
    return l == 0 ? shape_.layers[0].inputs : padded(shape_.layers[l].inputs);
  }

  LOCKSTEP_PORTABLE bool has_input_rule() const { return shape_.neuron_input != NeuronInput::kSum; }

  // Returns the weights as products read them, which is through the neuron input rule.
  LOCKSTEP_PORTABLE const float* factors() const {
    return has_input_rule() ? buffers_ + layout_.terms : weights_;
  }

  // This must follow every change of the weights.
  LOCKSTEP_PORTABLE void read_weights() {
    if (!has_input_rule()) return;
    apply_input_rule(team_, shape_.neuron_input, buffers_ + layout_.terms, weights_, shape_.size());
  }

  Team& team_;
  const MlpShape& shape_;
  const float* weights_;
  float* buffers_;
  Fp32Layout<kRows> layout_;
};

template <class Team>
class Fp32Network : Fp32Forward<Team> {
  using Base = Fp32Forward<Team>;
  using Base::buffers_, Base::deltas, Base::inputs, Base::kRows, Base::layout_, Base::shape_,
      Base::team_;
  static_assert(kRows % Dropout::kSpan == 0);

 public:
  using Base::predict, Base::read_weights;

  // `gradient` holds shape.size() floats.
  // NOLINTBEGIN(readability-non-const-parameter): it cannot see into the dependent base
  LOCKSTEP_PORTABLE Fp32Network(Team& team, const MlpProblem& problem, const MlpJob& job,
                                float* buffers, float* gradient)
      : Base(team, job.shape, job.weights, buffers),
        problem_(problem),
        job_(job),
        gradient_(gradient) {}
  // NOLINTEND(readability-non-const-parameter)

  // Trains on the batches between two positions of an epoch, and adds this member's weighted loss.
  template <class Order>
  LOCKSTEP_PORTABLE void train(int epoch, int begin, int end, const Order& order, double& loss) {
    const TrainConfig& config = job_.config;
    const Dropout dropout = Dropout::of_epoch(config, epoch);
    const float rate = config.optimizer.rate_in(epoch, config.epochs);
    auto* noise = reinterpret_cast<uint32_t*>(buffers_ + layout_.noise);
    StepCount steps = job_.progress->steps;
    if (team_.leads()) buffers_[layout_.one] = 1;

    for (auto chunk = Chunk::at(begin, end, config.batch_size, kRows); chunk.rows() > 0;
         chunk = chunk.next(end, config.batch_size)) {
      Base::forward(Base::gather(problem_.train, order, chunk.start, chunk.rows()), chunk.rows(),
                    [&](int l) {
                      if (dropout.threshold == 0) return;
                      drop(team_, dropout, l, chunk.start, Base::units(l, chunk.rows()), noise);
                    });
      loss += differentiate_loss(chunk.rows());
      backward(chunk);
      if (chunk.ends_batch()) {
        update(steps.next(config.optimizer, rate, 1 / static_cast<float>(chunk.batch_rows())));
      }
    }
    if (team_.leads()) job_.progress->steps = steps;
  }

 private:
  // Returns this member's part of the chunk's weighted loss.
  LOCKSTEP_PORTABLE double differentiate_loss(int rows) {
    const EventView& train = problem_.train;
    const MlpLayer& last = shape_.layers[shape_.last()];
    double loss = 0;
    for (int row = team_.rank(); row < rows; row += team_.size()) {
      const int event = Base::events()[row];
      const float weight = train.weights[event];
      const OutputSpan z{row_of(deltas(shape_.last()), row, last.stride()), 1, last.outputs};
      loss += weight * job_.config.loss.template differentiate<typename Team::Math>(
                           train.head, train.regression, z,
                           row_of(train.targets, event, train.target_count));
      for (int k = 0; k < z.count; ++k) z[k] *= weight;
    }
    team_.sync();
    return loss;
  }

  LOCKSTEP_PORTABLE void backward(const Chunk& chunk) {
    for (int l = shape_.last(); l >= 0; --l) {
      const MlpLayer& layer = shape_.layers[l];
      Fp32Gemm gradient{
          .c = gradient_ + layer.offset,
          .a = inputs(l),
          .b = deltas(l),
          .rows = layer.inputs,
          .columns = layer.stride(),
          .depth = chunk.rows(),
          .a_row_step = 1,
          .a_depth_step = Base::input_stride(l),
          .epilogue = chunk.starts_batch() ? GemmEpilogue::kReplace : GemmEpilogue::kAdd};
      team_.multiply(gradient);
      gradient.c = gradient_ + layer.biases();  // A bias is a weight whose input is always 1.
      gradient.a = buffers_ + layout_.one;
      gradient.rows = 1;
      gradient.a_depth_step = 0;
      team_.multiply(gradient);
      if (l > 0) pass_deltas_back(l, chunk.rows());
      team_.sync();
    }
  }

  LOCKSTEP_PORTABLE void pass_deltas_back(int l, int rows) {
    const MlpLayer& layer = shape_.layers[l];
    float* transposed = buffers_ + layout_.transposed;
    team_.transpose({transposed, Base::factors() + layer.offset, layer.inputs, layer.outputs});
    team_.sync();
    team_.multiply({.c = deltas(l - 1),
                    .a = deltas(l),
                    .b = transposed,
                    .rows = rows,
                    .columns = padded(layer.inputs),
                    .depth = layer.outputs,
                    .a_row_step = layer.stride(),
                    .a_depth_step = 1,
                    .epilogue = GemmEpilogue::kScale});
  }

  LOCKSTEP_PORTABLE void update(const OptimizerStep& step) {
    if (Base::has_input_rule()) differentiate_terms();
    for (int l = 0; l < shape_.depth; ++l) {
      const MlpLayer& layer = shape_.layers[l];
      update(step, layer.offset, layer.biases());
      update(step.for_biases(), layer.biases(), layer.end());
    }
    team_.sync();
    Base::read_weights();
  }

  // Turns the gradient with respect to f(weights) into that with respect to the weights.
  LOCKSTEP_PORTABLE void differentiate_terms() {
    const NeuronInput rule = shape_.neuron_input;
    const auto* weights = Team::lanes(job_.weights);
    auto* gradient = Team::lanes(gradient_);
    team_.for_each(shape_.size() / Team::kLanes,
                   [=](int i) { gradient[i] *= term_of(rule, weights[i]).derivative; });
    team_.sync();
  }

  LOCKSTEP_PORTABLE void update(const OptimizerStep step, int begin, int end) {
    auto* weights = Team::lanes(job_.weights + begin);
    auto* first = Team::lanes(job_.first_moments + begin);
    auto* second = Team::lanes(job_.second_moments + begin);
    auto* gradient = Team::lanes(gradient_ + begin);
    team_.for_each((end - begin) / Team::kLanes, [=](int i) {
      step.apply<typename Team::Math>(weights[i], first[i], second[i], gradient[i]);
    });
  }

  const MlpProblem& problem_;
  const MlpJob& job_;
  float* gradient_;
};

}  // namespace lockstep::kernels
