// A fitted likelihood, with all that is known of it.
#pragma once

#include <nlohmann/json.hpp>

#include "engine/families/likelihood/definition/description.hpp"
#include "engine/model.hpp"

namespace lockstep::likelihood {

struct FitRecord {
  Point point;
  Json result;
  size_t chains = 0;  // none unless it was sampled
  Table draws;
};

class FitModel final : public Model, public PosteriorSample, public EventGenerator {
 public:
  FitModel(std::shared_ptr<const Description> description, FitRecord record)
      : description_(std::move(description)), record_(std::move(record)) {}
  static std::unique_ptr<FitModel> from_json(const Json& json);

  const Point& point() const { return record_.point; }

  Table features() const override;
  // Each species' share of the density, and its logarithm. Empty outside the ranges.
  Table predict(const Table& features) const override;
  std::vector<Table> draws() const override;
  Names input_warnings(const Table& features) const override;
  Metrics score(Sample sample) const override;
  Table generate(size_t count, uint64_t seed) const override;
  ModelSummary summary() const override;
  Plots plots(const Sample& seen, const Sample& unseen) const override;
  Json json() const override;

 private:
  std::shared_ptr<const Description> description_;
  FitRecord record_;
};

}  // namespace lockstep::likelihood
