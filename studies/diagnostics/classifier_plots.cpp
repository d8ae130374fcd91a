// This file makes a classifier's plots: ROC curves, scores, cuts, calibration and confusion.

#include <boost/sort/pdqsort/pdqsort.hpp>
#include <functional>
#include <numeric>
#include <utility>

#include "engine/evaluation/histogram.hpp"
#include "engine/evaluation/selection.hpp"
#include "studies/diagnostics/outputs.hpp"

namespace lockstep::studies {
namespace {

constexpr const char* kClassifierSection = "Classifier";

struct CutPoint {
  double cut;                     // This is the lowest probability that is kept.
  kernels::ClassSums kept;        // These are fractions of each side's weight.
  double background_squares = 0;  // This sums the squares of the kept events' fractions.
};

// Returns what each cut on one class's probability keeps, from the tightest cut to none, with only
// the cuts that a plot can tell apart. The scan is empty unless both sides have weight.
std::vector<CutPoint> scan_of(const SampleOutputs& sample, size_t signal) {
  constexpr double kVisibleStep = 0.01;
  constexpr double kVisibleGrowth = 0.1;  // This relative step shows on a logarithmic axis.
  struct Event {
    double probability;
    kernels::ClassSums weight;
  };
  std::vector<Event> events;
  events.reserve(sample.size());
  kernels::ClassSums total;
  for (size_t e = 0; e < sample.size(); ++e) {
    if (std::isnan(sample.at(e, signal))) continue;
    const bool is_signal = static_cast<size_t>(sample.events.targets[e]) == signal;
    const double weight = sample.events.weights[e];
    events.push_back({sample.at(e, signal), {is_signal ? weight : 0, is_signal ? 0 : weight}});
    (is_signal ? total.signal : total.background) += weight;
  }
  if (!(std::min(total.signal, total.background) > 0)) return {};
  boost::sort::pdqsort_branchless(events.begin(), events.end(), [](const Event& a, const Event& b) {
    return a.probability > b.probability;
  });

  std::vector<CutPoint> points{{1, {}}};
  CutPoint before = points.back();
  CutPoint now = before;
  for (size_t i = 0; i < events.size(); ++i) {
    now.cut = events[i].probability;
    now.kept.signal += events[i].weight.signal / total.signal;
    now.kept.background += events[i].weight.background / total.background;
    now.background_squares += std::pow(events[i].weight.background / total.background, 2);
    const bool is_last = i + 1 == events.size();
    if (!is_last && events[i + 1].probability == now.cut) continue;
    const CutPoint last = points.back();
    const double growth = std::abs(now.kept.background - last.kept.background);
    const double step =
        std::max({growth, std::abs(now.kept.signal - last.kept.signal), last.cut - now.cut});
    if (is_last || step >= kVisibleStep ||
        growth > kVisibleGrowth * std::max(std::abs(last.kept.background), 1e-7)) {
      if (before.cut < last.cut) points.push_back(before);  // This keeps a corner sharp.
      points.push_back(now);
    }
    before = now;
  }
  return points;
}

// Even the events of a rare class have small probabilities, which a linear axis would hide.
double decades_to_show(const std::vector<CutPoint>& scan) {
  const auto cut_keeping = [&](double kernels::ClassSums::*side, double fraction) {
    return std::ranges::find_if(scan.begin(), scan.end() - 1,
                                [&](const CutPoint& point) { return point.kept.*side >= fraction; })
        ->cut;
  };
  if (scan.empty() || cut_keeping(&kernels::ClassSums::signal, 0.5) > 0.1) return 0;
  return std::clamp(std::ceil(-std::log10(cut_keeping(&kernels::ClassSums::background, 0.8))), 2.0,
                    8.0);
}

// ClassPlots makes the plots of one class against the others.
class ClassPlots {
  using enum engine::Series::Kind;

 public:
  ClassPlots(const Outputs& outputs, size_t signal)
      : outputs_(outputs),
        unseen_(outputs.unseen),
        target_(outputs.target),
        signal_(signal),
        name_(target_.classes[signal]),
        others_(target_.is_binary() ? target_.classes[1 - signal] : "not " + name_),
        scan_(scan_of(unseen_, signal)),
        decades_(decades_to_show(scan_)) {}

