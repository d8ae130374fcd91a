#include "tests/support/fits.hpp"

#include "engine/registry.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::test {

Json json_of(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return Json::parse(text);
}

std::shared_ptr<const engine::likelihood::Description> description_of(const Json& sections) {
  return std::make_shared<engine::likelihood::Description>(
      engine::likelihood::Description::read(Node::from_json(sections, "a test")));
}

engine::Events unlabelled(const std::vector<std::vector<double>>& columns,
                          std::vector<double> weights) {
  engine::Events events{.target = {engine::Task::kDensity}};
  for (size_t i = 0; i < columns.size(); ++i) {
    events.train.features.columns.push_back(
        {.name = i < 3 ? std::string(1, "xyz"[i]) : fmt::format("x{}", i), .numbers = columns[i]});
  }
  weights.resize(columns.front().size(), 1);
  events.train.weights = std::move(weights);
  return events;
}

std::vector<double> normal_values(size_t count, double mean, double sigma, uint32_t index) {
  kernels::RandomSequence random(1, kernels::Stream::kToy, index);
  std::vector<double> values(count);
  for (double& value : values) value = mean + sigma * random.normal();
  return values;
}

std::vector<double> uniform_values(size_t count, double low, double high, uint32_t index) {
  kernels::RandomSequence random(2, kernels::Stream::kToy, index);
  std::vector<double> values(count);
  for (double& value : values) value = std::lerp(low, high, random.uniform());
  return values;
}

engine::likelihood::Fitter fitter_of(const Json& sections, const engine::Events& events,
                                     kernels::Device& device) {
  return {description_of(sections), events.train, device,
          search::defaults_of(engine::create_family("likelihood")->spec().settings)};
}

std::shared_ptr<const engine::Model> final_fit(const Json& study, const engine::Events& events,
                                               kernels::Device& device,
                                               const search::Config& settings) {
  const Node study_file = Node::from_json(study, "a test");
  const auto family = engine::create_family("likelihood", &study_file);
  const auto trainer = family->make_trainer(
      events, device,
      {.objective = "nll", .settings = search::defaults_of(family->spec().settings, settings)});
  const engine::Candidate candidate{
      search::defaults_of(family->spec().of(engine::Task::kDensity).parameters)};
  const auto finish = [](engine::Population& population) -> engine::FinalFitInput {
    population.advance(engine::Population::kToTheEnd, kernels::NeverStop());
    const engine::Evaluation evaluation = population.evaluate().front();
    if (!evaluation.reason.empty()) throw std::runtime_error(evaluation.reason);
    return {population.model(0), {evaluation.metrics}};
  };
  const engine::FinalFitInput trial = finish(*trainer->pack({&candidate, 1}));
  return finish(*trainer->final_fitter()->pack_final_fit(candidate, trial)).best_model;
}

}  // namespace lockstep::test
