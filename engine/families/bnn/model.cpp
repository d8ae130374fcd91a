#include "engine/families/bnn/model.hpp"

#include <nlohmann/json.hpp>

#include "base/statistics.hpp"
#include "engine/families/bnn/scores.hpp"
#include "engine/hmc/report.hpp"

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

// Returns the suffix of a column's name for each target or class.
Names suffixes_of(const Target& target) {
  Names suffixes = target.task == Task::kRegression ? target.columns : target.classes;
  for (std::string& suffix : suffixes) suffix.insert(0, "_");
  return suffixes.size() == 1 ? Names{""} : suffixes;
}

// A model of lockstep 0.1 has no warnings stored, so its kept draws are diagnosed.
Names warnings_of(const hmc::Draws& draws) {
  std::vector<double> log_densities(draws.size());
  std::ranges::transform(draws.transitions, log_densities.begin(), &hmc::Transition::log_density);
  double r_hat = hmc::diagnose(log_densities, draws.chains).r_hat;
  const size_t probes = draws.probes.size() / draws.size();
  std::vector<double> series(draws.size());
  for (size_t p = 0; p < probes; ++p) {
    for (size_t draw = 0; draw < series.size(); ++draw) {
      series[draw] = draws.probes[draw * probes + p];
    }
    r_hat = std::max(r_hat, hmc::diagnose(series, draws.chains).r_hat);
  }
  return sample_warnings({{"r_hat", r_hat}});
}

}  // namespace

std::unique_ptr<BnnModel> BnnModel::from_json(const Json& json) {
  NetworkSample sample = NetworkSample::from_json(json);
  Names warnings =
      json.contains("warnings") ? json.at("warnings").get<Names>() : warnings_of(sample.draws);
  return std::make_unique<BnnModel>(std::move(sample), std::move(warnings));
}

Json BnnModel::json() const {
  Json json = sample_.json();
  json["warnings"] = warnings_;
  return json;
}

// The outputs of a varying noise are left out.
std::vector<NetworkGroup> BnnModel::networks() const {
  const size_t draws = sample_.draws.size();
  NetworkGroup group{sample_.encoding, sample_.widths, sample_.activation, "sum"};
  group.widths.back() = sample_.encoding.outputs();
  group.coefficient = 1 / static_cast<double>(draws);
  const kernels::BnnLayer last = sample_.shape().output_layer();
  for (size_t draw = 0; draw < draws; ++draw) {
    const std::span<const double> position = sample_.position(draw);
    for (int i = 0; i < last.end(); ++i) {
      if (i >= last.offset && (i - last.offset) % last.outputs >= group.widths.back()) continue;
      group.weights.push_back(static_cast<float>(position[i]));
    }
  }
  return {std::move(group)};
}

Names BnnModel::input_warnings(const Table& features) const {
  return sample_.encoding.preprocessing.input_warnings(features);
}

Table BnnModel::predict_quantiles(const Table& features, std::span<const double> levels) const {
  const Target& target = sample_.encoding.target;
  const size_t width = sample_.width();
  Names kinds = sample_.regresses() ? Names{"sd_model", "sd"} : Names{"sd_model"};
  const size_t first_quantile = kinds.size();
  for (const double level : levels) kinds.push_back("q" + shortest(level));
  std::vector<Column> spreads;
  for (const std::string& kind : kinds) {
    for (const std::string& suffix : suffixes_of(target)) {
      spreads.push_back({.name = kind + suffix, .numbers = std::vector<double>(features.rows())});
    }
  }
  Predictions means{width, std::vector<double>(features.rows() * width)};
  const double lowest = target.regression.is_positive ? 0 : -HUGE_VAL;
  sample_.for_each_row(features, [&](size_t row, const RowDraws& draws) {
    for (size_t k = 0; k < width; ++k) {
      const auto cell = [&](size_t kind) -> double& {
        return spreads[kind * width + k].numbers.wide()[row];
      };
      const auto [mean, sd] = Moments::of(draws.of(k));
      means.values[row * width + k] = mean;
      cell(0) = sd;
      if (sample_.regresses()) {
        cell(1) = std::sqrt(sd * sd + draws.mixture(k).noise_variance());
      } else if (!levels.empty()) {
        std::ranges::sort(draws.of(k));
      }
      for (size_t i = 0; i < levels.size(); ++i) {
        cell(first_quantile + i) = sample_.regresses()
                                       ? std::max(draws.mixture(k).quantile(levels[i]), lowest)
                                       : quantile_of(draws.of(k), levels[i]);
      }
    }
  });
  Table table = means.table(target);
  std::ranges::move(spreads, std::back_inserter(table.columns));
  return table;
}

Metrics BnnModel::score(Sample sample) const { return predictive_metrics(sample_, sample); }

Plots BnnModel::plots(const Sample& /*seen*/, const Sample& unseen) const {
  Plots plots = mixing_plots(sample_);
  if (sample_.regresses() && unseen.size() > 0) plots.push_back(coverage_plot(sample_, unseen));
  return plots;
}

}  // namespace lockstep::engine::bnn
