#include "engine/families/bnn/network_sample.hpp"

#include <cfloat>
#include <nlohmann/json.hpp>

#include "base/system/parallel.hpp"
#include "engine/families/bnn/chunks.hpp"
#include "engine/models/stored_model.hpp"
#include "kernels/cpu/bnn/kernels.hpp"

namespace lockstep::engine::bnn {
namespace {

constexpr size_t kMaxOutputs = size_t{1} << 22;  // A thread holds up to so many.
constexpr size_t kWorkPerOutput = 32;            // It is in bytes, as in_parallel counts work.
constexpr size_t kNumbersOfTransition = 6;

Json floats_json(std::span<const double> values) {
  const std::vector<float> floats(values.begin(), values.end());
  return Json::binary(pack_numbers<float>(floats));
}

std::vector<double> floats_from(const Json& json) {
  const std::vector<float> floats = unpack_numbers<float>(json.get_binary());
  return {floats.begin(), floats.end()};
}

std::vector<hmc::Transition> transitions_from(std::span<const double> numbers) {
  std::vector<hmc::Transition> transitions;
  for (; numbers.size() >= kNumbersOfTransition; numbers = numbers.subspan(kNumbersOfTransition)) {
    const double steps = std::fmin(std::fmax(numbers[4], 0), 2 * hmc::kMaxLeapfrogSteps);
    transitions.push_back({numbers[0], numbers[1], numbers[2], numbers[3], static_cast<int>(steps),
                           numbers[5] > 0, numbers[5] < 0});
  }
  return transitions;
}

std::vector<double> numbers_of(std::span<const hmc::Transition> transitions) {
  std::vector<double> numbers;
  for (const hmc::Transition& one : transitions) {
    const double outcome = static_cast<int>(one.accepted) - static_cast<int>(one.divergent);
    numbers.insert(numbers.end(), {one.log_density, one.energy, one.acceptance, one.jump,
                                   static_cast<double>(one.steps), outcome});
  }
  return numbers;
}

bool is_valid(const NetworkSample& sample) {
  const Encoding& encoding = sample.encoding;
  const hmc::Draws& draws = sample.draws;
  return encoding.is_consistent() && network_error(sample.widths, 1).empty() &&
         contains(activations(), sample.activation) &&
         sample.widths.front() == encoding.preprocessing.inputs() &&
         sample.widths.back() == encoding.outputs() * (sample.varying.is_used ? 2 : 1) &&
         sample.fixed_noise >= 0 && draws.size() > 0 && draws.chains > 0 &&
         draws.size() % draws.chains == 0 &&
         draws.positions.size() == draws.size() * sample.dimension() &&
         draws.probes.size() % draws.size() == 0 &&
         sample.scales.size() == draws.chains * sample.dimension();
}

kernels::VaryingNoise varying_from(const Json& json, const Encoding& encoding) {
  const int degrees = count_from(json.at("degrees"));
  const double floor = json.at("floor");
  const std::string shape = json.at("shape");
  require_valid_model(encoding.is_consistent() && encoding.target.task == Task::kRegression &&
                      contains(noise_shapes(), shape) && degrees > 2 && degrees <= kMaxDegrees &&
                      floor >= 0 && floor <= FLT_MAX);
  return {true,
          choice<kernels::NoiseShape>(noise_shapes(), shape),
          degrees,
          static_cast<float>(floor),
          encoding.regression().is_positive,
          encoding.regression().shift};
}

// Fills in the values and any varying scales from one row of `found`, which is [draw][output][row].
void decode_row(const NetworkSample& sample, std::span<const float> found, size_t row,
                std::span<double> values, std::span<double> scales) {
  using kernels::LibraryMath;
  const Target& target = sample.encoding.target;
  const kernels::VaryingNoise& noise = sample.varying;
  const size_t outputs = sample.encoding.outputs();
  const size_t draws = sample.draws.size();
  const size_t stride = found.size() / draws;
  const size_t rows = stride / sample.widths.back();
  if (target.is_binary()) std::ranges::fill(values, 0);
  for (size_t k = 0; k < outputs; ++k) {
    const auto [offset, unit] = sample.encoding.output_scaling(k);
    double* to = &values[(target.is_binary() ? target.signal : k) * draws];
    for (size_t draw = 0; draw < draws; ++draw) {
      const float* own = &found[draw * stride + k * rows + row];
      to[draw] = offset + unit * noise.mean_of<LibraryMath, float>(*own).value;
      if (!noise.is_used) continue;
      scales[k * draws + draw] = (noise.shape == kernels::NoiseShape::kLogNormal ? 1 : unit) *
                                 noise.scale<LibraryMath, float>(own[outputs * rows]).value;
    }
  }
  if (!sample.regresses()) softmax_each_draw(values, draws);
}

}  // namespace

size_t NetworkSample::dimension() const {
  size_t total = noises() + (infers_scales ? 2 * (widths.size() - 1) : 0);
  for (size_t l = 1; l < widths.size(); ++l) total += (widths[l - 1] + size_t{1}) * widths[l];
  return total;
}

std::vector<double> NetworkSample::noise_scales() const {
  const size_t first = shape().parameters();
  std::vector<double> all;
  for (size_t k = 0; k < encoding.target_scalings.size(); ++k) {
    for (size_t draw = 0; draw < draws.size(); ++draw) {
      const double unit = encoding.target_scalings[k].unit;
      all.push_back(noises() > 0 ? unit * std::exp(position(draw)[first + k]) : fixed_noise);
    }
  }
  return all;
}

NetworkSample NetworkSample::from_json(const Json& json) {
  NetworkSample sample{.encoding = Encoding::from_json(json.at("encoding")),
                       .widths = counts_from(json.at("widths")),
                       .activation = json.at("activation"),
                       .infers_scales = json.at("infers_scales"),
                       .fixed_noise = json.at("fixed_noise"),
                       .draws = {static_cast<size_t>(count_from(json.at("chains"))),
                                 floats_from(json.at("positions")), get_numbers(json, "probes"),
                                 transitions_from(get_numbers(json, "transitions"))},
                       .trajectory = {json.at("step_size"), json.at("leapfrog_steps"),
                                      json.at("jitter"), json.at("is_cautious")},
                       .scales = floats_from(json.at("scales"))};
  if (json.contains("varying_noise")) {
    sample.varying = varying_from(json.at("varying_noise"), sample.encoding);
  }
  require_valid_model(is_valid(sample));
  return sample;
}

Json NetworkSample::json() const {
  Json json{{"family", kFamilyName},
            {"encoding", encoding.json()},
            {"widths", widths},
            {"activation", activation},
            {"infers_scales", infers_scales},
            {"fixed_noise", fixed_noise},
            {"chains", draws.chains},
            {"step_size", trajectory.step_size},
            {"leapfrog_steps", trajectory.steps},
            {"jitter", trajectory.jitter},
            {"is_cautious", trajectory.mixes_step_sizes}};
  if (varying.is_used) {
    json["varying_noise"] = {{"shape", noise_shapes().at(static_cast<size_t>(varying.shape))},
                             {"degrees", varying.degrees},
                             {"floor", varying.floor}};
  }
  json["positions"] = floats_json(draws.positions);
  json["scales"] = floats_json(scales);
  put_numbers(json, "probes", draws.probes);
  put_numbers(json, "transitions", numbers_of(draws.transitions));
  return json;
}

void NetworkSample::for_each_row(const Table& features,
                                 const std::function<void(size_t, const RowDraws&)>& visit) const {
  const EncodedSample encoded{encoding.preprocessing.apply(features)};
  const std::vector<float> positions(draws.positions.begin(), draws.positions.end());
  const std::vector<double> constant_scales = noise_scales();
  const size_t rows = features.rows();
  const size_t outputs = widths.back();
  const size_t stride = dimension();
  const size_t block =
      std::clamp<size_t>(kMaxOutputs / (draws.size() * outputs), 1, kernels::kBnnChunk);
  const auto predict_block = [&](size_t index) {
    const size_t first = index * block;
    const size_t count = std::min(block, rows - first);
    const kernels::BnnEvents layout = layout_of(encoding, count);
    const kernels::cpu::BnnPredictor predictor(shape(), layout,
                                               chunks_of(layout, encoded, first, count));
    std::vector<float> found(draws.size() * outputs * count);
    for (size_t draw = 0; draw < draws.size(); ++draw) {
      predictor.predict(&positions[draw * stride], &found[draw * outputs * count]);
    }
    std::vector<double> values(width() * draws.size());
    std::vector<double> own_scales = constant_scales;
    for (size_t row = 0; row < count; ++row) {
      decode_row(*this, found, row, values, own_scales);
      visit(first + row, {values, own_scales, draws.size(), varying});
    }
  };
  in_parallel(kernels::divide_up(rows, block), rows * draws.size() * outputs * kWorkPerOutput,
              predict_block);
}

}  // namespace lockstep::engine::bnn
