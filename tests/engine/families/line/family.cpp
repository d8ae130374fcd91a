#include "tests/engine/families/line/family.hpp"

#include <cstring>

#include "engine/evaluation/scorer.hpp"
#include "engine/evaluation/supervised_metrics.hpp"

namespace lockstep::engine::line {
namespace {

constexpr const char* kName = "line";

class LineModel final : public Model {
 public:
  LineModel(Target target, std::string feature, double slope)
      : target_(std::move(target)), feature_(std::move(feature)), slope_(slope) {}

  static std::unique_ptr<LineModel> from_json(const Json& json) {
    return std::make_unique<LineModel>(Target::from_json(json.at("target")), json.at("feature"),
                                       json.at("slope"));
  }

  Table features() const override { return {{{.name = feature_}}}; }

  Table predict(const Table& features) const override {
    Predictions predicted{.width = 1};
    for (const double x : features.column(feature_).numbers) predicted.values.push_back(slope_ * x);
    return predicted.table(target_);
  }

  Metrics score(Sample sample) const override {
    return Scorer(target_, sample, predictions(sample.features)).score();
  }

  Json json() const override {
    return {
        {"family", kName}, {"target", target_.json()}, {"feature", feature_}, {"slope", slope_}};
  }

 private:
  Target target_;
  std::string feature_;
  double slope_;
};

class LinePopulation final : public Population {
 public:
  LinePopulation(const Events& events, std::span<const Candidate> candidates)
      : events_(events), candidates_(candidates.begin(), candidates.end()) {
    for (const Candidate& candidate : candidates) {
      State& state = states_.emplace_back();
      if (!candidate.snapshot.empty()) std::memcpy(&state, candidate.snapshot.data(), sizeof state);
      if (candidate.restarts) state.epoch = 0;
    }
  }

  void advance(int steps, const kernels::StopSignal& stop) override {
    for (size_t i = 0; i < states_.size(); ++i) {
      const Sample train = events_.training_of(candidates_[i].fold);
      const double rate = candidates_[i].config.real("learning_rate");
      for (State& state = states_[i]; state.epoch < std::min(steps, pause_of(i)) && !stop.raised();
           ++state.epoch) {
        state.slope -= rate * gradient(train, state.slope);
      }
    }
  }

  std::vector<Evaluation> evaluate() override {
    using enum Evaluation::State;
    std::vector<Evaluation> evaluations(states_.size());
    for (size_t i = 0; i < states_.size(); ++i) {
      if (states_[i].epoch < pause_of(i)) continue;
      const bool has_ended = states_[i].epoch >= candidates_[i].config.integer("epochs");
      evaluations[i] = {.state = has_ended ? kComplete : kPaused,
                        .metrics = model(i)->score(events_.validation_of(candidates_[i].fold))};
    }
    return evaluations;
  }

  Snapshot save(size_t index) const override {
    const std::span bytes = std::as_bytes(std::span(&states_.at(index), 1));
    return {bytes.begin(), bytes.end()};
  }

  std::unique_ptr<Model> model(size_t index) const override {
    return std::make_unique<LineModel>(events_.target, events_.train.features.columns[0].name,
                                       states_.at(index).slope);
  }

 private:
  struct State {
    double slope = 0;
    int epoch = 0;
  };

  // Returns the gradient of half the mean squared error.
  static double gradient(const Sample& train, double slope) {
    double sum = 0;
    double weight = 0;
    for (size_t row = 0; row < train.size(); ++row) {
      const double x = train.features.columns[0].numbers[row];
      sum += train.weights[row] * (slope * x - train.targets[row]) * x;
      weight += train.weights[row];
    }
    return sum / weight;
  }

  int pause_of(size_t index) const {
    const Candidate& candidate = candidates_[index];
    return static_cast<int>(
        std::ceil(candidate.step_fraction * candidate.config.integer("epochs")));
  }

  const Events& events_;
  std::vector<Candidate> candidates_;
  std::vector<State> states_;
};

class LineTrainer final : public Trainer {
 public:
  explicit LineTrainer(Events events) : events_(std::move(events)) {}

  std::string description() const override { return "cpu (host), float64"; }
  size_t wave_capacity(std::span<const Candidate> candidates) override { return candidates.size(); }
  std::unique_ptr<Population> pack(std::span<const Candidate> candidates) override {
    return std::make_unique<LinePopulation>(events_, candidates);
  }

 private:
  Events events_;
};

FamilySpec make_spec() {
  const std::vector<search::Parameter> parameters{
      {.name = "learning_rate", .default_value = 0.1, .limits = {0, 1}, .adjustable = true},
      {.name = "epochs", .default_value = int64_t{27}, .limits = {1, 1000}}};
  return {.name = kName,
          .help = "A line through the origin.",
          .step_unit = "epochs",
          .tasks = {{Task::kRegression, {parameters, supervised_metrics(Task::kRegression)}}},
          .can = {.folds = true, .ensembles = true, .pbt = true}};
}

class LineFamily final : public Family {
 public:
  explicit LineFamily(const Node* /*study*/) : Family(make_spec()) {}

  std::string default_objective(const Events& /*events*/, const Names& /*varying*/) const override {
    return "rmse";
  }

  void validate_events(const Events& events, const Warn& /*warn*/) const override {
    if (events.train.features.columns.size() != 1) refuse("a line takes one feature.");
  }

  CostEstimate estimate_cost(const search::Config& config, const Events& events,
                             const search::Config& /*settings*/) const override {
    return {1e-8 * config.integer("epochs") * static_cast<double>(events.train.size()), HUGE_VAL};
  }

  std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& /*device*/,
                                        const TrainerOptions& /*options*/) const override {
    return std::make_unique<LineTrainer>(std::move(events));
  }
};

}  // namespace

FamilyEntry entry() { return make_entry<LineFamily, LineModel>(kName); }

}  // namespace lockstep::engine::line
