// A GmmModel is a fitted Gaussian mixture, in the data's own units or, for bounded columns, in
// those of their maps.
#pragma once

#include <functional>

#include "engine/families/gmm/bounds.hpp"
#include "engine/families/gmm/mixture.hpp"
#include "engine/model.hpp"

namespace lockstep::engine::gmm {

class GmmModel final : public Model, public EventGenerator {
 public:
  // Throws InputError unless every covariance is positive definite.
  GmmModel(Names columns, Mixture mixture, std::vector<Bounds> bounds = {});
  static std::unique_ptr<GmmModel> from_json(const Json& json);

  const Mixture& mixture() const { return mixture_; }

  Table features() const override;
  // Returns the likeliest component, each component's responsibility, and the log density.
  Table predict(const Table& features) const override;
  Predictions predictions(const Table& features) const override;
  Names input_warnings(const Table& features) const override;
  Metrics score(Sample sample) const override;
  Table generate(size_t count, uint64_t seed) const override;
  ModelSummary summary() const override;
  Plots plots(const Sample& seen, const Sample& unseen) const override;
  Json json() const override;

 private:
  struct Factor {
    Matrix root, whitening;
    double constant;  // It is the weighted log density at the mean.
  };

  // Returns the bounds of the columns that have any, by their names.
  Json bounds_json() const;
  // Calls visit(row, each component's responsibility, log density) for rows whose cells are all
  // within their bounds.
  void for_each_row(
      const Table& features,
      const std::function<void(size_t, std::span<const double>, double)>& visit) const;

  Names columns_;
  Mixture mixture_;
  std::vector<Bounds> bounds_;  // Each column has its own.
  std::vector<Factor> factors_;
};

}  // namespace lockstep::engine::gmm
