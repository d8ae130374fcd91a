#include "engine/families/bnn/model.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "base/statistics.hpp"
#include "base/system/parallel.hpp"
#include "engine/evaluation/predictions.hpp"
#include "engine/evaluation/scorer.hpp"
#include "engine/families/bnn/chunks.hpp"
#include "engine/families/bnn/predictive.hpp"
#include "engine/hmc/report.hpp"
#include "engine/models/stored_model.hpp"
#include "kernels/cpu/bnn/kernels.hpp"

namespace lockstep::engine::bnn {
namespace {

// Plots the log density, the noise and the probes.
Plots mixing_plots(const NetworkSample& sample) {
  constexpr size_t kMaxProbes = 8;
  const hmc::Draws& draws = sample.draws;
  Table table;
  const auto add = [&](std::string name, const auto& value_at) {
    hmc::add_column(table, std::move(name), draws.size(), value_at);
  };
  add("log density", [&](size_t draw) { return draws.transitions[draw].log_density; });
  const std::vector<double> noises = sample.noise_scales();
  for (int k = 0; k < sample.noises(); ++k) {
    add("noise of " + sample.encoding.target.columns[k],
        [&](size_t draw) { return noises[k * draws.size() + draw]; });
  }
  const size_t probes = draws.probes.size() / draws.size();
  for (size_t p = 0; p < std::min(probes, kMaxProbes); ++p) {
    add(fmt::format("prediction at probe {}", p + 1),
        [&](size_t draw) { return draws.probes[draw * probes + p]; });
  }
  return hmc::chain_plots(table, draws.chains);
}

// `cdfs` is [event][target], and holds the predictive CDF at the true value.
Plot coverage_plot(const Target& target, std::span<const double> cdfs,
                   std::span<const double> weights) {
  constexpr int kLevels = 50;
  const size_t width = target.columns.size();
  Plot plot{.section = hmc::kPlotSection,
            .title = "Interval coverage",
            .note =
                "On events that it did not train on. Below the dashed line, the predictive "
                "intervals are too narrow.",
            .x = {"level of the central interval"},
            .y = {"fraction of true values inside"},
            .series = {{Series::Kind::kGuide, "", {0, 1}, {0, 1}}}};
  for (size_t k = 0; k < width; ++k) {
    std::array<double, kLevels + 1> first_inside{};
    double total = 0;
    for (size_t e = 0; e < weights.size(); ++e) {
      const double level = std::fmin(2 * std::abs(cdfs[e * width + k] - 0.5), 1);
      first_inside.at(static_cast<size_t>(std::ceil(level * kLevels))) += weights[e];
      total += weights[e];
    }
    Series& line = plot.series.emplace_back(Series{Series::Kind::kLine, target.columns[k]});
    double inside = 0;
    for (int i = 0; i <= kLevels; ++i) {
      line.add(1.0 * i / kLevels, (inside += first_inside[i]) / total);
    }
  }
  return plot;
}

constexpr size_t kMaxOutputs = size_t{1} << 22;  // A thread holds up to so many.
constexpr size_t kWorkPerOutput = 32;            // It is in bytes, as in_parallel counts work.
constexpr double kTailOfInterval = 0.05;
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
         sample.widths.back() == encoding.outputs() && sample.fixed_noise >= 0 &&
         draws.size() > 0 && draws.chains > 0 && draws.size() % draws.chains == 0 &&
         draws.positions.size() == draws.size() * sample.dimension() &&
         draws.probes.size() % draws.size() == 0 &&
         sample.scales.size() == draws.chains * sample.dimension();
}

// Turns one row of `found`, which is [draw][output][row], into [target or class][draw].
void decode_row(const Encoding& encoding, std::span<const float> found, size_t row, size_t rows,
                std::span<double> values) {
  const Target& target = encoding.target;
  const bool regresses = target.task == Task::kRegression;
  const size_t outputs = encoding.outputs();
  const size_t draws = found.size() / (outputs * rows);
  if (target.is_binary()) std::ranges::fill(values, 0);
  for (size_t k = 0; k < outputs; ++k) {
    const Scaling scaling = encoding.output_scaling(k);
    double* to = &values[(target.is_binary() ? target.signal : k) * draws];
    for (size_t draw = 0; draw < draws; ++draw) {
      to[draw] = scaling.offset + scaling.unit * found[(draw * outputs + k) * rows + row];
    }
  }
  if (!regresses) softmax_each_draw(values, draws);
}

// Returns the suffix of a column's name for each target or class.
Names suffixes_of(const Target& target) {
  Names suffixes = target.task == Task::kRegression ? target.columns : target.classes;
  for (std::string& suffix : suffixes) suffix.insert(0, "_");
  return suffixes.size() == 1 ? Names{""} : suffixes;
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

double NetworkSample::min_standardised_noise() const {
  const std::vector<double> all = noise_scales();
  double lowest = HUGE_VAL;
  for (size_t k = 0; k < encoding.target_scalings.size(); ++k) {
    const Moments noise = Moments::of(std::span(all).subspan(k * draws.size(), draws.size()));
    lowest = std::min(lowest, noise.mean / encoding.target_scalings[k].unit);
  }
  return lowest;
}

std::unique_ptr<BnnModel> BnnModel::from_json(const Json& json) {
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
  require_valid_model(is_valid(sample));
  return std::make_unique<BnnModel>(std::move(sample));
}

Json BnnModel::json() const {
  Json json{{"family", kFamilyName},
            {"encoding", sample_.encoding.json()},
            {"widths", sample_.widths},
            {"activation", sample_.activation},
            {"infers_scales", sample_.infers_scales},
            {"fixed_noise", sample_.fixed_noise},
            {"chains", sample_.draws.chains},
            {"step_size", sample_.trajectory.step_size},
            {"leapfrog_steps", sample_.trajectory.steps},
            {"jitter", sample_.trajectory.jitter},
            {"is_cautious", sample_.trajectory.mixes_step_sizes}};
  json["positions"] = floats_json(sample_.draws.positions);
  json["scales"] = floats_json(sample_.scales);
  put_numbers(json, "probes", sample_.draws.probes);
  put_numbers(json, "transitions", numbers_of(sample_.draws.transitions));
  return json;
}

std::vector<Table> BnnModel::draws() const { return draw_tables(sample_); }

std::vector<NetworkGroup> BnnModel::networks() const {
  const size_t draws = sample_.draws.size();
  NetworkGroup group{sample_.encoding, sample_.widths, sample_.activation, "sum"};
  group.coefficient = 1 / static_cast<double>(draws);
  for (size_t draw = 0; draw < draws; ++draw) {
    for (const double weight : sample_.position(draw).first(group.layer_start(group.layers()))) {
      group.weights.push_back(static_cast<float>(weight));
    }
  }
  return {std::move(group)};
}

Names BnnModel::input_warnings(const Table& features) const {
  return sample_.encoding.preprocessing.input_warnings(features);
}

Table BnnModel::predict_quantiles(const Table& features, std::span<const double> levels) const {
  const Target& target = sample_.encoding.target;
  const Names suffixes = suffixes_of(target);
  const size_t width = suffixes.size();
  const size_t draws = sample_.draws.size();
  const std::vector<double> noises = sample_.noise_scales();
  Names kinds = sample_.regresses() ? Names{"sd_model", "sd"} : Names{"sd_model"};
  const size_t first_quantile = kinds.size();
  for (const double level : levels) kinds.push_back("q" + shortest(level));
  std::vector<Column> spreads;
  for (const std::string& kind : kinds) {
    for (const std::string& suffix : suffixes) {
      spreads.push_back({.name = kind + suffix, .numbers = std::vector<double>(features.rows())});
    }
  }
  Predictions means{width, std::vector<double>(features.rows() * width)};
  for_each_row(features, [&](size_t row, std::span<double> all) {
    for (size_t k = 0; k < width; ++k) {
      const auto cell = [&](size_t kind) -> double& {
        return spreads[kind * width + k].numbers.wide()[row];
      };
      const std::span<double> values = all.subspan(k * draws, draws);
      const auto [mean, sd] = Moments::of(values);
      means.values[row * width + k] = mean;
      cell(0) = sd;
      if (sample_.regresses()) {
        const NormalMixture mixture{values, std::span(noises).subspan(k * draws, draws)};
        const Moments noise = Moments::of(mixture.sds);
        cell(1) = std::hypot(sd, noise.mean, noise.sd);
        for (size_t i = 0; i < levels.size(); ++i) {
          cell(first_quantile + i) = mixture.quantile(levels[i]);
        }
      } else if (!levels.empty()) {
        std::ranges::sort(values);
        for (size_t i = 0; i < levels.size(); ++i) {
          cell(first_quantile + i) = quantile_of(values, levels[i]);
        }
      }
    }
  });
  Table table = means.table(target);
  std::ranges::move(spreads, std::back_inserter(table.columns));
  return table;
}

Metrics BnnModel::score_of(const Sample& sample) const {
  const Target& target = sample_.encoding.target;
  const size_t width = suffixes_of(target).size();
  const size_t draws = sample_.draws.size();
  const std::vector<double> noises = sample_.noise_scales();
  Predictions means{width, std::vector<double>(sample.size() * width)};
  std::vector<double> log_densities(sample.size());
  std::vector<double> covered(sample.size());
  for_each_row(sample.features, [&](size_t row, std::span<const double> all) {
    std::vector<double> logarithms(draws);
    for (size_t k = 0; k < width; ++k) {
      const std::span<const double> values = all.subspan(k * draws, draws);
      means.values[row * width + k] = Moments::of(values).mean;
      if (!sample_.regresses()) continue;
      const NormalMixture mixture{values, std::span(noises).subspan(k * draws, draws)};
      const double truth = sample.targets[row * width + k];
      mixture.add_log_densities(truth, logarithms);
      const bool is_inside = std::abs(mixture.cdf(truth) - 0.5) <= 0.5 - kTailOfInterval;
      covered[row] += is_inside ? 1 / static_cast<double>(width) : 0;
    }
    if (sample_.regresses()) log_densities[row] = log_mean_exp(logarithms);
  });
  Metrics metrics = Scorer(target, sample, means).score();
  const auto weighted_mean = [&](const std::vector<double>& values) {
    return std::inner_product(values.begin(), values.end(), sample.weights.begin(), 0.0) /
           std::accumulate(sample.weights.begin(), sample.weights.end(), 0.0);
  };
  metrics.push_back({"log_predictive_density", sample_.regresses()
                                                   ? weighted_mean(log_densities)
                                                   : -value_of(metrics, "log_loss")});
  if (sample_.regresses()) metrics.push_back({"coverage_90", weighted_mean(covered)});
  return metrics;
}

Plots BnnModel::plots(const Sample& /*seen*/, const Sample& unseen) const {
  constexpr size_t kMaxCoveredEvents = 10000;
  Plots plots = mixing_plots(sample_);
  if (!sample_.regresses() || unseen.size() == 0) return plots;
  const Sample few = unseen.select(evenly_spaced(unseen.size(), kMaxCoveredEvents));
  const size_t width = sample_.encoding.target.columns.size();
  const size_t draws = sample_.draws.size();
  const std::vector<double> noises = sample_.noise_scales();
  std::vector<double> cdfs(few.targets.size());
  for_each_row(few.features, [&](size_t row, std::span<const double> all) {
    for (size_t k = 0; k < width; ++k) {
      const NormalMixture mixture{all.subspan(k * draws, draws),
                                  std::span(noises).subspan(k * draws, draws)};
      cdfs[row * width + k] = mixture.cdf(few.targets[row * width + k]);
    }
  });
  plots.push_back(coverage_plot(sample_.encoding.target, cdfs, few.weights));
  return plots;
}

void BnnModel::for_each_row(const Table& features,
                            const std::function<void(size_t, std::span<double>)>& visit) const {
  const Encoding& encoding = sample_.encoding;
  const Target& target = encoding.target;
  const EncodedSample encoded{encoding.preprocessing.apply(features)};
  const std::vector<float> positions(sample_.draws.positions.begin(),
                                     sample_.draws.positions.end());
  const size_t rows = features.rows();
  const size_t draws = sample_.draws.size();
  const size_t outputs = encoding.outputs();
  const size_t dimension = sample_.dimension();
  const size_t block = std::clamp<size_t>(kMaxOutputs / (draws * outputs), 1, kernels::kBnnChunk);
  const auto predict_block = [&](size_t index) {
    const size_t first = index * block;
    const size_t count = std::min(block, rows - first);
    const kernels::BnnEvents layout = layout_of(encoding, count);
    const kernels::cpu::BnnPredictor predictor(sample_.shape(), layout,
                                               chunks_of(layout, encoded, first, count));
    std::vector<float> found(draws * outputs * count);
    for (size_t draw = 0; draw < draws; ++draw) {
      predictor.predict(&positions[draw * dimension], &found[draw * outputs * count]);
    }
    std::vector<double> values((target.is_binary() ? 2 : outputs) * draws);
    for (size_t row = 0; row < count; ++row) {
      decode_row(encoding, found, row, count, values);
      visit(first + row, values);
    }
  };
  in_parallel(kernels::divide_up(rows, block), rows * draws * outputs * kWorkPerOutput,
              predict_block);
}

}  // namespace lockstep::engine::bnn
