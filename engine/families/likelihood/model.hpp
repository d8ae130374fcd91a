// A LikelihoodModel is a fitted likelihood, with its analysis and any posterior draws.
#pragma once

#include <nlohmann/json.hpp>

#include "engine/families/likelihood/definition/description.hpp"
#include "engine/model.hpp"

namespace lockstep::engine::likelihood {

struct FitRecord {
  Point point;
  Json result;
  size_t chains = 0;  // It is 0 unless the posterior was sampled.
  Table draws, toys;
};

class LikelihoodModel final : public Model,
                              public PosteriorSample,
                              public ToyResults,
                              public EventGenerator {
 public:
  LikelihoodModel(std::shared_ptr<const Description> description, FitRecord record)
      : description_(std::move(description)), record_(std::move(record)) {}
  static std::unique_ptr<LikelihoodModel> from_json(const Json& json);

  const Point& point() const { return record_.point; }

  Table features() const override;
  // Returns each species' fraction of the density, the log density and any sWeights, or NaN outside
  // the ranges.
  Table predict(const Table& features) const override;
  std::vector<Table> draws() const override;
  Table toys() const override;
  Names input_warnings(const Table& features) const override;
  Metrics score(Sample sample) const override;
  Table generate(size_t count, uint64_t seed) const override;
  ModelSummary summary() const override;
  Plots plots(const Sample& seen, const Sample& unseen) const override;
  Json json() const override;

 private:
  // It is empty unless the final fit has told several species apart.
  std::vector<Point> sweight_matrix() const;

  std::shared_ptr<const Description> description_;
  FitRecord record_;
};

// Plots the fit over its events, and any correlations, scans, limit, toys and chains.
Plots fit_plots(const Description& description, const FitRecord& record, const Sample& events);

// Returns a fit's result as tables for people. Each value has the digits that its error warrants.
std::vector<SummaryTable> summary_tables(const Json& result);

}  // namespace lockstep::engine::likelihood
