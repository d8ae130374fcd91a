#include "tests/support/reference/compare_mlp.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "engine/families/shared_parameters.hpp"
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
  int moment_bits = 53;
};
constexpr Precision kFloat32{24, 512};  // It also covers the reference's differences, good to 1e-8.
constexpr Precision kMixed{11, 8};
constexpr Precision kMixedWithShortMoments{11, 8, 8};
constexpr double kSensitivity = 3;

// Returns where each row of the reference's weights is among a job's, as [part][row].
std::vector<std::vector<std::span<float>>> rows_of(MlpState& state, MlpState::Array array) {
  std::vector<std::vector<std::span<float>>> parts;
  const std::span<float> all = state.whole(array);
  for (const kernels::MlpLayer& layer : std::span(state.shape().layers, state.shape().depth)) {
    auto& rows = parts.emplace_back();
    for (int i = 0; i <= layer.inputs; ++i) {
      rows.push_back(all.subspan(layer.offset + i * layer.stride(), layer.outputs));
    }
  }
  if (const kernels::MlpEmbedding& e = state.shape().embedding; e.exists()) {
    parts.push_back({all.subspan(e.gains_at(), e.outputs())});
    parts.push_back({all.subspan(e.frequencies_at(), e.periodic())});
    parts.push_back({all.subspan(e.phases_at(), e.periodic())});
    parts.push_back({all.subspan(e.table_at(), static_cast<size_t>(e.levels) * e.width)});
  }
  return parts;
}

Weights read(MlpState& state, MlpState::Array array, double scale = 1) {
  Weights weights;
  for (const auto& rows : rows_of(state, array)) {
    Grid& matrix = weights.emplace_back();
    for (const std::span<float> row : rows) {
      for (double& value : matrix.emplace_back(row.begin(), row.end())) value *= scale;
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
  Weights average;
};

Outcome train_reference(const search::Config& config, const Start& start,
                        const engine::EncodedSample& events, Rounding rounding = {}) {
  ReferenceMlp network(config, start, rounding);
  Outcome outcome;
  for (int epoch = 0; epoch < config.integer("epochs"); ++epoch) {
    outcome.losses[0].push_back(network.train_epoch(events, epoch));
  }
  return {network.weights(), network.first_moments(), network.second_moments(), outcome.losses,
          network.average()};
}

// The kernels keep discounted sums where Adam's paper has means.
double sum_to_mean(const search::Config& config, const char* beta) {
  return config.text("optimizer") != "sgd" ? 1 - config.real(beta) : 1;
}

Start start_of(MlpState& state, const search::Config& config,
               const engine::InputLayout& layout = {}) {
  return {read(state, MlpState::kWeights),
          read(state, MlpState::kSecondMoments, sum_to_mean(config, "beta2")), layout};
}

Outcome outcome_of(MlpState state, const search::Config& config,
                   const engine::Evaluation& evaluation) {
  Start reached = start_of(state, config);
  return {std::move(reached.weights),
          read(state, MlpState::kFirstMoments, sum_to_mean(config, "beta1")),
          std::move(reached.second_moments),
          {evaluation.curves.at(0).values},
          read(state, config.real("weight_average") > 0 ? MlpState::kAverage : MlpState::kWeights)};
}

// From moments of 0, Adam's first step is the sign of each gradient, and float16 cannot tell the
// sign of the smallest ones. So second moments start at a hundredth of their layer's usual value.
// AdamsFirstStepIsTheSignOfItsGradient covers the step that this avoids.
void warm_up(MlpState& state, const search::Config& config, const engine::InputLayout& layout,
             const engine::EncodedSample& events) {
  const Weights usual = train_reference(config, start_of(state, config, layout), events).second;
  const auto parts = rows_of(state, MlpState::kSecondMoments);
  for (size_t l = 0; l < parts.size(); ++l) {
    double mean = 0;
    for (const Vector& row : usual[l]) mean += std::reduce(row.begin(), row.end());
    mean /= static_cast<double>(usual[l].size() * usual[l][0].size());
    const auto sum = static_cast<float>(mean / 100 / sum_to_mean(config, "beta2"));
    for (const std::span<float> row : parts[l]) std::ranges::fill(row, sum);
  }
}

testing::AssertionResult agrees(const Outcome& found, const search::Config& config,
                                const Start& start, const engine::EncodedSample& events,
                                Precision precision) {
  const Weights& initial = start.weights;
  const Outcome exact = train_reference(config, start, events);
  const Outcome rounded =
      train_reference(config, start, events, {precision.bits, precision.moment_bits});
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
        "average" + layer, [&](const Outcome& o) { return o.average[l]; },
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
  const auto trainer =
      prepare(events, problem.classes == 0 ? "rmse" : "log_loss", {"category_embedding"});
  engine::Sample train = events.train;
  const engine::Encoding encoding = engine::Encoding::for_training(
      events.target, train, engine::preprocessing_of(configs.front()));
  const engine::InputLayout layout = encoding.preprocessing.layout();
  const engine::EncodedSample encoded = encoding.encode(train);
  std::vector<engine::Candidate> candidates = fresh(configs);
  auto population = trainer->pack(candidates);
  std::vector<Start> starts;
  for (size_t i = 0; i < configs.size(); ++i) {
    MlpState state(population->save(i), configs[i], events);
    if (is_mixed()) warm_up(state, configs[i], layout, encoded);
    starts.push_back(start_of(state, configs[i], layout));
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
    const bool has_short_moments = config.text("optimizer") == "adam" &&
                                   trainer->kernel_for(candidates[i]).name.starts_with("layerwise");
    const Precision mixed = has_short_moments ? kMixedWithShortMoments : kMixed;
    for (const auto& [name, value] : distortion) config.set(name, value);
    results.push_back(agrees(found, config, starts[i], encoded, is_mixed() ? mixed : kFloat32));
  }
  return results;
}

}  // namespace lockstep::test
