// Labelled events in the form that kernels read, and the way back from outputs to predictions.
#pragma once

#include "engine/data/edition.hpp"
#include "engine/data/events.hpp"
#include "engine/preprocessing/preprocessing.hpp"
#include "kernels/common/device.hpp"
#include "kernels/common/event_view.hpp"

namespace lockstep {

// The arrays of a kernels::EventView, in host memory.
struct EncodedSample {
  std::vector<float> inputs, targets, weights, logit_shifts;
  std::vector<double> scales;
  kernels::EventView sizes{};  // with null pointers

  kernels::EventView view() const;
  size_t bytes() const;
  // Sets the scales of classes from the weights.
  void sum_class_weights();
};

// The same arrays on a device. The host's are handed back piece by piece as they get there.
class DeviceSample {
 public:
  // What stays on the host, for the device to stream.
  enum class Kept { kNothing, kInputs, kEverything };

  DeviceSample(kernels::Device& device, EncodedSample sample, Kept kept);

  const kernels::EventView& view() const { return view_; }
  float largest_weight() const { return largest_weight_; }

 private:
  EncodedSample on_host_;
  std::vector<kernels::DeviceMemory> arrays_;
  kernels::EventView view_;
  float largest_weight_ = 0;
};

struct Encoding {
  Target target;
  Preprocessing preprocessing;
  std::vector<Scaling> target_scalings;  // for regression
  std::vector<float> logit_shifts;  // added to a classifier's outputs; none unless it was lifted

  static Encoding fit(const Target& target, const Sample& train,
                      const PreprocessingChoice& choice = {});
  // As fit, for a model that then trains on `train`, whose weights it may change: it drops the
  // events without any, and lifts light classes.
  static Encoding for_training(const Target& target, Sample& train, PreprocessingChoice choice = {},
                               Edition edition = kLatestEdition);
  // Without any features.
  static Encoding fit_targets(const Target& target, const Sample& train);
  // A class with a tiny share of the weight would hardly move the loss. This raises its weights in
  // `train` to its share of the rows, or to an equal share if that is less. It also sets the shifts
  // that give back the probabilities of the true weights (King and Zeng, 2001).
  void lift_light_classes(Sample& train);
  static Encoding from_json(const Json& json);
  Json json() const;

  // False for one read from damaged JSON.
  bool is_consistent() const;
  kernels::Head head() const;
  int outputs() const;
  // From a network's output to a target's value or a class's logit.
  Scaling output_scaling(size_t output) const;

  EncodedSample encode(const Sample& sample) const;
  // The same, without holding the features and the inputs at once.
  EncodedSample encode(Sample&& sample) const;
  EncodedSample with_labels(std::vector<float> inputs, const Sample& sample) const;
  // From [event][output] to each event's probabilities or targets.
  std::vector<double> decode(std::span<const float> outputs) const;
  // What classes are ranked by on the host, laid out like the outputs: the logarithms of the
  // predicted probabilities. Those tie at 1 where logits differ, and a test score is that of the
  // predictions.
  std::vector<float> standings(std::span<const float> outputs) const;
};

// Without rows: `prediction` and each class's probability, or a prediction for each target.
Table prediction_columns(const Target& target);

}  // namespace lockstep
