// An Encoding turns labelled events into arrays for the kernels, and outputs into predictions.
#pragma once

#include "engine/data/edition.hpp"
#include "engine/data/events.hpp"
#include "engine/preprocessing/preprocessing.hpp"
#include "kernels/common/device.hpp"
#include "kernels/common/event_view.hpp"

namespace lockstep::engine {

// An EncodedSample holds the arrays of a kernels::EventView in host memory.
struct EncodedSample {
  std::vector<float> inputs, targets, weights, logit_shifts;
  std::vector<double> scales;
  kernels::EventView sizes{};  // Its pointers are null.

  kernels::EventView view() const;
  // It counts the inputs even if they are yet to be written.
  size_t bytes() const;
  // Sets each class's scale to the sum of its weights.
  void sum_class_weights();
};

// A DeviceSample moves those arrays to a device, and frees the host's copy piece by piece.
class DeviceSample {
 public:
  // These arrays stay on the host, for the device to stream.
  enum class Kept { kNothing, kInputs, kEverything };

  // If there are `inputs`, they take the place of the sample's own.
  DeviceSample(kernels::Device& device, EncodedSample sample, Kept kept,
               kernels::DeviceMemory inputs = {});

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
  std::vector<Scaling> target_scalings;  // Only a regression has these.
  // These undo rebalance_classes when they are added to the outputs. Without it, there are none.
  std::vector<float> logit_shifts;

  static Encoding fit(const Target& target, const Sample& train,
                      const PreprocessingOptions& choice = {});
  // Fits an encoding for a model that then trains on `train`. It drops the events of zero weight
  // from `train`, rebalances its classes, and gives it the target statistics that encode then uses.
  static Encoding for_training(const Target& target, Sample& train,
                               PreprocessingOptions choice = {}, Edition edition = kLatestEdition);
  // Fits the targets' scalings alone.
  static Encoding fit_targets(const Target& target, const Sample& train);
  // A class with a tiny fraction of the weight would hardly move the loss. This raises its weight
  // in `train` to its fraction of the rows, or to 1 / classes if that is less. It also sets the
  // shifts that give back the probabilities of the true weights (King and Zeng, 2001).
  void rebalance_classes(Sample& train);
  static Encoding from_json(const Json& json);
  Json json() const;

  // Returns false if it was read from damaged JSON.
  bool is_consistent() const;
  kernels::Head head() const;
  int outputs() const;
  kernels::Regression regression() const;
  // The scaling maps a network's output to a class's logit or, after the link, to a target's value.
  Scaling output_scaling(size_t output) const;
  std::vector<Scaling> output_scalings() const;

  EncodedSample encode(const Sample& sample) const;
  // This overload frees the features as it writes the inputs.
  EncodedSample encode(Sample&& sample) const;
  EncodedSample with_labels(std::vector<float> inputs, const Sample& sample) const;
  // Turns outputs, which are [event][output], into each event's probabilities or targets.
  std::vector<double> decode(std::span<const float> outputs) const;
  // Returns the keys by which the host ranks events, laid out like the outputs. Probabilities tie
  // at 1 where logits differ, and a test score must be that of the predictions.
  std::vector<float> ranking_keys(std::span<const float> outputs) const;
};

// Returns a table without rows: `prediction` and each class's probability, or one for each target.
Table prediction_columns(const Target& target);

}  // namespace lockstep::engine
