// The plots of a search, which are made from its trials.
#pragma once

#include "engine/evaluation/plot.hpp"
#include "results/analysis/parameter_importance.hpp"
#include "results/store/reader.hpp"

namespace lockstep {

class SearchPlots {
 public:
  // Both must outlive it.
  SearchPlots(const StudyReader& reader, const TrialTable& trials);

  Plots all(const std::vector<TrialView>& views) const;
  // For parallel coordinates: the hyperparameters that matter most, and then the objective.
  std::vector<Plot::Axis> parallel_axes() const;

 private:
  // An axis, and where each trial lies along it.
  struct Along {
    Plot::Axis axis;
    std::vector<double> places;
  };

  static Along along(const Column& column, Plot::Axis axis);
  Along along_metric(const MetricInfo& metric) const;
  Series points(std::string name, std::span<const size_t> rows, const Along& x,
                const Along& y) const;
  Plot scatter(std::string title, const Along& x, const Along& y) const;

  Plot best_so_far() const;
  Plot importance() const;
  void add_fronts(Plots& plots) const;
  void add_view(const TrialView& view, Plots& plots) const;
  void add_slices(Plots& plots) const;
  void add_maps(Plots& plots) const;
  void add_learning_curves(Plots& plots) const;

  const StudyReader& reader_;
  const TrialTable& trials_;
  ParameterImportance importance_;
  std::vector<size_t> complete_, pruned_;  // rows, best first
  std::vector<size_t> failed_;
  Along score_;
  std::vector<Along> searched_;  // the most important first
};

}  // namespace lockstep
