// An MlpModel is a trained MLP. It predicts in float32, whatever trained it.
#pragma once

#include "engine/data/encoding.hpp"
#include "engine/families/mlp/parameters.hpp"
#include "engine/models/ensemble.hpp"
#include "kernels/cpu/device.hpp"

namespace lockstep::engine::mlp {

// Returns the outputs as [event][output]. The weights are laid out as in a NetworkGroup.
std::vector<float> network_outputs(const Architecture& architecture, std::span<const float> weights,
                                   std::span<const float> inputs);

class MlpModel final : public Model, public NetworkExport, public EncodedPredictor {
 public:
  // `weights` is laid out as in a kernels::MlpJob.
  MlpModel(Encoding encoding, Architecture architecture, kernels::cpu::AlignedFloats weights);
  // These `weights` are laid out as in a NetworkGroup.
  static std::unique_ptr<MlpModel> of_network(Encoding encoding, const Architecture& architecture,
                                              std::span<const float> weights);
  static std::unique_ptr<MlpModel> from_json(const Json& json);

  Table features() const override { return encoding_.preprocessing.columns(); }
  Table predict(const Table& features) const override;
  Predictions predictions(const Table& features) const override;
  Names input_warnings(const Table& features) const override;
  Metrics score(Sample sample) const override;
  std::vector<NetworkGroup> networks() const override;
  const Preprocessing& preprocessing() const override { return encoding_.preprocessing; }
  Predictions predictions_of(std::span<const float> inputs) const override {
    return Predictions::of(encoding_, outputs(inputs));
  }
  Json json() const override;

  const Encoding& encoding() const { return encoding_; }
  kernels::MlpShape shape() const { return architecture_.shape(); }
  const float* job_weights() const { return weights_.data(); }

 private:
  // Returns each layer as a row of outputs per input, and then the biases. Any embedding follows.
  std::vector<float> unpadded_weights() const;
  std::vector<float> outputs(std::span<const float> inputs) const;

  Encoding encoding_;
  Architecture architecture_;
  kernels::cpu::AlignedFloats weights_;
};

}  // namespace lockstep::engine::mlp
