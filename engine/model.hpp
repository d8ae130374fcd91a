// A Model is a trained model with its preprocessing. It needs no training events and no GPU.
#pragma once

#include <memory>

#include "base/error.hpp"
#include "engine/data/events.hpp"
#include "engine/evaluation/metrics.hpp"
#include "engine/evaluation/plot.hpp"
#include "engine/evaluation/predictions.hpp"
#include "engine/models/networks.hpp"

namespace lockstep::engine {

struct SummaryTable {
  std::string title;
  std::vector<Names> rows;  // The first row holds the headings.
  bool is_plotted = false;  // A report leaves out a table that it shows as a plot.
};

// A model reports its own results in this form, such as a fit's estimates.
struct ModelSummary {
  std::string json = "{}";
  std::vector<SummaryTable> tables;
  Names warnings;
};

class Model {
 public:
  virtual ~Model() = default;

  // Returns the columns that it reads, as a table without rows.
  virtual Table features() const = 0;
  virtual Table predict(const Table& features) const = 0;
  // Returns only the probabilities, targets or log density among the columns of predict().
  virtual Predictions predictions(const Table& features) const {
    return Predictions::of(predict(features));
  }
  // Returns warnings about cells unlike those that it was trained on.
  virtual Names input_warnings(const Table& /*features*/) const { return {}; }
  // Returns what everyone who uses it must be told, such as that its chains have not mixed.
  virtual Names warnings() const { return {}; }
  virtual Metrics score(Sample sample) const = 0;
  virtual ModelSummary summary() const { return {}; }
  // Returns its family's own plots, given events that it was trained on and others. Either sample
  // may be empty.
  virtual Plots plots(const Sample& /*seen*/, const Sample& /*unseen*/) const { return {}; }
  // The object holds "family", and whatever that family's load_model needs.
  virtual Json json() const = 0;
};

// A model may also have any of the next four interfaces. kAbsent is the error message for a
// model that lacks it.

class QuantilePredictor {
 public:
  static constexpr const char* kAbsent =
      "this model's predictions have no quantiles. A Bayesian network has them, and so has the "
      "final model of a regression, unless lockstep 0.1 made it.";
  virtual ~QuantilePredictor() = default;

  // Returns the columns of Model::predict, and one more for each target at each level, from 0 to 1.
  virtual Table predict_quantiles(const Table& features, std::span<const double> levels) const = 0;
};

class ToyResults {
 public:
  static constexpr const char* kAbsent =
      "this model has no toys. Give a likelihood a toys section.";
  virtual ~ToyResults() = default;

  // Returns a row for each toy.
  virtual Table toys() const = 0;
};

class PosteriorSample {
 public:
  static constexpr const char* kAbsent =
      "this model is one fit and not a posterior, so it has no draws. Use model: bnn, or give a "
      "likelihood a sampler section.";
  virtual ~PosteriorSample() = default;

  // Returns each chain's draws, with Stan's column names.
  virtual std::vector<Table> draws() const = 0;
};

class EventGenerator {
 public:
  static constexpr const char* kAbsent =
      "this model predicts a target, and cannot make events. Use model: gmm or likelihood.";
  virtual ~EventGenerator() = default;

  virtual Table generate(size_t count, uint64_t seed) const = 0;
};

class NetworkExport {
 public:
  static constexpr const char* kAbsent =
      "this format holds networks, and this model has none. See its numbers with lockstep best "
      "--json.";
  virtual ~NetworkExport() = default;

  virtual std::vector<NetworkGroup> networks() const = 0;
};

// Returns that interface of the model, or throws InputError.
template <class Interface>
const Interface& model_as(const Model& model) {
  const auto* found = dynamic_cast<const Interface*>(&model);
  if (found == nullptr) throw InputError(Interface::kAbsent);
  return *found;
}

// Throws InputError, or what reading the JSON throws, if it is not a model.
std::unique_ptr<Model> model_from_json(const Json& json);
// Returns the model as CBOR, after a checksum.
std::vector<uint8_t> serialise(const Model& model);
// Throws InputError if the bytes are not a model.
std::unique_ptr<Model> deserialise(std::span<const uint8_t> bytes);

}  // namespace lockstep::engine
