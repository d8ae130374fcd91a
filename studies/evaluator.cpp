#include "studies/evaluator.hpp"

#include "base/system/parallel.hpp"
#include "studies/config/space_section.hpp"
#include "studies/config/study_file.hpp"
#include "studies/run/runner.hpp"
#include "studies/run/trial_scorer.hpp"
#include "studies/run/wave.hpp"

namespace lockstep::studies {

Evaluator::Evaluator(const Node& root, const engine::DeviceChoice& choice, const Warn& warn)
    : space_(root.section("space")),
      device_(engine::open_device(choice, warn)),
      warn_(std::make_shared<Warn>(warn)) {
  limit_host_threads(choice.threads);
  // Only search.folds applies here, so the other keys of `search` are dropped.
  Node unsearched = root;
  if (Node* search = find_named(unsearched.children, "search")) {
    std::erase_if(search->children, [](const Node& key) { return key.name != "folds"; });
  }
  study_ = read_study(unsearched, "evaluation", warn);
  engine::TrainerOptions options =
      study_.trainer_options([to = warn_](const std::string& text) { (*to)(text); });
  options.varying = names_of(study_.spec().of(study_.events.target.task).parameters);
  trainer_ = make_trainer(study_, *device_, options);
}

search::Config Evaluator::complete(const Node& given, const Warn& warn) const {
  const std::vector<search::Parameter> parameters = parameters_of(study_);
  if (!given.is_map()) given.expected("a map from hyperparameters to values");
  given.allow_only(names_of(parameters));
  Node merged = given;
  for (const Node& fixed : space_.children) {
    if (given.find(fixed.name) == nullptr) merged.children.push_back(fixed);
  }
  const search::Space space = read_space(merged, parameters, warn);
  for (const auto& [parameter, domain] : space.dimensions()) {
    if (domain->size() <= 1 || merged.find(parameter.name) == nullptr ||
        !space.can_be_active(parameter)) {
      continue;
    }
    given.fail("{} needs one value here, and has a choice of them.", parameter.name);
  }
  return space.first();
}

std::vector<results::Trial> Evaluator::evaluate(std::span<const Node> configs,
                                                const kernels::StopSignal& stop, const Warn& warn) {
  *warn_ = warn;
  const std::vector<int> folds = scored_folds_of(study_);
  std::vector<engine::Candidate> candidates;
  for (const Node& given : configs) {
    const search::Config config =
        complete(given, [](const std::string& /*that a value has no effect*/) {});
    for (const int fold : folds) candidates.push_back({.config = config, .fold = fold});
  }
  Profile profile;
  const RunHooks hooks{.interrupt = stop, .warn = warn, .profile = profile};
  const RunContext context{study_, *device_, *trainer_, hooks};
  TrialScorer scorer(study_, warn);
  std::vector<results::Trial> trials;
  while (trials.size() < configs.size()) {
    const std::span waiting = std::span(candidates).subspan(trials.size() * folds.size());
    Wave wave(context, waiting, folds.size(), stop);
    if (stop.raised()) break;
    for (size_t i = 0; i < wave.trials(); ++i) {
      const results::Trial trial{.number = std::ssize(trials),
                                 .config = waiting[i * folds.size()].config};
      trials.push_back(scorer.finish(trial, wave.take_evaluation(i)).trial);
    }
  }
  return trials;
}

}  // namespace lockstep::studies
