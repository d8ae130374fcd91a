#include "tests/support/fits.hpp"

#include "engine/families/likelihood/family.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::test {

Json json_of(std::string text) {
  std::ranges::replace(text, '\'', '"');
  return Json::parse(text);
}

std::shared_ptr<const likelihood::Description> description_of(const Json& sections) {
  return std::make_shared<likelihood::Description>(
      likelihood::Description::read(Node::from_json(sections, "a test")));
}

Events unlabelled(const std::vector<std::vector<double>>& columns, std::vector<double> weights) {
  Events events{.target = {Task::kDensity}};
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

likelihood::Fitter fitter_of(const Json& sections, const Events& events, kernels::Device& device) {
  return {description_of(sections), events.train, device,
          defaults_of(likelihood::family().settings())};
}

std::unique_ptr<Model> final_fit(const Json& study, const Events& events, kernels::Device& device,
                                 const Config& settings) {
  const auto family = likelihood::family().shaped_by(Node::from_json(study, "a test"));
  const auto engine = family->prepare(
      events, device, {.objective = "nll", .settings = defaults_of(family->settings(), settings)});
  Candidate candidate{defaults_of(family->parameters(Task::kDensity))};
  std::unique_ptr<Model> model;
  for (int stage = 0; stage < 2; ++stage) {
    candidate.winner = std::move(model);
    const auto population = engine->pack({&candidate, 1});
    population->advance(Population::kToTheEnd, kernels::NeverStop());
    const Evaluation evaluation = population->evaluate().front();
    if (!evaluation.reason.empty()) throw std::runtime_error(evaluation.reason);
    candidate.rivals = {evaluation.metrics};
    model = population->model(0);
  }
  return model;
}

}  // namespace lockstep::test
