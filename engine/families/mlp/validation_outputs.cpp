#include "engine/families/mlp/validation_outputs.hpp"

#include "kernels/cpu/device.hpp"

namespace lockstep::engine::mlp {

ValidationOutputs::ValidationOutputs(kernels::Device& device, const DeviceDataset& dataset,
                                     const kernels::MlpJob& job, bool are_kept)
    : dataset_(dataset) {
  const kernels::EventView& events = dataset.problem().validation;
  const size_t count = events.count;
  if (are_kept) {
    outputs_ = device.fetch(job.best_outputs, count * events.output_count);
    return;
  }
  const std::vector<float> weights = device.fetch(job.best_weights, job.shape.size());
  const size_t cells = count * events.input_count;
  kernels::MlpShape shape = job.shape;
  shape.embedding.continuous = dataset.layout().continuous.data();
  outputs_ = kernels::cpu::predict_on_host(shape, {weights.begin(), weights.end()},
                                           dataset.problem().streamed
                                               ? std::vector(events.inputs, events.inputs + cells)
                                               : device.fetch(events.inputs, cells));
  const Encoding& encoding = dataset.encoding();
  const std::vector<double> values = encoding.decode(outputs_);
  const std::vector<Scaling> scalings = encoding.output_scalings();
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Scaling& scaling = scalings[i % scalings.size()];
    double output = outputs_[i] + scaling.offset;
    if (events.head == kernels::Head::kRegression) output = scaling.apply(values[i]);
    if (events.head == kernels::Head::kSoftmax) output = std::log(values[i]);
    outputs_[i] = static_cast<float>(output);
  }
}

std::vector<float> ValidationOutputs::held_out() const {
  const kernels::EventView& events = dataset_.problem().validation;
  const size_t width = events.output_count;
  const std::vector<Scaling> scalings = dataset_.encoding().output_scalings();
  std::vector<float> values = dataset_.validation_targets();
  for (size_t i = 0; i < values.size(); ++i) {
    const float target = values[i];
    if (events.head == kernels::Head::kRegression) {
      values[i] = static_cast<float>((outputs_[i] - target) * scalings[i % width].unit);
    } else if (events.head == kernels::Head::kBinary) {
      values[i] = 1 / (1 + std::exp((1 - 2 * target) * outputs_[i]));
    } else {
      values[i] = std::exp(outputs_[i * width + static_cast<size_t>(target)]);
    }
  }
  return values;
}

// Scoring has applied the logits' shifts and the link.
Predictions ValidationOutputs::predictions() const {
  const Encoding& encoding = dataset_.encoding();
  Encoding rest{encoding.target};
  rest.target.regression = {};
  if (encoding.head() == kernels::Head::kRegression) {
    rest.target_scalings = encoding.output_scalings();
  }
  return Predictions::of(rest, outputs_);
}

}  // namespace lockstep::engine::mlp
