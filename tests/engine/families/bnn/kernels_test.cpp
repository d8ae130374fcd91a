// These tests check a Bayesian network's density, gradient and trajectories on each back end.
#include <gmock/gmock.h>

#include "kernels/common/hmc/sampler.hpp"
#include "kernels/common/random/random_sequence.hpp"
#include "tests/support/chains.hpp"
#include "tests/support/reference/bnn.hpp"

namespace lockstep::test {
namespace {

// The tolerances are relative to a gradient's length. Float32 sums of hundreds of terms keep about
// 6 digits. Tensor cores round inputs, activations, derivatives and deltas to 2^-11, in each of up
// to four layers.
constexpr double kFloatTolerance = 1e-5;
constexpr double kTensorTolerance = 4e-3;

class BnnKernels : public WithChains {
 protected:
  static Vector point(size_t dimension, int seed, double scale = 0.3) {
    kernels::RandomSequence random(seed, kernels::Stream::kToy);
    Vector x(dimension);
    for (double& value : x) value = static_cast<float>(scale * random.normal());
    return x;
  }

  static double relative_distance(std::span<const double> found, std::span<const double> right) {
    double distance = 0;
    double length = 0;
    for (size_t i = 0; i < right.size(); ++i) {
      distance = std::hypot(distance, found[i] - right[i]);
      length = std::hypot(length, right[i]);
    }
    return distance / length;
  }

