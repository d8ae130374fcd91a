// This file makes a regression's plots: predictions against the truth, and residuals.
#include "engine/evaluation/histogram.hpp"
#include "studies/diagnostics/outputs.hpp"

namespace lockstep::studies {
namespace {

constexpr size_t kMaxScatterPoints = 1500;

// TargetPlots makes the plots of one target.
class TargetPlots {
  using enum engine::Series::Kind;

 public:
  TargetPlots(const Outputs& outputs, size_t index)
      : outputs_(outputs),
        index_(index),
        name_(outputs.target.columns[index]),
        residual_{"predicted − true " + name_},
        rows_(engine::evenly_spaced(outputs.unseen.size(), kMaxScatterPoints)) {
    for (const size_t e : rows_) {
      predictions_.push_back(outputs.unseen.at(e, index));
      residuals_.push_back(residual(outputs.unseen, e));
    }
  }

  void add_to(engine::Plots& plots) const {
    plots.insert(plots.end(),
                 {against_truth(), distribution(),
                  residuals_against("the prediction", "predicted " + name_, predictions_)});
    for (const Column& spectator : outputs_.unseen.events.spectators.columns) {
      plots.push_back(residuals_against(spectator.name, spectator.name,
                                        spectator.numbers.select(rows_).doubles()));
    }
  }

 private:
  double truth(const SampleOutputs& sample, size_t event) const {
    return sample.events.targets[event * sample.predictions.width + index_];
  }

  double residual(const SampleOutputs& sample, size_t event) const {
    return sample.at(event, index_) - truth(sample, event);
  }

  engine::Plot scatter(std::string title, engine::Plot::Axis x, engine::Plot::Axis y) const {
    return {"Regression", std::move(title),
            name_,        "On " + counted(rows_.size(), outputs_.unseen_name + " event") + ".",
            std::move(x), std::move(y)};
  }

  engine::Plot against_truth() const {
    engine::Series points{.kind = kPoints, .name = outputs_.unseen_name, .y = predictions_};
    for (const size_t e : rows_) points.x.push_back(truth(outputs_.unseen, e));
    const auto [low, high] = extent_of(points.x);
    engine::Plot plot =
        scatter("Prediction against truth", {"true " + name_}, {"predicted " + name_});
    plot.series = {std::move(points), {kGuide, "", {low, high}, {low, high}}};
    return plot;
  }

  engine::Plot residuals_against(const std::string& what, const std::string& label,
                                 const std::vector<double>& values) const {
    const auto [low, high] = extent_of(values);
    engine::Plot plot = scatter("Residuals against " + what, {label}, residual_);
    plot.y.range = engine::central_range(residuals_, 0.002);
    plot.series = {{kPoints, outputs_.unseen_name, values, residuals_},
                   {kGuide, "", {low, high}, {0, 0}}};
    return plot;
  }

  engine::Plot distribution() const {
    const Extent range = engine::central_range(residuals_, 0.005);
    const auto density_of = [&](const SampleOutputs& sample) {
      engine::Histogram counts(range,
                               std::clamp<size_t>(std::lround(std::sqrt(rows_.size())), 5, 40));
      for (size_t e = 0; e < sample.size(); ++e) {
        counts.add(residual(sample, e), sample.events.weights[e]);
      }
      return counts.normalised();
    };
    engine::Plot plot = scatter("Residuals", residual_, {.label = "density", .may_be_log = true});
    plot.note = outputs_.source() + outputs_.check_of(name_);
    plot.series = {density_of(outputs_.unseen).outline(outputs_.unseen_name),
                   density_of(outputs_.seen).points("training")};
    return plot;
  }

  const Outputs& outputs_;
  size_t index_;
  std::string name_;
  engine::Plot::Axis residual_;
  std::vector<size_t> rows_;  // These unseen events are drawn as points.
  std::vector<double> predictions_, residuals_;
};

}  // namespace

engine::Plots regression_plots(const Outputs& outputs) {
  engine::Plots plots;
  for (size_t k = 0; k < std::min(outputs.target.columns.size(), kMaxPlottedOutputs); ++k) {
    TargetPlots(outputs, k).add_to(plots);
  }
  return plots;
}

}  // namespace lockstep::studies
