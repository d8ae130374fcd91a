// TrainingState holds what a thread needs to train one network, whatever its batch size.
#pragma once

#include "kernels/cpu/mlp/event_prefetcher.hpp"
#include "kernels/cpu/mlp/forward.hpp"
#include "kernels/cpu/mlp/parameters.hpp"

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {

// Weights that outgrow the caches are fetched once for each chunk, so their chunks are longer.
inline int chunk_rows(const MlpJob& job) {
  const bool large = job.shape.size() - job.shape.embedding.size > 128 * 1024 &&
                     job.config.batch_size > ThreadTeam::kChunkRows;
  return large ? EventPrefetcher::kCapacity : ThreadTeam::kChunkRows;
}

class TrainingState : public ForwardPass {
 public:
  TrainingState(const MlpProblem& problem, const MlpJob& job)
      : ForwardPass(job.shape, job.scratch, chunk_rows(job)), problem_(problem), job_(job) {
    std::ptrdiff_t widest = shape_.embedding.exists() ? layers_[0].inputs.stride : 0;
    for (int l = 0; l < last(); ++l) widest = greater(widest, layers_[l].deltas.stride);
    parameters_[last()].first = scratch_.take(layers_[last()].layout.size);
    parameters_[last()].second = scratch_.take(layers_[last()].layout.size);
    targets_ = scratch_.take(problem.train.target_count);
    spare_ = scratch_.take(capacity_ * widest);
  }

  virtual ~TrainingState() = default;

  virtual double train_epoch(int epoch) = 0;
  void validate() {
    if (job_.config.average_epochs > 0) load(job_.average);
    predict(problem_.validation.inputs, problem_.validation.count, job_.outputs);
  }

 protected:
  [[gnu::noinline]] EventPrefetcher begin_epoch(int epoch) {
    load(job_.weights);
    for (int l = 0; l < shape_.depth; ++l) {
      parameters_[l].weights = layers_[l].weights;
      parameters_[l].factors = layers_[l].factors;
      parameters_[l].rule = shape_.neuron_input;
    }
    for (int l = 0; l < last(); ++l) {
      parameters_[l].first = vectors(job_.first_moments + shape_.layers[l].offset);
      parameters_[l].second = vectors(job_.second_moments + shape_.layers[l].offset);
    }
    load_output_layer(parameters_[last()].first, job_.first_moments);
    load_output_layer(parameters_[last()].second, job_.second_moments);
    dropout_ = Dropout::of_epoch(job_.config, epoch);
    const EventView& train = problem_.train;
    return {train, Shuffle::of_epoch(job_.config.key, epoch, train.count), capacity_};
  }

  void end_epoch() const {
    store_output_layer(parameters_[last()].weights, job_.weights);
    store_output_layer(parameters_[last()].first, job_.first_moments);
    store_output_layer(parameters_[last()].second, job_.second_moments);
  }

  // `start` is the position of the first row's event.
  [[gnu::noinline]] void drop_units(int l, int start, const HiddenUnits& units) {
    drop(team_, dropout_, l, start, units, reinterpret_cast<uint32_t*>(spare_));
  }

  // Returns the losses of the events in one vector of each output, whose targets are in targets_.
  // It turns the outputs into the losses' derivatives, times `scale`.
  LOCKSTEP_PORTABLE Floats differentiate_loss(int vector, Floats scale) {
    const LossOf<Floats> loss{job_.config.loss.kind, broadcast(job_.config.loss.smoothing)};
    const SimdMatrix outputs = layers_[last()].deltas;
    const OutputSpanOf<Floats> z{outputs.data + vector, static_cast<int>(outputs.stride),
                                 problem_.train.output_count};
    const Floats losses =
        loss.differentiate<SimdMath>(problem_.train.head, problem_.train.regression, z, targets_);
    for (int k = 0; k < z.count; ++k) z[k] *= scale;
    return losses;
  }

  const MlpProblem& problem_;
  const MlpJob& job_;
  Parameters parameters_[kMaxLayers] = {};
  Dropout dropout_{};
  Floats* targets_;
  Floats* spare_;  // This is as large as the deltas of any hidden layer or the embedding.
};

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
