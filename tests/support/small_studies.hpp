// These are quick studies of each family, on the events that a Workspace has.
#pragma once

namespace lockstep::test {

constexpr const char* kSmallChains = R"(model: bnn
data: {path: events.csv, target: eta1, features: [eta2, pt1]}
space: {hidden: [2], step_size: {min: 0.001, max: 0.02}, leapfrog_steps: 3}
sampler: {chains: 2, warmup: 20, draws: 40}
search: {method: random, trials: 4}
)";

constexpr const char* kSmallMixture = R"(model: gmm
data: {path: events.csv, features: [eta1, eta2]}
space: {components: [1, 2], covariance: [full, diagonal], restarts: 2}
search: {method: grid}
)";

constexpr const char* kSmallFit = R"(model: likelihood
data: {toy: true}
observables: {x: {min: 0, max: 10}}
parameters:
  m: {value: 5, min: 4, max: 6}
  s: {value: 0.5, min: 0.2, max: 2}
  peak: {value: 700, min: 0, max: 3000}
  rest: {value: 800, min: 0, max: 3000}
species:
  - {yield: peak, pdf: {gaussian: {x: x, mean: m, sigma: s}}}
  - {yield: rest, pdf: {exponential: {x: x, slope: -0.1}}}
search: {method: random, trials: 4}
)";

}  // namespace lockstep::test
