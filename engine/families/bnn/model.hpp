// A BnnModel predicts with a sample from a Bayesian network's posterior.
#pragma once

#include "engine/families/bnn/network_sample.hpp"
#include "engine/model.hpp"

namespace lockstep::engine::bnn {

class BnnModel final : public Model,
                       public QuantilePredictor,
                       public PosteriorSample,
                       public NetworkExport {
 public:
  BnnModel(NetworkSample sample, Names warnings)
      : sample_(std::move(sample)), warnings_(std::move(warnings)) {}
  static std::unique_ptr<BnnModel> from_json(const Json& json);

  Table features() const override { return sample_.encoding.preprocessing.columns(); }
  Table predict(const Table& features) const override { return predict_quantiles(features, {}); }
  Table predict_quantiles(const Table& features, std::span<const double> levels) const override;
  std::vector<Table> draws() const override { return draw_tables(sample_); }
  Predictions predictions(const Table& features) const override {
    return Predictions::of(predict(features), sample_.encoding.target);
  }
  Names input_warnings(const Table& features) const override;
  Names warnings() const override { return warnings_; }
  Metrics score(Sample sample) const override;
  std::vector<NetworkGroup> networks() const override;
  Plots plots(const Sample& seen, const Sample& unseen) const override;
  Json json() const override;

  const NetworkSample& sample() const { return sample_; }

 private:
  NetworkSample sample_;
  Names warnings_;
};

}  // namespace lockstep::engine::bnn