  void add_to(engine::Plots& plots) const {
    if (scan_.empty()) return;
    plots.insert(plots.end(),
                 {roc(), outputs_.is_for_physics ? rejection() : precision(), overlay()});
    if (outputs_.is_for_physics) plots.push_back(efficiencies());
    if (target_.is_binary()) add_significance(plots);
    plots.push_back(calibration());
    for (const Column& spectator : unseen_.events.spectators.columns) {
      plots.push_back(sculpting(spectator, ""));
    }
  }

  void add_significance(engine::Plots& plots) const {
    if (!scan_.empty() && outputs_.is_for_physics) plots.push_back(significance());
  }

  void add_sculpting(const std::string& suffix, engine::Plots& plots) const {
    if (!scan_.empty()) plots.push_back(sculpting(unseen_.events.spectators.columns[0], suffix));
  }

 private:
  engine::Plot frame(std::string title, const std::string& note, engine::Plot::Axis x,
                     engine::Plot::Axis y) const {
    return {kClassifierSection,       std::move(title), name_,
            outputs_.source() + note, std::move(x),     std::move(y)};
  }

  engine::Plot::Axis probability_axis(const std::string& lead = "") const {
    return {.label = lead + "probability of " + name_,
            .is_log = decades_ > 0,
            .range = Extent{probability_at(0), 1}};
  }

  // These map a probability to its position along that axis, from 0 to 1, and back. A probability
  // below the axis's start lies at 0.
  double position_of(double probability) const {
    return decades_ > 0 ? std::max(1 + std::log10(probability) / decades_, 0.0) : probability;
  }
  double probability_at(double position) const {
    return decades_ > 0 ? std::pow(10, (position - 1) * decades_) : position;
  }

  bool is_signal(const SampleOutputs& sample, size_t event) const {
    return static_cast<size_t>(sample.events.targets[event]) == signal_;
  }

  engine::Series against_efficiency(
      const std::function<std::pair<double, double>(kernels::ClassSums)>& position) const {
    engine::Series line{kLine, outputs_.unseen_name};
    for (const auto& [cut, kept, background_squares] : scan_) {
      const auto [x, y] = position(kept);
      line.add(x, y);
      line.labels.push_back(fmt::format("cut at {:.6g}", cut));
    }
    return line;
  }

  engine::Series against_cut(std::string name,
                             const std::function<double(kernels::ClassSums)>& value,
                             const kernels::CutSettings& cuts = {
                                 .min_background_events = 0}) const {
    engine::Series line{kLine, std::move(name)};
    for (const auto& [cut, kept, background_squares] : scan_) {
      if (cut == scan_.back().cut ||
          cuts.has_enough_background(kept.background, background_squares)) {
        line.add(cut, value(kept));
      }
    }
    return line;
  }

  engine::Plot roc() const {
    const bool is_plain = !outputs_.is_for_physics;
    engine::Plot plot = frame("ROC curve", " The dashed line is chance.",
                              {is_plain ? "false positive rate" : "efficiency for " + others_},
                              {(is_plain ? "true positive rate for " : "efficiency for ") + name_});
    plot.series = {{kGuide, "", {0, 1}, {0, 1}}, against_efficiency([](kernels::ClassSums kept) {
                     return std::pair(kept.background, kept.signal);
                   })};
    return plot;
  }

  engine::Plot precision() const {
    const std::vector<double> sums = unseen_.events.class_weights(target_.classes.size());
    const double share = sums[signal_] / std::accumulate(sums.begin(), sums.end(), 0.0);
    engine::Plot plot =
        frame("Precision against recall", " The dashed line is chance.", {"recall of " + name_},
              {.label = "precision", .range = Extent{0, 1}});
    plot.series = {{kGuide, "", {0, 1}, {share, share}},
                   against_efficiency([&](kernels::ClassSums kept) {
                     const double right = share * kept.signal;
                     return std::pair(kept.signal, right / (right + (1 - share) * kept.background));
                   })};
    return plot;
  }

  engine::Plot rejection() const {
    engine::Plot plot =
        frame("Rejection", "", {.label = "efficiency for " + name_, .range = Extent{0, 1}},
              {.label = "1 / efficiency for " + others_, .is_log = true});
    plot.series = {against_efficiency(
        [](kernels::ClassSums kept) { return std::pair(kept.signal, 1 / kept.background); })};
    return plot;
  }

  engine::Histogram scores_of(const SampleOutputs& sample, bool of_signal) const {
    engine::Histogram scores({0, 1}, std::clamp<size_t>(unseen_.size() / 400 * 10, 10, 40));
    for (size_t e = 0; e < sample.size(); ++e) {
      if (is_signal(sample, e) != of_signal) continue;
      scores.add(position_of(sample.at(e, signal_)), sample.events.weights[e]);
    }
    return scores.normalised();
  }