  // Each layer is compared apart, so that a large one cannot hide a wrong one.
  void expect_as_reference(const Problem& problem, const Changes& changes, bool has_tensor_kernel) {
    engine::Events events = bnn_events(problem);
    // Amounts are then neither 0 nor whole.
    for (double& target : events.train.targets) target += problem.regression.is_positive ? 0.3 : 0;
    const search::Config config = bnn_config(changes);
    SCOPED_TRACE(search::to_text(config.layers("hidden")) + config.text("activation"));
    const ReferenceBnn reference(events, config);
    const engine::bnn::DeviceDataset dataset(events, *device_, options(config));
    const kernels::BnnPosterior posterior = dataset.spec_of({config}).posterior;
    ASSERT_EQ(posterior.dimension(), reference.dimension());
    const bool on_tensor_cores = is_mixed() && has_tensor_kernel;
    EXPECT_EQ(dataset.kernels().uses_tensor_cores(posterior.shape), on_tensor_cores);

    const Vector x = point(reference.dimension(), 1);
    const Vector y = point(reference.dimension(), 2);
    const Step at_x = take_step(*device_, chains_of(dataset, config), x, {0, 1});
    const Step at_y = take_step(*device_, chains_of(dataset, config), y, {0, 1});
    const double right = reference.log_density(x);
    EXPECT_NEAR(at_x.transition.log_density - at_y.transition.log_density,
                right - reference.log_density(y), 1e-6 * std::abs(right));

    const Vector gradient = reference.gradient(x);
    std::vector<size_t> ends;
    for (int l = 0; l <= posterior.shape.hidden; ++l) {
      ends.push_back(posterior.shape.layers[l].end());
    }
    ends.insert(ends.end(), {static_cast<size_t>(posterior.likelihood_dimension()), x.size()});
    for (size_t first = 0; const size_t end : ends) {
      if (end == first) continue;
      EXPECT_LE(relative_distance(std::span(at_x.gradient).subspan(first, end - first),
                                  std::span(gradient).subspan(first, end - first)),
                on_tensor_cores ? kTensorTolerance : kFloatTolerance)
          << "coordinates from " << first;
      first = end;
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, BnnKernels, testing::ValuesIn(all_backends()),
                         testing::PrintToStringParamName());

TEST_P(BnnKernels, RegressionAgreesWithTheReference) {
  expect_as_reference({.classes = 0}, {{"hidden", search::Layers{}}}, false);
  expect_as_reference({.inputs = 19, .classes = 0, .train = 2200},
                      {{"hidden", search::Layers{10}}, {"noise", "constant"}}, true);
  expect_as_reference({.inputs = 31, .classes = 0, .targets = 3, .train = 300},
                      {{"hidden", search::Layers{23}}, {"noise_scale", 0.7}, {"bias_scale_1", 3.0}},
                      true);
  expect_as_reference({.inputs = 8, .classes = 0, .targets = 8},
                      {{"hidden", search::Layers{32, 5, 17}},
                       {"prior_scales", "inferred"},
                       {"scale_spread", 0.5},
                       {"noise_prior_scale", 0.2},
                       {"noise_floor", 0.6},
                       {"weight_scale_out", 2.0}},
                      true);
}

TEST_P(BnnKernels, VaryingNoisesAgreeWithTheReference) {
  expect_as_reference({.inputs = 19, .classes = 0, .train = 1100}, {{"hidden", search::Layers{10}}},
                      true);
  expect_as_reference({.classes = 0, .targets = 3},
                      {{"hidden", search::Layers{16, 16, 16}},
                       {"noise_shape", "student_t"},
                       {"noise_degrees", int64_t{7}},
                       {"prior_scales", "inferred"}},
                      true);
  for (const char* shape : {"student_t", "log_normal"}) {
    expect_as_reference(
        {.classes = 0, .targets = 2, .regression = {.is_positive = true}},
        {{"hidden", search::Layers{20}}, {"noise_shape", shape}, {"noise_floor", 0.2}}, true);
  }
  expect_as_reference({.classes = 0, .targets = 5}, {{"hidden", search::Layers{6}}}, false);
}

TEST_P(BnnKernels, ClassificationAgreesWithTheReference) {
  expect_as_reference({.inputs = 1, .train = 3}, {{"hidden", search::Layers{1}}}, true);
  expect_as_reference({.inputs = 63, .train = 130}, {{"hidden", search::Layers{50}}}, true);
  expect_as_reference({.inputs = 40, .classes = 8}, {{"hidden", search::Layers{16}}}, true);
  expect_as_reference({.classes = 3, .first_weight = 50},
                      {{"hidden", search::Layers{9, 20}}, {"weight_scale", 2.0}}, true);
}

TEST_P(BnnKernels, DeepNetworksOnManyInputsAgreeWithTheReference) {
  expect_as_reference({.inputs = 127, .classes = 0}, {{"hidden", search::Layers{16, 9, 16}}}, true);
  expect_as_reference({.inputs = 70, .classes = 3}, {{"hidden", search::Layers{12}}}, true);
  expect_as_reference({.inputs = 63, .classes = 0}, {{"hidden", search::Layers{32, 20, 17}}}, true);
}

TEST_P(BnnKernels, NetworksPastTheTensorKernelsAgreeToo) {
  expect_as_reference({.classes = 11}, {{"hidden", search::Layers{6}}}, false);
  // This one does not fit on the chip.
  expect_as_reference({.inputs = 70, .train = 20}, {{"hidden", search::Layers{130, 7, 33}}}, false);
}

TEST_P(BnnKernels, EveryActivationAgreesWithTheReference) {
  for (const std::string& activation : engine::activations()) {
    expect_as_reference({.classes = 0, .train = 40},
                        {{"hidden", search::Layers{7, 6}}, {"activation", activation}}, true);
  }
}

TEST_P(BnnKernels, EnergyErrorFallsWithTheSquareOfTheStep) {
  const engine::Events events = bnn_events({.classes = 0});
  const search::Config config = bnn_config({{"hidden", search::Layers{6}}, {"noise", "constant"}});
  const ReferenceBnn reference(events, config);
  const engine::bnn::DeviceDataset dataset(events, *device_, options(config));
  const Vector x = point(reference.dimension(), 1);
  double start = -reference.log_density(x);
  for (size_t i = 0; i < x.size(); ++i) {
    const auto words = draw(kernels::make_key(kSeed), kernels::Stream::kMomentum, i);
    start += std::pow(kernels::standard_normal(words), 2) / 2;
  }
  const auto error = [&](int steps) {
    const Step step =
        take_step(*device_, chains_of(dataset, config), x, {0.12 / steps, 1.0 * steps});
    double energy = -reference.log_density(step.proposal);
    for (const double speed : step.velocity) energy += speed * speed / 2;
    EXPECT_NEAR(step.transition.acceptance, std::min(1.0, std::exp(start - energy)), 1e-4);
    return energy - start;
  };
  const double middle = error(4);
  EXPECT_NEAR(error(2) / middle, 4, 0.4);  // The next order adds up to a tenth.
  EXPECT_NEAR(middle / error(8), 4, 0.4);
}

TEST_P(BnnKernels, AnEnergyThatIsNotFiniteIsARejectedDivergence) {
  const search::Config config = bnn_config({{"hidden", search::Layers{4}}});
  const engine::bnn::DeviceDataset dataset(bnn_events({.classes = 0}), *device_, options(config));
  const Vector x = point(dataset.spec_of({config}).posterior.dimension(), 1);
  const Step step = take_step(*device_, chains_of(dataset, config), x, {1e20, 3});
  const Step still = take_step(*device_, chains_of(dataset, config), x, {0, 1});
  EXPECT_TRUE(step.transition.divergent);
  EXPECT_FALSE(step.transition.accepted);
  EXPECT_EQ(step.transition.acceptance, 0);
  EXPECT_EQ(step.transition.jump, 0);
  EXPECT_EQ(step.draw, x);
  EXPECT_EQ(step.gradient, still.gradient);
  EXPECT_EQ(step.transition.log_density, still.transition.log_density);
}

}  // namespace
}  // namespace lockstep::test
