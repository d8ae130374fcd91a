// Tiny studies of every family, with most of the keys among them.
#pragma once

#include <fmt/format.h>

#include "tests/fuzz/target.hpp"

namespace lockstep::fuzz {

// Writes events.csv, which they read.
inline std::filesystem::path events_file() {
  std::string csv = "x,y,gap,kind,label,w,id\n";
  for (int row = 0; row < 48; ++row) {
    csv += fmt::format("{},{},{},{},{},{},{}\n", row * 7 % 31 / 4.0, row * row % 17 - 8,
                       row % 9 == 0 ? "" : std::to_string(row % 5), "pqr"[row % 3],
                       "ab"[row / 2 % 2], 1 + row % 2, row);
  }
  return scratch_file("events.csv", csv);
}

inline Names tiny_studies() {
  return {R"(name: climb
seed: 1
data: {path: events.csv, target: label, signal: a, weight: w, ignore: [id], missing: [-999]}
space:
  hidden: {layers: {min: 1, max: 2}, width: {min: 2, max: 4, step: 2}}
  activation: [tanh, relu]
  learning_rate: {min: 1e-3, max: 0.1, log: true}
  scaling: quantile
  embedding_bins: 3
  epochs: &few 2
  patience: *few
objective: [auc, ams]
physics: {signal_yield: 10, background_yield: 100}
search: {method: hill_climb, trials: 2, population: 2, restart_after: 2}
)",
          R"(data:
  path: events.csv
  target: kind
  features: [x, y]
  balance_classes: true
  split: {folds: 2, test: 0.2, event_number: id}
space: {hidden: [[2], []], scaling: decorrelate, epochs: 3, optimizer: sgd, momentum: [0, 0.9]}
search: {method: tpe, trials: 2, pruning: halving, rounds: 2, factor: 2}
final: {finalists: 1, seeds: 1, ensemble: 2}
)",
          R"(data: {path: events.csv, target: [x, y], task: regression, features: [gap, kind]}
space: {hidden: [2], scaling: robust, epochs: 1, dropout: {min: 0, max: 0.3, step: 0.1}}
search: {method: grid, points: 3, trials: 1}
)",
          R"(data:
  path: {path: events.csv, cross_section: 2, sum_of_weights: w, parameters: {m: 3}}
  luminosity: 10
  target: kind
  signal: q
  features: [y]
  independent_of: x
  parameters: [m]
space: {hidden: [2], epochs: 1, planing: 1}
objective: [f1, ams]
)",
          R"(model: bnn
data: {path: events.csv, target: x, features: [y], split: {time: id}}
space: {hidden: [], prior_scales: inferred, step_size: 0.05, leapfrog_steps: 2}
sampler: {chains: 2, warmup: 20, draws: 8}
)",
          R"(model: bnn
data: {path: events.csv, target: label, features: [y, kind]}
space: {hidden: [1], step_size: {min: 0.01, max: 0.1}, leapfrog_steps: 2}
sampler: {chains: 1, warmup: 20, draws: 8, final: {draws: 8}}
search: {method: sobol, trials: 1}
)",
          R"(model: gmm
data: {path: events.csv, features: [x, y], split: {validation: 0, test: 0}}
space: {components: {min: 2, max: 3}, covariance: [full, tied], restarts: 1}
objective: bic
search: {method: random, trials: 1}
)",
          R"(model: likelihood
data: {path: events.csv}
observables: {x: {min: 0, max: 8}}
parameters:
  m: {value: 4, min: 1, max: 7, constraint: {mean: 4, sigma: 0.5}}
  s: 2
  n: {value: 20, min: 0, max: 100}
  b: {value: 20, min: 0, max: 100}
species:
  - {yield: n, pdf: {crystal_ball: {x: x, mean: m, sigma: s, alpha: 1, n: 3}}}
  - {yield: b, pdf: {exponential: {x: x, slope: -0.1}}}
fit: {intervals: [m], scan: [n], scan_points: 2}
toys: {count: 2, truth: values}
search: {trials: 2}
)",
          R"(model: likelihood
data: {toy: 20}
observables: {x: {min: 0, max: 8}, y: {min: -1, max: 1}}
parameters: {f: {value: 0.5}, m: {value: 4, min: 1, max: 7}}
pdf:
  product:
    - sum:
        fractions: [f, 0.2]
        pdfs:
          - gaussian: {x: x, mean: m, sigma: 1}
          - breit_wigner: {x: x, mean: m, width: 2}
          - uniform: {x: x}
    - chebyshev: {x: y, coefficients: [0.1, -0.2]}
sampler: {chains: 2, warmup: 20, draws: 8}
search: {trials: 1}
)"};
}

}  // namespace lockstep::fuzz
