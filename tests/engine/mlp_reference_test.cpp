// Training against the float64 reference, over several steps.
#include <nlohmann/json.hpp>
#include <numeric>

#include "tests/support/backends.hpp"
#include "tests/support/reference_mlp.hpp"
#include "tests/support/samples.hpp"

namespace lockstep::test {
namespace {

using Changes = std::vector<Config::Entry>;

// Errors are relative, in the Euclidean norm. A result may be off by kRoundings units of rounding
// of its operands (2^-24 in float32, 2^-11 in float16), for the sums and functions along the way.
// To that comes kSensitivity times what rounding the operands does to the reference itself, which
// is large where a relu lands on the other side of 0 or Adam divides by a gradient near 0.
struct Precision {
  int bits;
  double roundings;
};
constexpr Precision kFloat32{24, 512};  // also covers the reference's differences, good to 1e-8
constexpr Precision kMixed{11, 8};
constexpr double kSensitivity = 3;

Weights read(MlpState& state, MlpState::Array array, double scale = 1) {
  Weights weights;
  for (int l = 0; l < state.shape().depth; ++l) {
    const kernels::Layer& layer = state.shape().layers[l];
    Matrix& matrix = weights.emplace_back(layer.inputs + 1, Vector(layer.outputs));
    for (int i = 0; i <= layer.inputs; ++i) {
      for (int j = 0; j < layer.outputs; ++j) matrix[i][j] = scale * state.at(array, l, i, j);
    }
  }
  return weights;
}

double distance(const Matrix& a, const Matrix& b) {
  double sum = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < a[i].size(); ++j) sum += std::pow(a[i][j] - b[i][j], 2);
  }
  return std::sqrt(sum);
}

// What training left behind, in the reference's terms.
struct Outcome {
  Weights weights, first, second;
  Matrix losses{1};  // one row: each epoch's
};

Outcome train_reference(const Config& config, const Start& start, const EncodedSample& events,
                        int bits) {
  ReferenceMlp network(config, start, bits);
  Outcome outcome;
  for (int epoch = 0; epoch < config.integer("epochs"); ++epoch) {
    outcome.losses[0].push_back(network.train_epoch(events, epoch));
  }
  return {network.weights(), network.first_moments(), network.second_moments(), outcome.losses};
}

// The kernels keep discounted sums where Adam's paper has means.
double sum_to_mean(const Config& config, const char* beta) {
  return config.text("optimizer") == "adam" ? 1 - config.real(beta) : 1;
}

Start start_of(MlpState& state, const Config& config) {
  return {read(state, MlpState::kWeights),
          read(state, MlpState::kSecondMoments, sum_to_mean(config, "beta2"))};
}

Outcome outcome_of(MlpState state, const Config& config, const Evaluation& evaluation) {
  Start reached = start_of(state, config);
  return {std::move(reached.weights),
          read(state, MlpState::kFirstMoments, sum_to_mean(config, "beta1")),
          std::move(reached.second_moments),
          {evaluation.curves.at(0).values}};
}

// From moments of 0, Adam's first step is the sign of each gradient, and float16 cannot tell the
// sign of the smallest ones. So second moments start at a hundredth of their layer's usual value.
// AdamsFirstStepIsTheSignOfItsGradient covers the step that this avoids.
void warm_up(MlpState& state, const Config& config, const EncodedSample& events) {
  const Weights usual = train_reference(config, start_of(state, config), events, 53).second;
  for (int l = 0; l < state.shape().depth; ++l) {
    const kernels::Layer& layer = state.shape().layers[l];
    double mean = 0;
    for (const Vector& row : usual[l]) mean += std::reduce(row.begin(), row.end());
    mean /= (layer.inputs + 1) * layer.outputs;
    const auto sum = static_cast<float>(mean / 100 / sum_to_mean(config, "beta2"));
    for (int i = 0; i <= layer.inputs; ++i) {
      std::fill_n(&state.at(MlpState::kSecondMoments, l, i, 0), layer.outputs, sum);
    }
  }
}

