#include "engine/families/likelihood/fitting/analysis.hpp"

#include "base/statistics.hpp"
#include "engine/families/likelihood/definition/host_density.hpp"
#include "engine/families/likelihood/fitting/findings.hpp"

namespace lockstep::engine::likelihood {
namespace {

constexpr double kFarInSigmas = 5;
constexpr double kFractionRounding = 1e-12;

void warn_of_constraint(const FitParameter& parameter, Names& found) {
  if (!parameter.constraint) return;
  const auto [mean, sigma] = *parameter.constraint;
  const double gap = std::max(parameter.low - mean, mean - parameter.high) / sigma;
  if (parameter.is_fixed) {
    found.push_back(
        fmt::format("{} is fixed, so the NLL leaves out its constraint.", parameter.name()));
  } else if (gap > kFarInSigmas) {
    found.push_back(fmt::format(
        "the constraint of {} has the mean {:.6g}, which is {:.3g} sigma outside the range from "
        "{:.6g} to {:.6g}. Check its units.",
        parameter.name(), mean, gap, parameter.low, parameter.high));
  }
}

void warn_of_errors(const Fitter& fitter, const Minimum& minimum, Names& found) {
  const Curvature& curvature = minimum.curvature;
  Names undetermined;
  for (size_t i = 0; i < minimum.fit.point.size(); ++i) {
    const std::string& name = fitter.description().parameters[i].name();
    if (curvature.is_at_limit[i]) {
      found.push_back(
          fmt::format("{} is at its limit, {:.6g}, so the errors cannot be trusted. Widen its "
                      "range, or fix it.",
                      name, minimum.fit.point[i]));
    } else if (curvature.is_undetermined[i]) {
      undetermined.push_back(name);
    }
  }
  if (!undetermined.empty()) {
    found.push_back(fmt::format(
        "The covariance is not positive definite: the events do not determine {}, which {} no "
        "error. Fix or constrain one, or simplify the model.",
        join(undetermined), undetermined.size() == 1 ? "has" : "have"));
  }
  if (curvature.distance > kNoticeableNll * fitter.nll_unit()) {
    found.push_back(fmt::format(
        "The fit has not settled: by its curvature, the NLL could fall by {:.2g} more. The NLL may "
        "have a kink here, as where the end of a PDF meets an event.",
        curvature.distance));
  }
}

void warn_of_density(const Fitter& fitter, const Point& point, Names& found) {
  const HostDensity density(fitter.description(), point);
  if (const std::string reason = density.density_error(); !reason.empty()) {
    found.push_back(
        fmt::format("The fitted model is no proper density: {}. Narrow its ranges.", reason));
  }
  for (const std::string& key : density.unresolved_pdfs()) {
    found.push_back(
        fmt::format("{} changes too fast for its table, so the fit may be off. Raise its cells, or "
                    "narrow the range.",
                    key));
  }
  if (const double rest = density.min_remainder(); rest < -kFractionRounding) {
    found.push_back(fmt::format(
        "The fractions of a sum add up to {:.4g}, which leaves its last PDF a negative fraction.",
        1 - rest));
  }
  const double weight = fitter.event_counts().weight;
  if (fitter.description().is_extended() &&
      std::abs(density.total() - weight) > kFarInSigmas * std::sqrt(fitter.nll_unit() * weight)) {
    found.push_back(fmt::format(
        "The yields add up to {:.6g}, and the events to {:.6g}. Free the yields, or widen their "
        "ranges. For fractions, give one pdf that is a sum.",
        density.total(), weight));
  }
}

constexpr size_t kMaxListedMinima = 100;

Json crossing_json(const Crossing& crossing) {
  return std::isnan(crossing.offset) ? Json() : Json(crossing.offset + 0.0);
}

Names fit_warnings(const Fitter& fitter, const Minimum& minimum) {
  Names found;
  warn_of_errors(fitter, minimum, found);
  warn_of_density(fitter, minimum.fit.point, found);
  return found;
}

struct LocalMinimum {
  double nll;
  Point point;
  size_t trials;
};

// Returns the lowest first. Fits are in one minimum if their NLLs agree. At the lowest NLL their
// estimates must agree too, within the errors, which sets mirror solutions apart.
std::vector<LocalMinimum> distinct_minima(const Fitter& fitter, std::span<const Metrics> trials,
                                          const Curvature& errors) {
  const double same_nll = kNoticeableNll * fitter.nll_unit();
  std::vector<LocalMinimum> ends;
  for (const Metrics& metrics : trials) {
    LocalMinimum& end = ends.emplace_back(LocalMinimum{value_of(metrics, "nll"), {}, 1});
    for (const FitParameter& parameter : fitter.description().free()) {
      end.point.push_back(value_of(metrics, estimate_metric(parameter.name())));
    }
  }
  std::ranges::stable_sort(ends, {}, &LocalMinimum::nll);
  std::vector<LocalMinimum> minima;
  for (const LocalMinimum& end : ends) {
    const auto holds = [&](const LocalMinimum& known) {
      if (end.nll - known.nll > same_nll) return false;
      for (size_t i = 0; i < end.point.size() && end.nll - ends[0].nll <= same_nll; ++i) {
        if (std::abs(end.point[i] - known.point[i]) > errors.error(i)) return false;
      }
      return true;
    };
    const auto found = std::ranges::find_if(minima, holds);
    if (found == minima.end()) {
      minima.push_back(end);
    } else {
      ++found->trials;
    }
  }
  return minima;
}

}  // namespace

Names input_warnings_of(const Description& description, const Sample& sample) {
  Names found;
  for (const FitParameter& one : description.parameters) warn_of_constraint(one, found);
  const EventCounts event_counts = EventCounts::of(description, sample);
  const auto note = [&](size_t count, const char* what) {
    if (count == 0) return;
    found.push_back(fmt::format("an observable is {} in {} of {}, which the fit leaves out.", what,
                                with_commas(count), counted(sample.size(), "event")));
  };
  note(event_counts.outside, description.channels.empty()
                                 ? "outside its range"
                                 : "outside its range, or no channel's cut holds,");
  note(event_counts.missing, "missing");
  return found;
}

std::string estimate_metric(std::string_view parameter) { return "fit_" + std::string(parameter); }

Metrics fit_metrics(const Description& description, const Fit& fit) {
  Metrics metrics{{"nll", fit.nll()},
                  {"edm", fit.progress.distance},
                  {"iterations", static_cast<double>(fit.progress.iterations)},
                  {"evaluations", static_cast<double>(fit.progress.evaluations)}};
  for (size_t i = 0; i < fit.point.size(); ++i) {
    metrics.push_back({estimate_metric(description.parameters[i].name()), fit.point[i]});
  }
  return metrics;
}

std::string failure_of(const Fitter& fitter, const Fit& fit) {
  switch (fit.progress.state) {
    case kernels::LbfgsStatus::kConverged: return {};
    case kernels::LbfgsStatus::kRunning:
      return fmt::format("the fit had not converged after max_evaluations, {}",
                         fitter.max_evaluations());
    case kernels::LbfgsStatus::kStalled:
      return fmt::format("no step lowered the NLL, though its gradient was not 0, as happens {}",
                         fitter.event_counts().has_negative_weights
                             ? "where the density nears 0 at an event of negative weight, so that "
                               "the NLL has no floor; narrow the ranges"
                             : "where the density is about to turn negative or a width nears 0");
    case kernels::LbfgsStatus::kBadStart: break;
  }
  const std::string reason = HostDensity(fitter.description(), fit.point).density_error();
  return fmt::format("the fit found no start with a likelihood: {}",
                     reason.empty() ? "the density is 0 at some events, so the model may need a "
                                      "background, or the observables a narrower range"
                                    : reason);
}

Json plain_result(const Fitter& fitter, const Fit& fit) {
  const EventCounts& event_counts = fitter.event_counts();
  Json result{{"nll", fit.nll()},
              {"nll_unit", fitter.nll_unit()},
              {"events",
               {{"fitted", event_counts.inside},
                {"weight", event_counts.weight},
                {"outside", event_counts.outside},
                {"missing", event_counts.missing}}},
              {"estimates", Json::object()},
              {"warnings", Json::array()}};
  for (size_t i = 0; i < fit.point.size(); ++i) {
    result["estimates"][fitter.description().parameters[i].name()] = {{"value", fit.point[i]},
                                                                      {"error", nullptr}};
  }
  return result;
}

Minimum minimum_near(Fitter& fitter, const Point& point) {
  const FitTask task{&fitter.data(), point};
  Minimum minimum{&fitter.data(), fitter.minimise({&task, 1}).front()};
  run_hesse(fitter, {&minimum, 1});
  return minimum;
}

Analysis::Analysis(Fitter& fitter, const Requests& requests, uint64_t seed, Point best,
                   std::vector<Metrics> converged)
    : fitter_(fitter),
      requests_(requests),
      profiler_(fitter, minimum_, errors_,
                requests.interval_level ? normal_quantile((1 + *requests.interval_level) / 2) : 1) {
  steps_.emplace_back([this, start = std::move(best), ends = std::move(converged)] {
    find_errors(start);
    for (std::string& sentence : fit_warnings(fitter_, minimum_)) warn(std::move(sentence));
    list_minima(ends);
    add_derived_estimates(fitter_.description(), minimum_.fit.point, errors_, result_);
    add_checks_on_events(fitter_, minimum_.fit.point, result_);
  });
  const size_t together = 2 * fitter.device().parallelism();
  for (std::span<const size_t> rest = requests_.intervals; !rest.empty();) {
    const auto some = rest.first(std::min(together, rest.size()));
    steps_.emplace_back([this, some] { find_intervals(some); });
    rest = rest.subspan(some.size());
  }
  for (const size_t parameter : requests.scans) {
    steps_.emplace_back([this, parameter] { scan(parameter); });
  }
  steps_.emplace_back([this] { warn_of_profiles(); });
  using enum HypothesisTest::Kind;
  for (const auto& [kind, parameter] :
       {std::pair{kSignificance, requests.significance}, {kLimit, requests.limit}}) {
    if (parameter) {
      steps_.emplace_back(std::bind_front(&Analysis::run_test, this, kind, *parameter, seed));
    }
  }
  if (requests.toys > 0) steps_.emplace_back([this, seed] { run_toys(seed); });
}

bool Analysis::advance(const kernels::StopSignal& stop) {
  while (!steps_.empty() && !stop.raised()) {
    const std::function<void()> step = std::move(steps_.front());
    steps_.pop_front();
    step();
  }
  return steps_.empty();
}

void Analysis::find_errors(const Point& best) {
  minimum_ = minimum_near(fitter_, best);
  errors_ = corrected_for_weights(fitter_, minimum_);
  result_ = plain_result(fitter_, minimum_.fit);
  result_["edm"] = minimum_.curvature.distance;
  if (requests_.interval_level) result_["interval_level"] = *requests_.interval_level;
  result_["errors_corrected_for_weights"] = fitter_.corrects_errors();
  const auto or_null = [](double value) { return std::isfinite(value) ? Json(value) : Json(); };
  for (size_t i = 0; i < best.size(); ++i) {
    Json& estimate = result_["estimates"][name_of(i)];
    estimate["error"] = or_null(errors_.error(i));
    if (errors_.is_at_limit[i]) estimate["at_limit"] = true;
    Json row;
    for (size_t j = 0; j < best.size(); ++j) {
      row.push_back(or_null(errors_.covariance(i, j) / (errors_.error(i) * errors_.error(j))));
    }
    result_["correlations"].push_back(std::move(row));
  }
}

void Analysis::list_minima(std::span<const Metrics> converged) {
  const std::vector<LocalMinimum> minima = distinct_minima(fitter_, converged, errors_);
  result_["distinct_minima"] = minima.size();
  for (const LocalMinimum& known :
       std::span(minima).first(std::min(minima.size(), kMaxListedMinima))) {
    Json values;
    for (size_t i = 0; i < known.point.size(); ++i) values[name_of(i)] = known.point[i];
    result_["minima"].push_back({{"nll", known.nll}, {"trials", known.trials}, {"values", values}});
  }
  if (minima.size() > 1 && minima[1].nll - minima[0].nll < fitter_.nll_unit() / 2) {
    warn(
        "Another minimum is about as deep as the best, and the errors describe only one. If two "
        "components can swap places, give them ranges that do not overlap.");
  }
}

void Analysis::find_intervals(std::span<const size_t> parameters) {
  const std::vector<Interval> found = profiler_.intervals(parameters);
  for (size_t i = 0; i < found.size(); ++i) {
    const auto& [lower, upper] = found[i];
    Json& estimate = result_["estimates"][name_of(parameters[i])];
    estimate["lower"] = crossing_json(lower);
    estimate["upper"] = crossing_json(upper);
    if (lower.is_limit) estimate["lower_at_limit"] = true;
    if (upper.is_limit) estimate["upper_at_limit"] = true;
    if (profiler_.first_guess(parameters[i]) > 0 && std::isnan(lower.offset + upper.offset)) {
      open_intervals_.push_back(name_of(parameters[i]));
    }
  }
}

void Analysis::scan(size_t parameter) {
  const Scan found = profiler_.scan(parameter, requests_.scan_points, requests_.scan_width);
  result_["scans"][name_of(parameter)] = {{"values", found.values},
                                          {"delta_nll", found.delta_nlls}};
}

void Analysis::warn_of_profiles() {
  if (!open_intervals_.empty()) {
    warn(fmt::format(
        "The profile interval of {} lacks an end: on the way there, the density turns negative, "
        "the NLL stays flat or the fits do not converge. fit.scan shows the profile.",
        join(open_intervals_)));
  }
  if (profiler_.largest_improvement() <= kNoticeableNll * fitter_.nll_unit()) return;
  warn(fmt::format(
      "A profile reached an NLL {:.3g} below the best fit's, so that is not the lowest minimum. "
      "Raise search.trials.",
      profiler_.largest_improvement()));
}

// Each call of these two runs one batch, and queues the next.
void Analysis::run_test(HypothesisTest::Kind kind, size_t parameter, uint64_t seed) {
  const char* key = kind == HypothesisTest::Kind::kLimit ? "limit" : "significance";
  try {
    if (!test_) {
      test_ = std::make_unique<HypothesisTest>(kind, parameter, fitter_, minimum_, profiler_,
                                               requests_, seed);
    }
    if (!test_->is_over()) {
      test_->run_batch();
      steps_.emplace_front([=, this] { run_test(kind, parameter, seed); });
      return;
    }
    result_[key] = test_->result();
    for (std::string& sentence : test_->warnings()) {
      if (!contains(result_["warnings"].get<Names>(), sentence)) warn(std::move(sentence));
    }
  } catch (const InputError& error) {
    warn(fmt::format("{} has no {}, as {}", name_of(parameter), key, error.what()));
  }
  test_.reset();
}

void Analysis::run_toys(uint64_t seed) {
  try {
    if (!toys_) {
      toys_ = std::make_unique<ToyStudy>(
          fitter_, minimum_, requests_.truth.value_or(minimum_.fit.point), requests_.toys, seed);
    }
    toys_->run_batch();
  } catch (const InputError& error) {
    warn(fmt::format("There are no toys, as {}", error.what()));
    return;
  }
  if (!toys_->is_over()) {
    steps_.emplace_back([this, seed] { run_toys(seed); });
    return;
  }
  const Json summary = result_["toys"] = toys_->summary();
  toy_table_ = toys_->table();
  toys_.reset();
  if (const size_t failed = summary.at("failed"); failed > 0) {
    warn(
        fmt::format("{} of {} gave no minimum with errors. They are left out, which may bias the "
                    "others' pulls.",
                    with_commas(failed), counted(requests_.toys, "toy")));
  }
  if (const size_t stopped = summary.at("at_limits"); stopped > 0) {
    warn(fmt::format("In {}, a parameter ended at a limit, which narrows its pulls.",
                     counted(stopped, "toy")));
  }
}

}  // namespace lockstep::engine::likelihood