  engine::Plot overlay() const {
    engine::Plot plot = frame("Scores in training and " + outputs_.unseen_name,
                              " The points are training events." + outputs_.check_of(name_) +
                                  (target_.is_binary() ? outputs_.check_of(others_) : ""),
                              probability_axis(), {.label = "density", .may_be_log = true});
    plot.series = {scores_of(unseen_, true).outline(name_),
                   scores_of(unseen_, false).outline(others_),
                   scores_of(outputs_.seen, true).points(name_),
                   scores_of(outputs_.seen, false).points(others_)};
    for (engine::Series& series : plot.series) {
      for (double& x : series.x) x = probability_at(x);
    }
    if (decades_ > 0) plot.y.label = "density along this axis";
    return plot;
  }

  engine::Plot efficiencies() const {
    engine::Plot plot = frame("Efficiency against the cut", "", probability_axis("least "),
                              {.label = "share that is kept", .may_be_log = true});
    plot.series = {against_cut(name_, [](kernels::ClassSums kept) { return kept.signal; }),
                   against_cut(others_, [](kernels::ClassSums kept) { return kept.background; })};
    return plot;
  }

  engine::Plot significance() const {
    const kernels::CutSettings& cuts = target_.cuts;
    const auto scores_at = [&](kernels::ClassSums kept) {
      kernels::CutScores scores;
      read_significances(cuts, kept, 0, scores);
      return scores;
    };
    engine::Plot plot = frame(
        "Significance against the cut",
        fmt::format(" Scaled to s = {:.6g} and b = {:.6g} before any cut. The AMS adds {} to b. "
                    "Cuts that leave under {} effective events of b are left out.",
                    cuts.signal_yield, cuts.background_yield, cuts.ams_regulariser,
                    cuts.min_background_events),
        probability_axis("least "), {"significance"});
    plot.series = {
        against_cut(
            "s / √(s + b)", [&](auto kept) { return scores_at(kept).significance.height; }, cuts),
        against_cut(
            "AMS", [&](auto kept) { return scores_at(kept).ams.height; }, cuts)};
    return plot;
  }

  // A bin with only one class has the binomial error of its effective number of events.
  engine::Plot calibration() const {
    std::vector<engine::Histogram> sums(3, engine::Histogram({0, 1}, 10));
    for (size_t e = 0; e < unseen_.size(); ++e) {
      const double probability = unseen_.at(e, signal_);
      const double position = position_of(probability);
      const double weight = unseen_.events.weights[e];
      sums[0].add(position, weight);
      sums[1].add(position, weight * probability);
      sums[2].add(position, is_signal(unseen_, e) ? weight : 0);
    }
    engine::Series points{kPoints, outputs_.unseen_name};
    for (size_t bin = 0; bin < sums[0].bins(); ++bin) {
      const double all = sums[0].sum(bin);
      if (!(all > 0)) continue;
      const double stated = sums[1].sum(bin) / all;
      const double fraction = sums[2].sum(bin) / all;
      const double own = sums[2].variance(bin);
      const double others = sums[0].variance(bin) - own;
      const double variance =
          fraction > 0 && fraction < 1
              ? kernels::square(1 - fraction) * own + kernels::square(fraction) * others
              : stated * (1 - stated) * sums[0].variance(bin);
      points.add(stated, fraction);
      points.errors.push_back(std::sqrt(variance) / all);
    }
    engine::Plot plot = frame("Calibration", " True probabilities lie on the dashed line.",
                              probability_axis("mean "), probability_axis());
    plot.y.label = "share that is " + name_;
    const std::vector<double> ends{probability_at(0), 1};
    plot.series = {{kGuide, "", ends, ends}, std::move(points)};
    return plot;
  }

