// A trained model with its preprocessing. It needs neither the training events nor a GPU.
#pragma once

#include <memory>

#include "engine/data/events.hpp"
#include "engine/evaluation/metrics.hpp"
#include "engine/evaluation/plot.hpp"
#include "engine/evaluation/predictions.hpp"
#include "engine/models/networks.hpp"

namespace lockstep {

// What a model has to say for itself, such as its estimates.
struct Findings {
  struct Listing {
    std::string title;
    std::vector<Names> rows;  // the first holds the headings
    bool is_plotted = false;  // and so left out of a report
  };

  std::string facts = "{}";  // JSON
  std::vector<Listing> listings;
  Names cautions;
};

class Model {
 public:
  virtual ~Model() = default;

  // The columns that it reads, as a table without rows.
  virtual Table features() const = 0;
  virtual Table predict(const Table& features) const = 0;
  // Of a classifier or a regression: the probabilities or targets among those columns.
  virtual Predictions predictions(const Table& features) const;
  // These two are for models that are a sample of a posterior. Others throw InputError.
  // As predict, with a column for each level of each quantile.
  virtual Table predict_quantiles(const Table& features, std::span<const double> levels) const;
  // Each chain's draws, with the column names of Stan.
  virtual std::vector<Table> draws() const;
  // Warnings about cells unlike those that it was trained on.
  virtual Names surprises(const Table& features) const = 0;
  virtual Metrics score(Sample sample) const = 0;
  // Events from a model of a density. Others throw InputError.
  virtual Table generate(size_t count, uint64_t seed) const;
  // Of a model that is made of them. Others throw InputError.
  virtual std::vector<NetworkGroup> networks() const;
  virtual Findings findings() const { return {}; }
  // Those of its own kind, given events that it was trained on and others. Either may be empty.
  virtual Plots plots(const Sample& /*seen*/, const Sample& /*unseen*/) const { return {}; }
  // Holds "family" and whatever that family's load_model needs.
  virtual Json json() const = 0;
};

// Throws InputError, or what reading the JSON throws, if it is not a model.
std::unique_ptr<Model> model_from_json(const Json& json);
// A model as CBOR, after a checksum.
std::vector<uint8_t> serialise(const Model& model);
// Throws InputError if the bytes are not a model.
std::unique_ptr<Model> deserialise(std::span<const uint8_t> bytes);

}  // namespace lockstep
