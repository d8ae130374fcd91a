#include "results/report/search_plots.hpp"

#include <fmt/format.h>

#include <set>

namespace lockstep::results {
namespace {

constexpr const char* kSearchSection = "Search";
constexpr size_t kMaxScatteredTrials = 1500;

// Keeps the best of these rows, which come first, and others at even steps through the study.
std::vector<size_t> thinned(std::vector<size_t> rows) {
  constexpr size_t kBest = 100;
  if (rows.size() <= kMaxScatteredTrials) return rows;
  std::sort(rows.begin() + kBest, rows.end());
  std::vector<size_t> kept(rows.begin(), rows.begin() + kBest);
  for (const size_t i : engine::evenly_spaced(rows.size() - kBest, kMaxScatteredTrials - kBest)) {
    kept.push_back(rows[kBest + i]);
  }
  return kept;
}

// Sorts the levels of text. A few numbers that repeat become categories too, so that their points
// can be jittered.
Column as_drawn(const Column& column) {
  constexpr size_t kFew = 8;
  if (column.is_text) return in_natural_order(column);
  std::set<double> values;
  for (const double value : column.numbers) {
    if (!std::isnan(value)) values.insert(value);
    if (values.size() > std::min(kFew, column.size() / 3)) return column;
  }
  Column listed{.name = column.name, .is_text = true};
  for (const double value : values) listed.levels.push_back(shortest(value));
  for (const double value : column.numbers) {
    listed.codes.push_back(
        std::isnan(value) ? Column::kMissing
                          : static_cast<int>(std::distance(values.begin(), values.find(value))));
  }
  return listed;
}

std::string thinning_note(size_t drawn, size_t all) {
  if (drawn == all) return {};
  return fmt::format("{} of {} trials are drawn, the best among them.", with_commas(drawn),
                     with_commas(all));
}

}  // namespace

SearchPlots::SearchPlots(const StudyReader& reader, const TrialTable& trials)
    : reader_(reader),
      trials_(trials),
      importance_(rank_parameters(reader.study(), trials)),
      complete_(trials.rows_in(TrialState::kComplete)),
      pruned_(trials.rows_in(TrialState::kPruned)),
      failed_(trials.rows_in(TrialState::kFailed)) {
  const engine::MetricInfo& objective = reader.study().objective();
  trials.sort_best_first(complete_, objective.direction);
  trials.sort_best_first(pruned_, objective.direction);
  score_ = along_metric(objective);
  std::vector<SearchAxis> axes = search_axes(reader.study(), trials);
  for (size_t i = 0; i < importance_.ranking.size(); ++i) axes[i] = importance_.ranking[i].axis;
  for (const auto& [column, is_log] : axes) {
    searched_.push_back(values_along(as_drawn(*column), {column->name, is_log}));
  }
}

SearchPlots::AxisValues SearchPlots::values_along(const Column& column, engine::Plot::Axis axis) {
  if (column.is_text) axis.categories = column.levels;
  return {std::move(axis), coordinates_of(column)};
}

SearchPlots::AxisValues SearchPlots::along_metric(const engine::MetricInfo& metric) const {
  const Column* column = trials_.metric(metric.name);
  if (column == nullptr) return {{"score"}, std::vector<double>(trials_.rows(), NAN)};
  AxisValues found = values_along(*column, {column->name});
  auto [low, high] = without_outliers(found.positions, metric.direction);
  // Fits that reach one minimum differ by rounding, which should not fill the axis.
  constexpr double kRounding = 1e-9;
  constexpr double kMinSpan = 1e-5;
  const double margin = high - low < kRounding * std::abs(high) ? kMinSpan * std::abs(high) : 0;
  found.axis.range = {low - margin, high + margin};
  found.axis.is_reversed = metric.direction == engine::Direction::kMinimise;
  return found;
}

// Returns a point for each trial that has both values.
engine::Series SearchPlots::points(std::string name, std::span<const size_t> rows,
                                   const AxisValues& x, const AxisValues& y) const {
  engine::Series series{engine::Series::Kind::kPoints, std::move(name)};
  for (const size_t row : rows) {
    if (!std::isfinite(x.positions[row]) || !std::isfinite(y.positions[row])) continue;
    series.add(x.positions[row], y.positions[row]);
    series.labels.push_back(fmt::format("trial {}", trials_.number(row)));
  }
  return series;
}

engine::Plot SearchPlots::scatter(std::string title, const AxisValues& x,
                                  const AxisValues& y) const {
  const std::vector<size_t> complete = thinned(complete_);
  const std::vector<size_t> pruned = thinned(pruned_);
  engine::Plot plot{
      .section = kSearchSection,
      .title = std::move(title),
      .note = thinning_note(complete.size() + pruned.size(), complete_.size() + pruned_.size()),
      .x = x.axis,
      .y = y.axis};
  if (!pruned.empty()) {
    plot.series.push_back(points("", pruned, x, y));
    plot.note.insert(0, "Pruned trials are grey. ");
  }
  plot.series.push_back(points("complete", complete, x, y));
  // Where trials fail is worth seeing, whether or not they have a value.
  const std::vector<size_t> failed = thinned(failed_);
  engine::Series rug{engine::Series::Kind::kRug, "failed"};
  for (const size_t row : failed) {
    if (!std::isfinite(x.positions[row]) || std::isfinite(y.positions[row])) continue;
    rug.add(x.positions[row], NAN);
    rug.labels.push_back(fmt::format("trial {}", trials_.number(row)));
  }
  for (const engine::Series& series : {points("failed", failed, x, y), rug}) {
    if (!series.x.empty()) plot.series.push_back(series);
  }
  return plot;
}

engine::Plot SearchPlots::best_so_far() const {
  const AxisValues numbers = values_along(trials_.table.column("trial"), {"trial"});
  engine::Plot plot = scatter("Best so far", numbers, score_);
  const engine::Direction direction = reader_.study().objective().direction;
  engine::Series line{engine::Series::Kind::kLine, "best so far"};
  const auto step_to = [&](double at, double score, int64_t best_trial) {
    line.add(at, score);
    line.labels.push_back(fmt::format("trial {}", best_trial));
  };
  int64_t best_trial = 0;
  for (const size_t row : trials_.rows_in(TrialState::kComplete)) {
    const double score = trials_.score(row);
    if (!line.y.empty()) {
      if (engine::oriented_score(direction, score) <=
          engine::oriented_score(direction, line.y.back())) {
        continue;
      }
      step_to(numbers.positions[row], line.y.back(), best_trial);
    }
    best_trial = trials_.number(row);
    step_to(numbers.positions[row], score, best_trial);
  }
  if (!line.y.empty()) step_to(numbers.positions.back(), line.y.back(), best_trial);
  plot.series.push_back(std::move(line));
  return plot;
}

engine::Plot SearchPlots::importance() const {
  constexpr size_t kMaxBars = 20;
  engine::Plot plot{
      .section = kSearchSection,
      .title = "Importance",
      .note = "fANOVA gives what each explains alone. The rest is interactions and noise.",
      .x = {"fraction of the variance of " + score_.axis.label},
      .y = {"hyperparameter"}};
  engine::Series& bars = plot.series.emplace_back(engine::Series{engine::Series::Kind::kBars});
  for (const auto& [axis, effect] : importance_.ranking) {
    if (bars.x.size() == kMaxBars) break;
    bars.add(effect.fraction, static_cast<double>(bars.x.size()));
    bars.errors.push_back(effect.stddev);
    plot.y.categories.push_back(axis.column->name);
  }
  return plot;
}

void SearchPlots::add_fronts(engine::Plots& plots) const {
  const engine::Objectives& objectives = reader_.study().objectives;
  if (objectives.size() < 2) return;
  const std::vector<size_t> front = trials_.pareto_rows(complete_, objectives);
  // The front stays in view, though a part of it may be an outlier in one objective.
  const auto along_objective = [&](size_t index) {
    AxisValues found = along_metric(objectives[index]);
    const auto [low, high] = found.axis.range.value_or(extent_of(found.positions));
    std::vector<double> shown{low, high};
    for (const size_t row : front) shown.push_back(found.positions[row]);
    const Extent range = found.axis.range.emplace(extent_of(shown));
    found.axis.is_log = range.low > 0 && range.high > 100 * range.low;
    return found;
  };
  for (size_t i = 0; i < objectives.size(); ++i) {
    for (size_t j = i + 1; j < objectives.size(); ++j) {
      const AxisValues x = along_objective(j);
      const AxisValues y = along_objective(i);
      engine::Plot& plot = plots.emplace_back(scatter("Pareto front", x, y));
      plot.choice = fmt::format("{} against {}", y.axis.label, x.axis.label);
      plot.series.push_back(points("front", front, x, y));
    }
  }
}

void SearchPlots::add_view(const engine::TrialView& view, engine::Plots& plots) const {
  // A step size that was adapted is a metric.
  const auto column_of = [&](const std::string& name) {
    const Column* metric = trials_.metric(name);
    return metric == nullptr ? trials_.parameter(name) : metric;
  };
  const Column* x_column = column_of(view.x.label);
  const Column* y_column = column_of(view.y.label);
  if (x_column == nullptr || y_column == nullptr) return;
  const AxisValues x = values_along(*x_column, view.x);
  const AxisValues y = values_along(*y_column, view.y);
  engine::Plot& plot = plots.emplace_back(scatter(view.title, x, y));
  const Column* kinds = column_of(view.lines);
  if (kinds == nullptr) return;
  std::map<std::string, std::map<double, double>> lowest;
  for (const size_t row : complete_) {
    double& minimum =
        lowest[kinds->text(row)].try_emplace(x.positions[row], HUGE_VAL).first->second;
    minimum = std::fmin(minimum, y.positions[row]);
  }
  std::erase_if(plot.series,
                [](const engine::Series& series) { return series.name == "complete"; });
  for (const auto& [kind, values] : lowest) {
    engine::Series& line =
        plot.series.emplace_back(engine::Series{engine::Series::Kind::kLine, kind});
    for (const auto& [at, minimum] : values) line.add(at, minimum);
    std::vector<size_t> own = thinned(complete_);
    std::erase_if(own, [&, &name = kind](size_t row) { return kinds->text(row) != name; });
    plot.series.push_back(points(kind, own, x, y));
  }
}

void SearchPlots::add_slices(engine::Plots& plots) const {
  constexpr size_t kMaxPanels = 6;  // The last panel holds all the rest.
  for (size_t i = 0; i < searched_.size(); ++i) {
    const AxisValues& x = searched_[i];
    const bool is_alone = searched_.size() <= kMaxPanels || i + 1 < kMaxPanels;
    engine::Plot& plot = plots.emplace_back(
        scatter(is_alone ? "Slice: " + x.axis.label : "Other slices", x, score_));
    if (!is_alone) plot.choice = x.axis.label;
    plot.series.push_back(points("best", std::span(complete_).first(1), x, score_));
  }
}

void SearchPlots::add_maps(engine::Plots& plots) const {
  constexpr size_t kMaxMapped = 6;
  std::vector<size_t> rows = thinned(complete_);
  trials_.sort_best_first(rows, reader_.study().objective().direction);
  std::ranges::copy(thinned(pruned_), std::back_inserter(rows));
  std::ranges::reverse(rows);  // The best then lie on top.
  const std::string note =
      (pruned_.empty() ? "" : "Pruned ones have the score that they reached. ") +
      thinning_note(rows.size(), complete_.size() + pruned_.size());
  for (size_t j = 1; j < std::min(searched_.size(), kMaxMapped); ++j) {
    for (size_t i = 0; i < j; ++i) {
      const AxisValues& x = searched_[i];
      const AxisValues& y = searched_[j];
      engine::Plot plot{kSearchSection,
                        "Two-parameter map",
                        x.axis.label + " and " + y.axis.label,
                        "The better trials are darker. " + note,
                        x.axis,
                        y.axis,
                        score_.axis};
      std::vector<size_t> drawn = rows;
      std::erase_if(
          drawn, [&](size_t row) { return !std::isfinite(x.positions[row] + y.positions[row]); });
      engine::Series& series = plot.series.emplace_back(points("", drawn, x, y));
      for (const size_t row : drawn) series.shades.push_back(score_.positions[row]);
      if (!drawn.empty()) plots.push_back(std::move(plot));
    }
  }
}

void SearchPlots::add_learning_curves(engine::Plots& plots) const {
  constexpr size_t kMaxCurves = 8;
  constexpr size_t kMaxSteps = 500;
  const std::span best = std::span(complete_).first(std::min(complete_.size(), kMaxCurves));
  engine::Plots found;
  for (const size_t row : best) {
    for (const auto& [metric, values] : reader_.curves(trials_.number(row))) {
      auto plot = std::ranges::find(found, metric, &engine::Plot::choice);
      if (plot == found.end()) {
        const bool is_sampled = trials_.metric("acceptance") != nullptr;
        plot =
            found.insert(metric == score_.axis.label ? found.begin() : plot,
                         {kSearchSection,
                          "Learning curves",
                          metric,
                          fmt::format("The plot shows the best {}.", counted(best.size(), "trial")),
                          {is_sampled ? "segment of the draws" : "epoch"},
                          {.label = metric, .may_be_log = true}});
      }
      engine::Series& line = plot->series.emplace_back(engine::Series{
          engine::Series::Kind::kLine, fmt::format("trial {}", trials_.number(row))});
      for (const size_t step : engine::evenly_spaced(values.size(), kMaxSteps)) {
        line.add(static_cast<double>(step + 1), values[step]);
      }
    }
  }
  std::ranges::move(found, std::back_inserter(plots));
}

engine::Plots SearchPlots::all(const std::vector<engine::TrialView>& views) const {
  engine::Plots plots;
  if (complete_.empty()) return plots;
  add_fronts(plots);
  for (const engine::TrialView& view : views) add_view(view, plots);
  if (trials_.rows() > 1) plots.push_back(best_so_far());
  if (!importance_.ranking.empty()) plots.push_back(importance());
  add_learning_curves(plots);
  add_maps(plots);
  add_slices(plots);
  return plots;
}

std::vector<engine::Plot::Axis> SearchPlots::parallel_axes() const {
  constexpr size_t kMaxAxes = 12;
  std::vector<engine::Plot::Axis> axes;
  if (complete_.empty()) return axes;
  for (const AxisValues& one : std::span(searched_).first(std::min(searched_.size(), kMaxAxes))) {
    axes.push_back(one.axis);
  }
  std::ranges::reverse(axes);  // The most important is then beside the score.
  axes.push_back(score_.axis);
  return axes;
}

}  // namespace lockstep::results
