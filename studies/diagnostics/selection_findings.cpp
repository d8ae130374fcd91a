// This file measures a selection: its yields, its sculpting, and its power at each signal point.
#include "engine/evaluation/scorer.hpp"
#include "studies/diagnostics/findings.hpp"

namespace lockstep::studies {
namespace {

engine::Selection selection_of(const Outputs& outputs) {
  return engine::Selection::of(outputs.target, outputs.unseen.events, outputs.unseen.predictions);
}

double auc_of(const engine::Selection& events) {
  return engine::Scorer(events.target, events.labels, events.predictions).score("auc");
}

// Returns the range that holds the middle two thirds of the signal's weight.
std::optional<Extent> signal_window(const engine::Selection& events, const Column& column) {
  std::vector<std::pair<double, double>> signal;
  double total = 0;
  for (size_t e = 0; e < column.size(); ++e) {
    if (!events.is_signal(e) || column.is_missing(e)) continue;
    total += signal.emplace_back(column.numbers[e], std::abs(events.labels.weights[e])).second;
  }
  if (signal.empty()) return std::nullopt;
  std::ranges::sort(signal);
  Extent window{};
  double below = 0;
  for (const auto& [value, weight] : signal) {
    if (below <= total / 6) window.low = value;
    if (below <= total * 5 / 6) window.high = value;
    below += weight;
  }
  return window;
}

struct Fraction {
  double value, error;
};

// Returns the fraction of the background beyond a cut that lies in the window.
Fraction fraction_inside(const engine::Selection& events, const Column& column, Extent window,
                         double cut) {
  std::array<double, 2> sums{};
  double squares = 0;
  for (size_t e = 0; e < column.size(); ++e) {
    if (events.is_signal(e) || !(events.probability(e) >= cut)) continue;
    const double weight = events.labels.weights[e];
    sums[column.numbers[e] >= window.low && column.numbers[e] <= window.high ? 1 : 0] += weight;
    squares += weight * weight;
  }
  const double total = sums[0] + sums[1];
  return {sums[1] / total, std::sqrt(std::abs(sums[0] * sums[1]) * squares) / (total * total)};
}

}  // namespace

void add_yields(const Outputs& outputs, Findings& findings) {
  const engine::Target& target = outputs.target;
  const std::optional<double> threshold = outputs.decision.threshold;
  if (!threshold || target.yields.empty()) return;
  const engine::Sample& events = outputs.unseen.events;
  const std::vector<double> sums = events.class_weights(target.classes.size());
  std::vector<double> kept(sums.size());
  std::vector<double> squares(sums.size());
  for (size_t e = 0; e < events.size(); ++e) {
    if (!(outputs.unseen.at(e, target.signal) >= *threshold)) continue;
    kept[static_cast<size_t>(events.targets[e])] += events.weights[e];
    squares[static_cast<size_t>(events.targets[e])] += events.weights[e] * events.weights[e];
  }
  engine::SummaryTable table{
      fmt::format("Yields at a probability of {} from {:.6g}, by the {} events:",
                  target.classes[target.signal], *threshold, outputs.unseen_name),
      {{"process", "before", "after", "error", "efficiency"}}};
  for (size_t k = 0; k < sums.size(); ++k) {
    const double before = target.yields[k];
    const double efficiency = kept[k] / sums[k];
    const double error = before * std::sqrt(squares[k]) / sums[k];
    table.rows.push_back({target.classes[k], fmt::format("{:.6g}", before),
                          fmt::format("{:.4g}", before * efficiency), fmt::format("{:.2g}", error),
                          fmt::format("{:.3g}%", 100 * efficiency)});
    findings.json["yields"][target.classes[k]] = {
        {"before", before}, {"after", before * efficiency}, {"error", error}};
  }
  findings.tables.push_back(std::move(table));
}

void add_sculpting(const Outputs& before, const Outputs& after, Findings& findings) {
  std::ranges::move(sculpting_plots(before, ", before independence"),
                    std::back_inserter(findings.plots));
  const Column& column = after.unseen.events.spectators.column(after.target.independent_of);
  const std::optional<Extent> window = signal_window(selection_of(after), column);
  if (!window) return;
  engine::SummaryTable table{
      fmt::format("The {} background with {} from {:.4g} to {:.4g}, where most signal is:",
                  after.unseen_name, column.name, window->low, window->high),
      {{"scores", "auc", "no cut", "keeping 50%", "keeping 10%", "keeping 1%"}}};
  Json& json = findings.json["independence"] = {{"window", {window->low, window->high}}};
  for (const Outputs* outputs : {&before, &after}) {
    const engine::Selection events = selection_of(*outputs);
    const char* name = outputs == &before ? "before" : "after";
    const double auc = auc_of(events);
    Names row{name, fmt::format("{:.4f}", auc)};
    json[name]["auc"] = auc;
    for (const double kept : {1.0, 0.5, 0.1, 0.01}) {
      const double cut = kept == 1 ? 0 : events.cut_keeping(kept, false);
      const auto [value, error] = fraction_inside(events, column, *window, cut);
      row.push_back(fmt::format("{:.1f}% ± {:.1f}", 100 * value, 100 * error));
      json[name]["cuts"].push_back({{"keeps", kept}, {"inside", value}, {"error", error}});
    }
    table.rows.push_back(std::move(row));
  }
  findings.tables.push_back(std::move(table));
}

// A point's background is the events that drew its values.
void add_parameter_points(const Outputs& outputs, size_t count, Findings& findings) {
  constexpr size_t kMaxPoints = 30;
  if (count == 0) return;
  const auto parameters = std::span(outputs.unseen.events.features.columns).last(count);
  std::map<std::vector<double>, std::vector<size_t>> points;
  for (size_t e = 0; e < outputs.unseen.size(); ++e) {
    std::vector<double> point;
    point.reserve(count);
    for (const Column& column : parameters) point.push_back(column.numbers[e]);
    points[point].push_back(e);
    if (points.size() > kMaxPoints) return;
  }
  engine::SummaryTable table{fmt::format("Each signal, on the {} events:", outputs.unseen_name),
                             {names_of(parameters)}};
  table.rows[0].emplace_back("auc");
  const engine::Selection all = selection_of(outputs);
  for (const auto& [point, rows] : points) {
    const double auc = auc_of({all.target, all.labels.select(rows), all.predictions.select(rows)});
    Names& row = table.rows.emplace_back();
    Json json{{"auc", auc}};
    for (size_t i = 0; i < count; ++i) {
      row.push_back(shortest(point[i]));
      json["parameters"][parameters[i].name] = point[i];
    }
    row.push_back(fmt::format("{:.4f}", auc));
    findings.json["signal_points"].push_back(std::move(json));
  }
  findings.tables.push_back(std::move(table));
}

}  // namespace lockstep::studies
