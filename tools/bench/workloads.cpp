#include "tools/bench/workloads.hpp"

#include "tools/bench/networks.hpp"

namespace lockstep::bench {
namespace {

using Exercises = std::vector<Exercise>;

constexpr EventSet kAtlasLike{.rule = Rule::kProduct, .inputs = 35, .training = 32000};

// Under Rule::kProduct the best linear model has a relative loss of 0.62, so a half needs the
// hidden layers.
std::vector<Bar> beyond_linear() { return {{1, 0.9}, {0.5, 0.5}}; }

Training online() { return {.optimizer = "sgd", .batch_size = 1}; }

auto same_shape(EventSet events, const Layers& hidden, const Training& training,
                const std::vector<Bar>& bars) {
  return [=](size_t networks) -> Exercises {
    return {{events, trained_alike({networks, hidden}, training), bars}};
  };
}

Exercises mixed(size_t networks) {
  return {{kAtlasLike, trained_alike(mixed_shapes(networks), {}), beyond_linear()}};
}

// Wider sets have fewer events, so that none has most of the work. As in any search, some networks
// learn little: a deep one of sigmoids, say, in a few large steps of plain SGD.
Exercises realistic(size_t networks) {
  Exercises exercises;
  const auto add = [&](const EventSet& events, Bar many, Bar best) {
    const Bar stable{0.9, 2};
    exercises.push_back(
        {events, searched_networks(networks, exercises.size()), {stable, many, best}, 4});
  };
  add({.rule = Rule::kProduct, .inputs = 10, .training = 32000}, {0.6, 0.9}, {0.15, 0.5});
  add({.rule = Rule::kProduct, .inputs = 30, .training = 32000, .weighted = true}, {0.6, 0.9},
      {0.15, 0.5});
  add({.rule = Rule::kSurface, .inputs = 100, .outputs = 2, .training = 16000}, {0.6, 0.9},
      {0.3, 0.5});
  add({.rule = Rule::kLargest, .inputs = 512, .outputs = 10, .training = 8000}, {0.3, 0.9},
      {0.15, 0.6});
  return exercises;
}

// In so few steps of so small a rate, the loss only falls from above that of guessing to 0.99 of
// it. The validation events measure that to 0.002.
Exercises tandem(size_t networks) {
  const EventSet events{.rule = Rule::kLargest, .inputs = 378, .outputs = 71, .training = 262144};
  const Training training{.activation = "sigmoid",
                          .optimizer = "sgd",
                          .batch_size = 8192,
                          .lowest_rate = 0.01,
                          .highest_rate = 0.01};
  return {{events, trained_alike({networks, Layers{2048}}, training), {{1, 0.998}}, 10}};
}

// A network without shortcuts from L. Prechelt, PROBEN1, Technical Report 21/94, Universität
// Karlsruhe, tables 10 and 11. Two classes take one output here.
Workload proben1(const std::string& problem, Rule rule, const Layers& widths) {
  const EventSet events{rule, widths.front(), widths.back(), 6000};
  const Layers hidden(widths.begin() + 1, widths.end() - 1);
  return {.name = "proben1-" + problem,
          .exercises = same_shape(events, hidden, online(), {{1, 1.1}, {0.4, 0.5}}),
          .usual = Usual::kNowhere};
}

}  // namespace

const std::vector<Workload>& workloads() {
  static const std::vector<Workload> all{
      {"uniform", same_shape(kAtlasLike, {64, 32}, {}, beyond_linear())},
      {"mixed", mixed},
      {"realistic", realistic},
      {"online-small",
       same_shape({.rule = Rule::kProduct, .inputs = 4, .training = 6000}, {9}, online(),
                  beyond_linear()),
       4 * kGpuPopulation},
      {"online-atlas", same_shape(kAtlasLike, {40}, online(), beyond_linear())},
      {"single",
       same_shape({.rule = Rule::kSign, .inputs = 35, .training = 32000}, {64, 32},
                  {.lowest_rate = 1e-3, .highest_rate = 1e-3}, {{1, 0.1}}),
       1},
      {"tandem", tandem, 1, Usual::kOnGpus},
      proben1("building", Rule::kSurface, {14, 16, 3}),
      proben1("cancer", Rule::kSign, {9, 4, 2, 1}),
      proben1("card", Rule::kSign, {51, 32, 1}),
      proben1("diabetes", Rule::kSign, {8, 32, 1}),
      proben1("gene", Rule::kLargest, {120, 4, 2, 3}),
      proben1("glass", Rule::kLargest, {9, 16, 8, 6}),
      proben1("thyroid", Rule::kLargest, {21, 16, 8, 3})};
  return all;
}

}  // namespace lockstep::bench
