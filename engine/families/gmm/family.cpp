#include "engine/families/gmm/family.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "engine/families/gmm/device_dataset.hpp"
#include "engine/families/gmm/model.hpp"
#include "engine/families/shared_parameters.hpp"

namespace lockstep::engine::gmm {
namespace {

// Different values are counted, since a placeholder such as -999 may be in any number of rows.
constexpr size_t kMaxOutliers = 8;
constexpr size_t kRowsPerOutlier = 20;
constexpr double kFarInRanges = 20;

// Returns the furthest value on one side, and the first that is past any outliers there.
template <class Order>
std::pair<double, double> outermost(const Column& column, std::span<const double> weights) {
  const size_t count = 1 + std::min(kMaxOutliers, weights.size() / kRowsPerOutlier);
  std::set<double, Order> values;
  for (size_t row = 0; row < weights.size(); ++row) {
    const double value = column.numbers[row];
    if (weights[row] == 0) continue;
    if (values.size() == count && !Order()(value, *values.rbegin())) continue;
    values.insert(value);
    if (values.size() > count) values.erase(std::prev(values.end()));
  }
  if (values.empty()) return {0, 0};
  return {*values.begin(), *values.rbegin()};
}

// Warns of each column with a value so far from the others that a component would collapse onto it.
Names outlier_warnings(const Sample& sample) {
  Names found;
  for (const Column& column : sample.features.columns) {
    const auto [lowest, low] = outermost<std::less<>>(column, sample.weights);
    const auto [highest, high] = outermost<std::greater<>>(column, sample.weights);
    if (low >= high || std::max(low - lowest, highest - high) < kFarInRanges * (high - low)) {
      continue;
    }
    found.push_back(fmt::format(
        "column {} has the value {:.6g}, far from the bulk between {:.3g} and {:.3g}. Components "
        "may collapse onto it, and their trials fail. Remove such rows, or transform the column.",
        quote(column.name), low - lowest > highest - high ? lowest : highest, low, high));
  }
  return found;
}

void check_columns(const Sample& sample, std::string_view part) {
  constexpr double kLargest = 1e150;  // Its square is finite.
  for (const Column& column : sample.features.columns) {
    if (const size_t missing = column.count_missing(); missing > 0) {
      refuse(
          "column {} is missing in {}, and a mixture needs every cell. Remove those rows, or list "
          "the column under data.ignore.",
          quote(column.name), counted(missing, fmt::format("{} event", part)));
    }
    const auto [low, high] = extent_of(column.numbers);
    if (std::max(-low, high) > kLargest || (low < high && high - low < 1 / kLargest)) {
      refuse("column {} runs from {:.3g} to {:.3g}, so its variance is no number. Rescale it.",
             quote(column.name), low, high);
    }
  }
}

// With so little weight, BIC would reward a mixture for its size.
void check_counts(std::span<const double> weights, const std::string& objective) {
  const double total = std::reduce(weights.begin(), weights.end());
  if (total >= 2 || weights.size() < 2) return;
  refuse(
      "{} takes the weights for counts of events, but they add up to {:.3g}. Set event_weights: "
      "relative.",
      objective, total);
}

void check_events(const Events& events) {
  const size_t columns = events.train.features.columns.size();
  if (columns > kernels::kMaxGmmDimensions) {
    refuse("there are {} columns, and a mixture takes up to {}. Choose some with data.features.",
           columns, kernels::kMaxGmmDimensions);
  }
  check_columns(events.train, "training");
  check_columns(events.validation, "validation");
  check_columns(events.test, "test");
  events.train.refuse_negative_weights("could make a variance negative");
}

std::vector<search::Parameter> declare_parameters() {
  return {
      {.name = "components",
       .default_value = int64_t{2},
       .limits = {1, kernels::kMaxGmmComponents},
       .help = "The number of Gaussians."},
      {.name = "covariance",
       .default_value = "full",
       .choices = covariance_names(),
       .aliases = {{"diag", "diagonal"}},
       .help = "`tied` is one full matrix for all components."},
      {.name = "regulariser",
       .default_value = 1e-6,
       .limits = {0, 1e300},
       .help = "This is added to every variance, in the data's units. Where 1e-6 of the variance "
               "is more, that is added instead.",
       .if_absent = "1e-12 of the column's variance"},
      {.name = "initialisation",
       .default_value = "kmeans++",
       .choices = {"kmeans++", "random"},
       .aliases = {{"k-means++", "kmeans++"}},
       .help = "The first means are events, which `kmeans++` picks far apart."},
      {.name = "restarts",
       .default_value = int64_t{10},
       .limits = {1, 10000},
       .help = "The number of starts that a trial fits side by side."},
      {.name = "iterations",
       .default_value = int64_t{1000},
       .limits = {1, 1e6},
       .help = "The maximum number of iterations in a restart."},
      {.name = "tolerance",
       .default_value = 1e-6,
       .limits = {0, 1},
       .help =
           "A restart ends once an iteration changes the mean log likelihood by less. With 0, it "
           "takes them all."},
      replicate_parameter("starts")};
}

std::vector<search::Parameter> declare_settings() {
  return {{.name = "event_weights",
           .default_value = "counts",
           .choices = {"counts", "relative"},
           .help = "In `bic` and `aic`, the events count as their weights' sum, or under "
                   "`relative` as their effective number, (sum w)^2 / sum w^2.",
           .if_absent = "`counts` if all are whole numbers, else `relative`"}};
}

std::vector<MetricInfo> declare_metrics() {
  using enum Direction;
  return {{"log_likelihood", kMaximise,
           "The mean log density of the validation events, in the data's own units."},
          {"bic", kMinimise, "The Bayesian information criterion, of the training events."},
          {"aic", kMinimise, "Akaike's information criterion, of the training events."},
          {"train_log_likelihood", kNone, "The mean log density of the training events."},
          {.name = "parameters",
           .direction = kMinimise,
           .help = "The number of free parameters.",
           .is_cost = true},
          {"iterations_run", kNone, "The iterations of the restart that was kept."},
          {"converged", kNone, "1 if it ended within `tolerance`."},
          {"collapsed_restarts", kNone,
           "The restarts that broke down, and the collapsed ones that would have won."}};
}

FamilySpec make_spec(const Node* study) {
  FamilySpec spec{
      .name = kFamilyName,
      .help =
          "Gaussian mixtures, fitted by expectation maximisation. Each trial is the likeliest of "
          "its restarts. [Mixtures](mixtures.md) explains them.",
      .step_unit = "iterations",
      .tasks = {{Task::kDensity, {declare_parameters(), declare_metrics()}}},
      .settings = declare_settings(),
      .own_keys =
          {{"bounds", "angles in radians are periodic",
            "Columns, each with any of `min`, `max` and `periodic`, or else `angle` or `none`."}},
      .data = {.target = false, .takes_negative_weights = false},
      .can = {.partial_trials = true, .summaries = true},
      .trial_views = {{"BIC against components", {"components"}, {"bic"}, "covariance"}}};
  if (const Node* bounds = study == nullptr ? nullptr : study->find("bounds")) {
    spec.sections["bounds"] = bounds->json();
  }
  return spec;
}

class GmmFamily final : public Family {
 public:
  explicit GmmFamily(const Node* study)
      : Family(make_spec(study)), bounds_(study == nullptr ? Node() : study->section("bounds")) {}