testing::AssertionResult agrees(const Outcome& found, const Config& config, const Start& start,
                                const EncodedSample& events, Precision precision) {
  const Weights& initial = start.weights;
  const Outcome exact = train_reference(config, start, events, 53);
  const Outcome rounded = train_reference(config, start, events, precision.bits);
  const double unit = precision.roundings * std::ldexp(1, -precision.bits);
  std::string faults;
  const auto compare = [&](const std::string& what, auto part, double size) {
    const double error = distance(part(found), part(exact));
    const double allowed = unit * size + kSensitivity * distance(part(rounded), part(exact));
    if (error <= allowed) return;
    faults += fmt::format("\n  {}: off by {:.3g}, where {:.3g} is allowed", what, error / size,
                          allowed / size);
  };
  const auto norm = [](const Matrix& matrix) {
    return distance(matrix, Matrix(matrix.size(), Vector(matrix[0].size())));
  };
  compare(
      "losses", [](const Outcome& o) { return o.losses; }, norm(exact.losses));
  for (size_t l = 0; l < initial.size(); ++l) {
    const std::string layer = fmt::format(" of layer {}", l);
    // Weights are judged by how far they moved. Storing them in float32 rounds them at each step.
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
  if (faults.empty()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << dump(config.json()) << faults;
}

class MlpReference : public OnEachBackend {
 protected:
  // Trains all cases in one population. The reference gets `distortion` on top of each.
  std::vector<testing::AssertionResult> compare(const Problem& problem,
                                                const std::vector<Changes>& cases,
                                                const Changes& distortion = {}) const {
    const Events events = make_events(problem);
    std::vector<Config> configs;
    configs.reserve(cases.size());
    for (const Changes& changes : cases) configs.push_back(mlp_config(changes, events.target.task));
    const auto engine = prepare(events, problem.classes == 0 ? "rmse" : "log_loss");
    const EncodedSample encoded = Encoding::fit(events).encode(events.train);
    std::vector<Candidate> candidates = fresh(configs);
    auto population = engine->pack(candidates);
    std::vector<Start> starts;
    for (size_t i = 0; i < configs.size(); ++i) {
      MlpState state(population->save(i), configs[i], events);
      if (is_mixed()) warm_up(state, configs[i], encoded);
      starts.push_back(start_of(state, configs[i]));
      candidates[i].state = state.snapshot();
    }
    population = engine->pack(candidates);
    population->advance(Population::kToTheEnd, kernels::NeverStop());
    const std::vector<Evaluation> evaluations = population->evaluate();

    std::vector<testing::AssertionResult> results;
    for (size_t i = 0; i < configs.size(); ++i) {
      Config& config = configs[i];
      if (evaluations[i].state != Evaluation::State::kComplete) {
        results.push_back(testing::AssertionFailure()
                          << dump(config.json()) << evaluations[i].reason);
        continue;
      }
      const Outcome found =
          outcome_of({population->save(i), config, events}, config, evaluations[i]);
      for (const auto& [name, value] : distortion) config.set(name, value);
      results.push_back(agrees(found, config, starts[i], encoded, is_mixed() ? kMixed : kFloat32));
    }
    return results;
  }

  void expect_agreement(const Problem& problem, const std::vector<Changes>& cases) const {
    for (const testing::AssertionResult& result : compare(problem, cases)) EXPECT_TRUE(result);
  }
};
INSTANTIATE_TEST_SUITE_P(, MlpReference, testing::ValuesIn(all_backends()),
                         testing::PrintToStringParamName());

// 77 events in batches of 32 end in a batch of 13.
std::vector<Changes> every_activation_and_optimiser(const Names& losses) {
  std::vector<Changes> cases;
  for (const char* activation : {"linear", "sigmoid", "tanh", "radial", "relu", "selu", "silu"}) {
    for (const Layers& hidden : {Layers{1}, Layers{17}, Layers{129, 17}}) {
      for (const std::string& loss : losses) {
        const Changes common{{"activation", activation}, {"hidden", hidden}, {"loss", loss}};
        cases.push_back(common);
        cases.push_back(common);
        cases.back().insert(cases.back().end(),
                            {{"optimizer", "sgd"}, {"momentum", 0.8}, {"learning_rate", 0.02}});
      }
    }
  }
  return cases;
}

TEST_P(MlpReference, BinaryClassifiersAgree) {
  expect_agreement({}, every_activation_and_optimiser({"cross_entropy", "squared_error"}));
}

TEST_P(MlpReference, SoftmaxClassifiersAgree) {
  expect_agreement({.classes = 3},
                   every_activation_and_optimiser({"cross_entropy", "squared_error"}));
}

TEST_P(MlpReference, RegressorsAgree) {
  expect_agreement({.classes = 0}, every_activation_and_optimiser({"squared_error"}));
  expect_agreement({.classes = 0, .targets = 3}, every_activation_and_optimiser({"squared_error"}));
}

TEST_P(MlpReference, EveryOtherHyperparameterAgrees) {
  const std::vector<Changes> cases{
      {{"schedule", "constant"}, {"epochs", 3}},
      {{"schedule", "decay"}, {"learning_rate_decay", 0.5}, {"epochs", 3}},
      {{"schedule", "cosine"}, {"epochs", 4}},
      {{"weight_decay", 3.0}},
      {{"weight_decay", 0.5}, {"optimizer", "sgd"}, {"learning_rate", 0.05}},
      {{"beta1", 0.5}, {"beta2", 0.8}},
      {{"beta1", 0.0}, {"beta2", 0.0}, {"activation", "tanh"}, {"hidden", Layers{17}}},
      {{"dropout", 0.3}, {"hidden", Layers{17, 33}}, {"activation", "tanh"}},
      {{"dropout", 0.5}, {"batch_size", 70}, {"activation", "sigmoid"}},
      {{"dropout", 0.2}, {"batch_size", 13}, {"activation", "radial"}},
      {{"label_smoothing", 0.2}},
      {{"label_smoothing", 0.2}, {"loss", "squared_error"}},
      {{"init_scale", 0.2}, {"replicate", 5}},
  };
  expect_agreement({}, cases);
  expect_agreement({.classes = 4}, cases);
}

TEST_P(MlpReference, EveryNeuronInputRuleAgrees) {
  const std::vector<Changes> variants{
      {{"hidden", Layers{}}},
      {{"hidden", Layers{17, 9}}, {"activation", "tanh"}, {"dropout", 0.2}, {"weight_decay", 0.5}},
      {{"hidden", Layers{33}}, {"activation", "radial"}, {"optimizer", "sgd"}, {"momentum", 0.5}},
      {{"hidden", Layers{5}}, {"activation", "relu"}, {"optimizer", "sgd"}, {"init_scale", 0.5}}};
  std::vector<Changes> cases;
  for (const char* rule : {"sqsum", "abssum"}) {
    for (const int size : {1, 32, 70}) {
      for (Changes changes : variants) {
        changes.insert(changes.end(), {{"neuron_input", rule}, {"batch_size", size}});
        cases.push_back(changes);
      }
    }
  }
  for (const int classes : {0, 2, 3}) expect_agreement({.classes = classes}, cases);
}

TEST_P(MlpReference, EveryBatchSizeAgrees) {
  std::vector<Changes> cases;
  for (const int size : {1, 2, 31, 33, 63, 64, 65, 128, 199, 200, 1000}) {
    cases.push_back({{"batch_size", size}, {"hidden", Layers{17, 9}}, {"activation", "tanh"}});
  }
  expect_agreement({.train = 200}, cases);
}

TEST_P(MlpReference, EveryDepthAgrees) {
  std::vector<Changes> cases;
  Layers hidden;
  for (const int width : {17, 1, 129, 16, 33, 8, 0}) {
    cases.push_back({{"hidden", hidden}, {"activation", "tanh"}});
    hidden.push_back(width);
  }
  expect_agreement({}, cases);
}

TEST_P(MlpReference, AwkwardInputsAndOutputsAgree) {
  const std::vector<Changes> cases{{{"hidden", Layers{}}},
                                   {{"hidden", Layers{17}}, {"activation", "silu"}}};
  expect_agreement({.inputs = 1}, cases);
  expect_agreement({.inputs = 129, .classes = 17}, cases);
  expect_agreement({.inputs = 16, .classes = 0, .targets = 33}, cases);
}

// On an H100 these keep their optimiser state in shared memory, then partly off the chip, and the
// last does not fit on it at all.
TEST_P(MlpReference, NetworksBeyondTheChipAgree) {
  std::vector<Changes> cases;
  for (const Layers& hidden : {Layers{128, 128}, Layers{200, 200}, Layers{1100, 40}}) {
    cases.push_back({{"hidden", hidden}, {"activation", "tanh"}, {"batch_size", 70}});
  }
  expect_agreement({}, cases);
}

TEST_P(MlpReference, VeryUnevenEventWeightsAgree) {
  const std::vector<Changes> cases{{{"activation", "tanh"}},
                                   {{"activation", "silu"}, {"optimizer", "sgd"}}};
  expect_agreement({.train = 2000, .first_weight = 1e4}, cases);
}

TEST_P(MlpReference, AdamsFirstStepIsTheSignOfItsGradient) {
  const Events events = make_events({});
  const Config config =
      mlp_config({{"hidden", Layers{129, 17}}, {"batch_size", 77}, {"epochs", 1}});
  const auto engine = prepare(events, "auc");
  const auto population = engine->pack(fresh({config}));
  MlpState before(population->save(0), config, events);
  population->advance(1, kernels::NeverStop());
  MlpState after(population->save(0), config, events);
  int moved = 0;
  for (int i = 0; i < after.shape().size(); ++i) {
    const double gradient = after.whole(MlpState::kFirstMoments)[i];
    const double step = config.real("learning_rate") * gradient / std::hypot(gradient, 1e-8);
    ASSERT_NEAR(after.whole(MlpState::kWeights)[i], before.whole(MlpState::kWeights)[i] - step,
                0x1p-23);
    moved += step == 0 ? 0 : 1;
  }
  EXPECT_GT(moved, 129 * 17);
}

TEST_P(MlpReference, ASlightlyWrongReferenceDisagrees) {
  const Changes smooth{{"activation", "tanh"}, {"hidden", Layers{17}}, {"learning_rate", 0.01}};
  EXPECT_TRUE(compare({}, {smooth})[0]);
  for (const Config::Entry& distortion : Changes{{"learning_rate", 0.0103},
                                                 {"beta1", 0.89},
                                                 {"beta2", 0.9989},
                                                 {"weight_decay", 0.1},
                                                 {"label_smoothing", 0.02},
                                                 {"neuron_input", "abssum"},
                                                 {"dropout", 0.01}}) {
    EXPECT_FALSE(compare({}, {smooth}, {distortion})[0]) << distortion.name;
  }
}

}  // namespace
}  // namespace lockstep::test
