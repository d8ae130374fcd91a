#include "studies/diagnostics/model_evaluator.hpp"

#include "engine/evaluation/supervised_metrics.hpp"
#include "engine/models/on_gpu.hpp"
#include "studies/final/interval.hpp"
#include "studies/final/overtraining.hpp"
#include "studies/final/spread.hpp"
#include "studies/final/test_scores.hpp"

namespace lockstep::studies {
namespace {

// Between these, as many training events are scored as the test has.
constexpr size_t kMinSeenEvents = 5000;
constexpr size_t kMaxSeenEvents = 200000;
constexpr size_t kMaxHeldOutEvents = 20000;

// The factors multiply the events' weights. There may be none.
double mean_log_density(const engine::Sample& events, const engine::Predictions& logarithms,
                        std::span<const float> factors = {}) {
  double total = 0;
  double sum = 0;
  for (size_t e = 0; e < events.size(); ++e) {
    const double weight = events.weights[e] * (factors.empty() ? 1 : factors[e]);
    total += weight;
    sum += weight * logarithms.values[e];
  }
  return sum / total;
}

}  // namespace

ModelEvaluator::ModelEvaluator(const Study& study, kernels::Device& device)
    : study_(study),
      device_(device),
      target_(study.events.target),
      is_for_physics_(target_.cuts.enabled || study.data.weight ||
                      (!study.data.balance_classes && study.events.train.is_weighted())) {
  const engine::Events& events = study.events;
  const bool plots_all = !study.spec().data.holds_out;
  seen_ = plots_all
              ? events.train
              : events.training_subsample(std::clamp(affordable_events(target_, events.test.size()),
                                                     kMinSeenEvents, kMaxSeenEvents));
  if (events.test.size() == 0) {
    held_out_ = HeldOut::of(events, affordable_events(target_, kMaxHeldOutEvents));
  }
  if (target_.task == engine::Task::kRegression && study.spec().can.ensembles && !study.final) {
    for_intervals_ = HeldOutEvents::of(events).folds;
  }
}

engine::Predictions ModelEvaluator::predict(const engine::Model& model,
                                            const engine::Sample& events) const {
  return predict_sample(*engine::OnGpu(model, device_), events);
}

void ModelEvaluator::adapt_to_mean(const engine::Model& ensemble,
                                   engine::Calibration& calibration) const {
  calibration.adapt_to_mean(*engine::OnGpu(ensemble, device_), study_.background);
}

std::shared_ptr<const engine::Model> ModelEvaluator::with_intervals(
    const std::shared_ptr<const engine::Model>& model) const {
  if (for_intervals_.empty() || engine::Calibration::of(*model).intervals) return nullptr;
  const auto* folds = dynamic_cast<const engine::Ensemble*>(model.get());
  const engine::Ensemble plain = folds != nullptr ? *folds : engine::Ensemble(target_, {{model}});
  std::vector<engine::Predictions> predictions(for_intervals_.size());
  for (int fold = 0; fold < std::ssize(predictions); ++fold) {
    if (plain.members_of(fold).empty()) continue;
    const engine::Sample& events = for_intervals_[fold];
    predictions[fold] =
        predict_sample(*engine::OnGpu(plain, device_), events, std::vector(events.size(), fold));
  }
  return std::make_shared<engine::Ensemble>(
      target_, plain.members(),
      engine::Calibration{.intervals = fit_intervals(study_, for_intervals_, predictions)});
}

const engine::Predictions& ModelEvaluator::on_test(const engine::Model& model) {
  if (on_test_.rows() == 0) on_test_ = predict(model, study_.events.test);
  return on_test_;
}

const engine::Predictions& ModelEvaluator::on_seen(const engine::Model& model) {
  if (on_seen_.rows() == 0) on_seen_ = predict(model, seen_);
  return on_seen_;
}

std::vector<results::OvertrainingCheck> ModelEvaluator::check_against_test(
    const engine::Model& model) {
  return check_overtraining(target_, seen_, on_seen(model), study_.events.test, on_test(model));
}

engine::Metrics ModelEvaluator::score(const engine::Model& model,
                                      const engine::Metrics& validation) {
  if (target_.task == engine::Task::kDensity) {
    return {{"log_likelihood", mean_log_density(study_.events.test, on_test(model))}};
  }
  engine::Metrics metrics = model.score(study_.events.test);
  if (target_.cuts.enabled || study_.own_metric) {
    engine::update_metrics(
        metrics,
        test_metrics(study_, on_test(model), engine::Calibration::of(model).decision, validation));
  }
  return metrics;
}

size_t ModelEvaluator::prediction_rows() const {
  return study_.events.test.size() * (target_.independent_of.empty() ? 1 : 2) + seen_.size() +
         2 * study_.background.size() + held_out_.events.size() / study_.events.fold_count();
}

results::ModelDiagnostics ModelEvaluator::diagnose(const engine::Model& model,
                                                   const results::StudySummary& summary) {
  const bool is_tested = study_.events.test.size() > 0;
  const HeldOut held_out = held_out_.known_to(model);
  const engine::Sample& unseen = is_tested ? study_.events.test : held_out.events;
  results::ModelDiagnostics diagnostics{summary.final_model()};
  engine::Plots plots;
  if (target_.task == engine::Task::kDensity) {
    if (is_tested) measure_density(model, summary.test, diagnostics);
  } else if (unseen.size() > 0) {
    engine::Predictions validated;
    if (is_tested) {
      measure_predictions(model, summary, diagnostics);
    } else {
      validated = held_out.predict(*engine::OnGpu(model, device_));
    }
    // Under cross-validation both samples are the same events, which the test does not allow.
    if (!is_tested && held_out.folds.empty()) {
      diagnostics.overtraining =
          check_overtraining(target_, seen_, on_seen(model), unseen, validated);
    }
    const Outputs outputs{target_,
                          {seen_, on_seen(model)},
                          {unseen, is_tested ? on_test_ : validated},
                          is_tested ? "test" : "validation",
                          diagnostics.overtraining,
                          engine::Calibration::of(model).decision,
                          is_for_physics_};
    plots = target_.task == engine::Task::kRegression ? regression_plots(outputs)
                                                      : classifier_plots(outputs);
    Findings findings = check_calibration(model, outputs, held_out.folds);
    std::ranges::move(findings.plots, std::back_inserter(plots));
    diagnostics.findings = {dump(findings.json), std::move(findings.tables)};
  }
  std::ranges::move(model.plots(seen_, unseen), std::back_inserter(plots));
  diagnostics.plots = dump(engine::plots_json(plots));
  return diagnostics;
}

// Intervals cover the validation events by construction, so only test events can check them.
Findings ModelEvaluator::check_calibration(const engine::Model& model, const Outputs& outputs,
                                           std::span<const int> folds) const {
  Findings findings;
  if (!study_.spec().can.ensembles) return findings;
  const engine::Calibration& calibration = engine::Calibration::of(model);
  add_yields(outputs, findings);
  add_parameter_points(outputs, study_.data.parameters.size(), findings);
  if (calibration.intervals && study_.events.test.size() > 0) {
    add_coverage(outputs, *calibration.intervals, findings);
  }
  if (calibration.independence) {
    const engine::Ensemble plain(target_, dynamic_cast<const engine::Ensemble&>(model).members());
    const engine::Sample& events = outputs.unseen.events;
    const engine::Predictions before =
        predict_sample(*engine::OnGpu(plain, device_), events, folds);
    add_sculpting({target_, outputs.seen, {events, before}, outputs.unseen_name}, outputs,
                  findings);
  }
  return findings;
}

void ModelEvaluator::measure_density(const engine::Model& model, const engine::Metrics& test,
                                     results::ModelDiagnostics& diagnostics) {
  const engine::Sample& events = study_.events.test;
  if (test.empty()) return;
  diagnostics.score = test.front();
  const engine::Predictions& logarithms = on_test(model);
  const auto mean = [&](std::span<const float> factors) {
    return mean_log_density(events, logarithms, factors);
  };
  diagnostics.interval = interval_of({test.front().name}, mean,
                                     {target_, events, study_.test_clusters}, study_.search.seed);
}

void ModelEvaluator::measure_predictions(const engine::Model& model,
                                         const results::StudySummary& summary,
                                         results::ModelDiagnostics& diagnostics) {
  const std::string& objective = study_.objective().name;
  if (const std::optional<results::FinalEvaluation>& stored = summary.final_evaluation) {
    on_test(model);
    diagnostics.score = {objective, engine::value_of(summary.test, objective)};
    diagnostics.interval = stored->ensemble.interval;
    diagnostics.overtraining = stored->overtraining;
    return;
  }
  const std::string name =
      study_.own_metric ? objective : engine::prediction_metric(target_, objective).name;
  diagnostics.score = {name, engine::value_of(summary.test, name)};
  diagnostics.interval = test_interval(
      study_, on_test(model), engine::Calibration::of(model).decision, summary.final_metrics());
  diagnostics.overtraining = check_against_test(model);
}

}  // namespace lockstep::studies
