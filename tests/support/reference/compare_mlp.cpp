#include "tests/support/reference/compare_mlp.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "tests/support/reference/mlp.hpp"

namespace lockstep::test {
namespace {

// Errors are relative, in the Euclidean norm. A result may be off by kRoundings units of rounding
// of its operands (2^-24 in float32, 2^-11 in float16), for the sums and functions along the way.
// To that comes kSensitivity times what rounding the operands does to the reference itself, which
// is large where a relu lands on the other side of 0 or Adam divides by a gradient near 0.
struct Precision {
  int bits;
  double roundings;
};
constexpr Precision kFloat32{24, 512};  // It also covers the reference's differences, good to 1e-8.
constexpr Precision kMixed{11, 8};
constexpr double kSensitivity = 3;

Weights read(MlpState& state, MlpState::Array array, double scale = 1) {
  Weights weights;
  for (int l = 0; l < state.shape().depth; ++l) {
    const kernels::MlpLayer& layer = state.shape().layers[l];
    Grid& matrix = weights.emplace_back(layer.inputs + 1, Vector(layer.outputs));
    for (int i = 0; i <= layer.inputs; ++i) {
      for (int j = 0; j < layer.outputs; ++j) matrix[i][j] = scale * state.at(array, l, i, j);
    }
  }
  return weights;
}

double distance(const Grid& a, const Grid& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < a[i].size(); ++j) sum += std::pow(a[i][j] - b[i][j], 2);
  }
  return std::sqrt(sum);
}

// An Outcome is the state after training, in the reference's terms.
struct Outcome {
  Weights weights, first, second;
  Grid losses{1};  // [0][epoch]
};

Outcome train_reference(const search::Config& config, const Start& start,
                        const engine::EncodedSample& events, int bits) {
  ReferenceMlp network(config, start, bits);
  Outcome outcome;
  for (int epoch = 0; epoch < config.integer("epochs"); ++epoch) {
    outcome.losses[0].push_back(network.train_epoch(events, epoch));
  }
  return {network.weights(), network.first_moments(), network.second_moments(), outcome.losses};
}

// The kernels keep discounted sums where Adam's paper has means.
double sum_to_mean(const search::Config& config, const char* beta) {
  return config.text("optimizer") == "adam" ? 1 - config.real(beta) : 1;
}

Start start_of(MlpState& state, const search::Config& config) {
  return {read(state, MlpState::kWeights),
          read(state, MlpState::kSecondMoments, sum_to_mean(config, "beta2"))};
}

Outcome outcome_of(MlpState state, const search::Config& config,
                   const engine::Evaluation& evaluation) {
  Start reached = start_of(state, config);
  return {std::move(reached.weights),
          read(state, MlpState::kFirstMoments, sum_to_mean(config, "beta1")),
          std::move(reached.second_moments),
          {evaluation.curves.at(0).values}};
}

// From moments of 0, Adam's first step is the sign of each gradient, and float16 cannot tell the
// sign of the smallest ones. So second moments start at a hundredth of their layer's usual value.
// AdamsFirstStepIsTheSignOfItsGradient covers the step that this avoids.
void warm_up(MlpState& state, const search::Config& config, const engine::EncodedSample& events) {
  const Weights usual = train_reference(config, start_of(state, config), events, 53).second;
  for (int l = 0; l < state.shape().depth; ++l) {
    const kernels::MlpLayer& layer = state.shape().layers[l];
    double mean = 0;
    for (const Vector& row : usual[l]) mean += std::reduce(row.begin(), row.end());
    mean /= (layer.inputs + 1) * layer.outputs;
    const auto sum = static_cast<float>(mean / 100 / sum_to_mean(config, "beta2"));
    for (int i = 0; i <= layer.inputs; ++i) {
      std::fill_n(&state.at(MlpState::kSecondMoments, l, i, 0), layer.outputs, sum);
    }
  }
}

testing::AssertionResult agrees(const Outcome& found, const search::Config& config,
                                const Start& start, const engine::EncodedSample& events,
                                Precision precision) {
  const Weights& initial = start.weights;
  const Outcome exact = train_reference(config, start, events, 53);
  const Outcome rounded = train_reference(config, start, events, precision.bits);
  const double unit = precision.roundings * std::ldexp(1, -precision.bits);
  std::string errors;
  const auto compare = [&](const std::string& what, auto part, double size) {
    const double error = distance(part(found), part(exact));
    const double allowed = unit * size + kSensitivity * distance(part(rounded), part(exact));
    if (error <= allowed) return;
    errors += fmt::format("\n  {}: off by {:.3g}, where {:.3g} is allowed", what, error / size,
                          allowed / size);
  };
  const auto norm = [](const Grid& matrix) {
    return distance(matrix, Grid(matrix.size(), Vector(matrix[0].size())));
  };
  compare(
      "losses", [](const Outcome& o) { return o.losses; }, norm(exact.losses));
  for (size_t l = 0; l < initial.size(); ++l) {
    const std::string layer = fmt::format(" of layer {}", l);
    // Weights are compared by how far they moved. Storing them in float32 rounds them at each step.
    const double stored = 4 * std::ldexp(norm(initial[l]), -kFloat32.bits) / unit;
    compare(
        "weights" + layer, [&](const Outcome& o) { return o.weights[l]; },
        distance(exact.weights[l], initial[l]) + stored);
    compare(
        "first moments" + layer, [&](const Outcome& o) { return o.first[l]; },
        norm(exact.first[l]));
    compare(
        "second moments" + layer, [&](const Outcome& o) { return o.second[l]; },
        norm(exact.second[l]));
  }
  if (errors.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << dump(config.json()) << errors;
}

}  // namespace

std::vector<testing::AssertionResult> AgainstReference::compare(const Problem& problem,
                                                                const std::vector<Changes>& cases,
                                                                const Changes& distortion) const {
  const engine::Events events = make_events(problem);
  std::vector<search::Config> configs;
  configs.reserve(cases.size());
  for (const Changes& changes : cases) configs.push_back(mlp_config(changes, events.target.task));
  const auto trainer = prepare(events, problem.classes == 0 ? "rmse" : "log_loss");
  engine::Sample train = events.train;
  const engine::Encoding encoding = engine::Encoding::for_training(events.target, train);
  const engine::EncodedSample encoded = encoding.encode(train);
  std::vector<engine::Candidate> candidates = fresh(configs);
  auto population = trainer->pack(candidates);
  std::vector<Start> starts;
  for (size_t i = 0; i < configs.size(); ++i) {
    MlpState state(population->save(i), configs[i], events);
    if (is_mixed()) warm_up(state, configs[i], encoded);
    starts.push_back(start_of(state, configs[i]));
    candidates[i].snapshot = state.snapshot();
  }
  population = train_to_end(*trainer, candidates);
  const std::vector<engine::Evaluation> evaluations = population->evaluate();

  std::vector<testing::AssertionResult> results;
  for (size_t i = 0; i < configs.size(); ++i) {
    search::Config& config = configs[i];
    if (evaluations[i].state != engine::Evaluation::State::kComplete) {
      results.push_back(testing::AssertionFailure()
                        << dump(config.json()) << evaluations[i].reason);
      continue;
    }
    const Outcome found = outcome_of({population->save(i), config, events}, config, evaluations[i]);
    for (const auto& [name, value] : distortion) config.set(name, value);
    results.push_back(agrees(found, config, starts[i], encoded, is_mixed() ? kMixed : kFloat32));
  }
  return results;
}

}  // namespace lockstep::test
