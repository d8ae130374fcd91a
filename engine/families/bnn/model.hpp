// A BnnModel is a sample from a Bayesian network's posterior. It predicts in float32 on the CPU.
#pragma once

#include "engine/data/encoding.hpp"
#include "engine/families/bnn/parameters.hpp"
#include "engine/model.hpp"

namespace lockstep::engine::bnn {

// A stored model holds all of this.
struct NetworkSample {
  Encoding encoding;
  search::Layers widths;
  std::string activation;
  bool infers_scales = false;
  double fixed_noise = 0;  // It is in the targets' units, and 0 if there is none or it is inferred.
  hmc::Draws draws;        // Their positions are laid out as kernels::BnnPosterior says.
  // The chains would go on with these two.
  hmc::Trajectory trajectory{};
  std::vector<double> scales;

  bool regresses() const { return encoding.target.task == Task::kRegression; }
  int noises() const { return regresses() && fixed_noise == 0 ? widths.back() : 0; }
  kernels::BnnShape shape() const { return shape_of(widths, activation); }
  size_t dimension() const;
  std::span<const double> position(size_t draw) const {
    return std::span(draws.positions).subspan(draw * dimension(), dimension());
  }
  // Returns the noise as [target][draw], in the target's units.
  std::vector<double> noise_scales() const;
  // Returns the lowest of the targets' posterior mean noises, in standardised units.
  double min_standardised_noise() const;
};

class BnnModel final : public Model,
                       public QuantilePredictor,
                       public PosteriorSample,
                       public NetworkExport {
 public:
  explicit BnnModel(NetworkSample sample) : sample_(std::move(sample)) {}
  static std::unique_ptr<BnnModel> from_json(const Json& json);

  Table features() const override { return sample_.encoding.preprocessing.columns(); }
  Table predict(const Table& features) const override { return predict_quantiles(features, {}); }
  Table predict_quantiles(const Table& features, std::span<const double> levels) const override;
  std::vector<Table> draws() const override;
  Predictions predictions(const Table& features) const override {
    return Predictions::of(predict(features), sample_.encoding.target);
  }
  Names input_warnings(const Table& features) const override;
  Metrics score(Sample sample) const override { return score_of(sample); }
  std::vector<NetworkGroup> networks() const override;
  Plots plots(const Sample& seen, const Sample& unseen) const override;
  Json json() const override;

  Metrics score_of(const Sample& sample) const;
  const NetworkSample& sample() const { return sample_; }

 private:
  // Calls visit(row, values) from any thread. The values are [target or class][draw]: a prediction
  // in the target's units, or a probability.
  void for_each_row(const Table& features,
                    const std::function<void(size_t, std::span<double>)>& visit) const;

  NetworkSample sample_;
};

// Returns a table for each chain, with columns named as Stan names them.
std::vector<Table> draw_tables(const NetworkSample& sample);

}  // namespace lockstep::engine::bnn