  engine::Plot sculpting(const Column& spectator, const std::string& suffix) const {
    constexpr size_t kMinKept = 20;
    const auto background_above = [&](double cut) {
      std::vector<size_t> rows;
      for (size_t e = 0; e < unseen_.size(); ++e) {
        if (!is_signal(unseen_, e) && unseen_.at(e, signal_) >= cut) rows.push_back(e);
      }
      return rows;
    };
    const std::vector<size_t> all = background_above(0);
    const engine::Histogram empty(
        engine::central_range(spectator.numbers.select(all).doubles(), 0.005),
        std::clamp<size_t>(std::lround(std::sqrt(all.size()) / 2), 5, 40));
    engine::Plot plot = frame(
        fmt::format("Shape of {} under cuts{}", spectator.name, suffix),
        fmt::format(" Of {} alone. Shapes that differ by more than their errors are sculpted.",
                    others_),
        {spectator.name}, {.label = "density", .may_be_log = true});
    size_t kept_before = SIZE_MAX;
    for (const double fraction : {1.0, 0.5, 0.1, 0.01}) {
      const auto point = std::ranges::find_if(
          scan_.begin(), scan_.end() - 1,
          [&](const CutPoint& one) { return fraction < 1 && one.kept.background >= fraction; });
      const std::vector<size_t> rows = background_above(point->cut);
      if (fraction < 1 && (rows.size() < kMinKept || rows.size() == kept_before)) continue;
      kept_before = rows.size();
      engine::Histogram shape = empty;
      for (const size_t e : rows) shape.add(spectator.numbers[e], unseen_.events.weights[e]);
      engine::Series& outline = plot.series.emplace_back(shape.normalised().outline(
          fraction == 1 ? "no cut" : fmt::format("keeping {:.2g}%", 100 * point->kept.background)));
      outline.errors = shape.normalised().errors();
    }
    return plot;
  }

  const Outputs& outputs_;
  const SampleOutputs& unseen_;
  const engine::Target& target_;
  size_t signal_;
  std::string name_, others_;
  std::vector<CutPoint> scan_;
  double decades_;  // A logarithmic axis spans so many decades. A linear one has 0.
};

engine::Plot confusion_plot(const Outputs& outputs) {
  const Names& classes = outputs.target.classes;
  const engine::Sample& events = outputs.unseen.events;
  const Column predicted =
      outputs.unseen.predictions.table(outputs.target, outputs.decision).columns.front();
  const std::vector<double> totals = events.class_weights(classes.size());
  engine::Series cells{engine::Series::Kind::kCells};
  std::vector<size_t> counts(classes.size() * classes.size());
  cells.shades.resize(counts.size());
  for (size_t e = 0; e < events.size(); ++e) {
    if (predicted.is_missing(e)) continue;
    const auto truth = static_cast<size_t>(events.targets[e]);
    const size_t cell = truth * classes.size() + predicted.codes[e];
    ++counts[cell];
    cells.shades[cell] += events.weights[e] / totals[truth];
  }
  for (size_t truth = 0; truth < classes.size(); ++truth) {
    for (size_t guess = 0; guess < classes.size(); ++guess) {
      cells.labels.push_back(counted(counts[cells.x.size()], "event"));
      cells.add(static_cast<double>(guess), static_cast<double>(truth));
    }
  }
  return {.section = kClassifierSection,
          .title = "Confusion matrix",
          .note = outputs.source() +
                  (outputs.decision.empty() ? " Each is predicted as its most probable class"
                                            : " Each is predicted at the model's threshold") +
                  ", and a row sums to 1.",
          .x = {.label = "predicted class", .categories = classes},
          .y = {.label = "true class", .categories = classes},
          .shade = {.label = "share", .range = Extent{0, 1}},
          .series = {std::move(cells)}};
}

}  // namespace

engine::Plots classifier_plots(const Outputs& outputs) {
  constexpr size_t kMaxConfusionClasses = 100;
  const engine::Target& target = outputs.target;
  engine::Plots plots;
  for (size_t k = 0; k < std::min(target.classes.size(), kMaxPlottedOutputs); ++k) {
    if (!target.is_binary() || std::cmp_equal(k, target.signal)) {
      ClassPlots(outputs, k).add_to(plots);
    }
  }
  if (target.has_backgrounds) {
    const auto two =
        engine::Selection::of(target, outputs.unseen.events, outputs.unseen.predictions);
    const SampleOutputs events{two.labels, two.predictions};
    ClassPlots({two.target, events, events, outputs.unseen_name, {}, {}, outputs.is_for_physics},
               two.target.signal)
        .add_significance(plots);
  }
  if (target.classes.size() <= kMaxConfusionClasses) plots.push_back(confusion_plot(outputs));
  return plots;
}

engine::Plots sculpting_plots(const Outputs& outputs, const std::string& suffix) {
  engine::Plots plots;
  ClassPlots(outputs, outputs.target.signal).add_sculpting(suffix, plots);
  return plots;
}

}  // namespace lockstep::studies