  void validate_events(const Events& events, const Warn& warn) const override {
    check_events(events);
    std::ranges::for_each(outlier_warnings(events.train), warn);
  }

  std::string default_objective(const Events& events, const Names& /*varying*/) const override {
    return events.validation.size() > 0 ? "log_likelihood" : "bic";
  }

  Names warnings_for(const Metrics& metrics) const override {
    if (value_of(metrics, "converged") != 0) return {};
    return {fmt::format(
        "The mixture had not converged after {}. Raise space.iterations.",
        counted(static_cast<size_t>(value_of(metrics, "iterations_run")), "iteration"))};
  }

  void validate_options(const TrainerOptions& options, const Events& events) const override {
    bounds_for(bounds_, events, options.edition);
    if (options.objective == "log_likelihood" && events.validation.size() == 0) {
      refuse(
          "log_likelihood is measured on validation events, and there are none. Set "
          "data.split.validation above 0, or use bic.");
    }
    if ((options.objective == "bic" || options.objective == "aic") &&
        weights_are_counts(events.train.weights, options)) {
      check_counts(events.train.weights, options.objective);
    }
    const size_t components = options.first.given<int64_t>("components").value_or(0);
    if (components > events.train.size() && !contains(options.varying, "components")) {
      refuse("space.components: there are more components, {}, than training events, {}.",
             components, events.train.size());
    }
  }

  // The figures are rounded from the benchmarks in docs/performance.md.
  CostEstimate estimate_cost(const search::Config& config, const Events& events,
                             const search::Config& /*settings*/) const override {
    const double iterations = std::min(config.integer("iterations"), 100);
    const double work = static_cast<double>(events.train.size()) * config.integer("restarts") *
                        shape_of(config, events.train.features.columns.size()).sums();
    return {iterations * work / 2e10, iterations * (3e-5 + work / 7e10)};
  }

  std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                        const TrainerOptions& options) const override {
    check_events(events);
    validate_options(options, events);
    std::vector<Bounds> bounds = bounds_for(bounds_, events, options.edition);
    return gmm::make_trainer(std::move(events), std::move(bounds), device, options);
  }

 private:
  Node bounds_;
};

}  // namespace

FamilyEntry entry() { return make_entry<GmmFamily, GmmModel>(kFamilyName); }

}  // namespace lockstep::engine::gmm
