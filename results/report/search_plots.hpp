// SearchPlots makes the plots of a search from its trials.
#pragma once

#include "engine/evaluation/plot.hpp"
#include "results/analysis/parameter_importance.hpp"
#include "results/store/reader.hpp"

namespace lockstep::results {

class SearchPlots {
 public:
  // Both must outlive it.
  SearchPlots(const StudyReader& reader, const TrialTable& trials);

  engine::Plots all(const std::vector<engine::TrialView>& views) const;
  // Returns the axes of the parallel coordinates: the main hyperparameters, and then the objective.
  std::vector<engine::Plot::Axis> parallel_axes() const;

 private:
  // This holds an axis, and each trial's position along it.
  struct AxisValues {
    engine::Plot::Axis axis;
    std::vector<double> positions;
  };

  static AxisValues values_along(const Column& column, engine::Plot::Axis axis);
  AxisValues along_metric(const engine::MetricInfo& metric) const;
  engine::Series points(std::string name, std::span<const size_t> rows, const AxisValues& x,
                        const AxisValues& y) const;
  engine::Plot scatter(std::string title, const AxisValues& x, const AxisValues& y) const;

  engine::Plot best_so_far() const;
  engine::Plot importance() const;
  void add_fronts(engine::Plots& plots) const;
  void add_view(const engine::TrialView& view, engine::Plots& plots) const;
  void add_slices(engine::Plots& plots) const;
  void add_maps(engine::Plots& plots) const;
  void add_learning_curves(engine::Plots& plots) const;

  const StudyReader& reader_;
  const TrialTable& trials_;
  ParameterImportance importance_;
  std::vector<size_t> complete_, pruned_;  // These are rows, best first.
  std::vector<size_t> failed_;
  AxisValues score_;
  std::vector<AxisValues> searched_;  // The most important comes first.
};

}  // namespace lockstep::results
