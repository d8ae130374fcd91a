#include "engine/families/gmm/model.hpp"

#include <fmt/format.h>
#include <Eigen/Core>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/statistics.hpp"
#include "base/system/parallel.hpp"
#include "engine/evaluation/histogram.hpp"
#include "engine/models/stored_model.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::engine::gmm {
namespace {

constexpr const char* kMixtureSection = "Mixture";
constexpr size_t kMaxPairedColumns = 5;
constexpr size_t kMaxDrawnEvents = 1500;
constexpr size_t kMaxDrawnComponents = 30;

std::string component_name(size_t k) { return fmt::format("component {}", k); }

Series ellipse_of(const Component& component, size_t i, size_t j, double sigmas) {
  constexpr int kCorners = 48;
  const Matrix& covariance = component.covariance;
  const double across = std::sqrt(covariance(i, i));
  const double slant = covariance(j, i) / across;
  const double up = std::sqrt(std::max(covariance(j, j) - slant * slant, 0.0));
  Series line{Series::Kind::kLine};
  for (int corner = 0; corner <= kCorners; ++corner) {
    const double u = sigmas * std::cos(2 * std::numbers::pi * corner / kCorners);
    const double v = sigmas * std::sin(2 * std::numbers::pi * corner / kCorners);
    line.add(component.mean[i] + across * u, component.mean[j] + slant * u + up * v);
  }
  return line;
}

Plot pair_plot(const Table& events, const Mixture& mixture, size_t i, size_t j) {
  const Column& x = events.columns[i];
  const Column& y = events.columns[j];
  Plot plot{kMixtureSection,
            "Components over the events",
            y.name + " against " + x.name,
            fmt::format("Ellipses at one and two standard deviations, over {}.",
                        counted(events.rows(), "training event")),
            {x.name},
            {y.name}};
  plot.series.push_back({Series::Kind::kPoints, "", x.numbers.doubles(), y.numbers.doubles()});
  for (size_t k = 0; k < std::min(mixture.size(), kMaxDrawnComponents); ++k) {
    for (const double sigmas : {1, 2}) {
      plot.series.emplace_back(ellipse_of(mixture[k], i, j, sigmas)).name = component_name(k);
    }
  }
  return plot;
}

Plot marginal_plot(const Column& column, std::span<const double> weights, const Mixture& mixture,
                   size_t i) {
  constexpr int kCurvePoints = 160;
  const Extent range = central_range(column.numbers.doubles(), 0.001);
  Histogram counts(range, std::clamp<size_t>(std::lround(std::sqrt(1.5 * column.size())), 5, 60));
  for (size_t row = 0; row < column.size(); ++row) counts.add(column.numbers[row], weights[row]);
  std::vector<Series> parts(std::min(mixture.size(), kMaxDrawnComponents), {Series::Kind::kLine});
  Series whole{Series::Kind::kLine, "mixture"};
  for (int point = 0; point <= kCurvePoints; ++point) {
    const double x = std::lerp(range.low, range.high, 1.0 * point / kCurvePoints);
    whole.add(x, 0);
    for (size_t k = 0; k < mixture.size(); ++k) {
      const double sd = std::sqrt(mixture[k].covariance(i, i));
      const double density = mixture[k].weight * normal_density((x - mixture[k].mean[i]) / sd) / sd;
      whole.y.back() += density;
      if (k < parts.size()) parts[k].add(x, density);
    }
  }
  for (size_t k = 0; k < parts.size(); ++k) parts[k].name = component_name(k);
  parts.push_back(std::move(whole));
  parts.push_back(counts.normalised().points(""));
  return {.section = kMixtureSection,
          .title = "Density along one column",
          .choice = column.name,
          .note = "The points are training events.",
          .x = {column.name},
          .y = {"density"},
          .series = std::move(parts)};
}

// Plots the components over the events, in pairs of the first columns and along each of those.
Plots mixture_plots(const Names& columns, const Mixture& mixture, const Sample& events) {
  Table few;
  for (const std::string& name : columns) {
    few.columns.push_back(
        events.features.column(name).select(evenly_spaced(events.size(), kMaxDrawnEvents)));
  }
  Plots plots;
  const size_t paired = std::min(columns.size(), kMaxPairedColumns);
  for (size_t i = 0; i < paired; ++i) {
    for (size_t j = i + 1; j < paired; ++j) plots.push_back(pair_plot(few, mixture, i, j));
  }
  for (size_t i = 0; i < paired; ++i) {
    plots.push_back(marginal_plot(events.features.column(columns[i]), events.weights, mixture, i));
  }
  return plots;
}

constexpr size_t kRowsOfBlock = 256;

template <class Visit>
void for_each_block(size_t rows, size_t work_of_row, const Visit& visit) {
  in_parallel(kernels::divide_up(rows, kRowsOfBlock), rows * work_of_row, [&](size_t block) {
    visit(block * kRowsOfBlock, std::min(rows, (block + 1) * kRowsOfBlock));
  });
}

}  // namespace

GmmModel::GmmModel(Names columns, Mixture mixture, std::vector<Bounds> bounds)
    : columns_(std::move(columns)), mixture_(std::move(mixture)), bounds_(std::move(bounds)) {
  bounds_.resize(columns_.size());
  for (const Component& component : mixture_) {
    const std::optional<Matrix> root = cholesky(component.covariance);
    if (!root) {
      refuse("a mixture's covariance is not positive definite. Rescale columns of extreme size.");
    }
    double constant = std::log(component.weight);
    for (size_t i = 0; i < root->size; ++i) {
      constant -= std::log((*root)(i, i) * std::sqrt(2 * M_PI));
    }
    factors_.push_back({*root, root->triangular_inverse(), constant});
  }
}

std::unique_ptr<GmmModel> GmmModel::from_json(const Json& json) {
  auto columns = json.at("columns").get<Names>();
  const size_t size = columns.size();
  Mixture mixture;
  bool is_valid = size > 0 && !json.at("components").empty();
  for (const Json& entry : json.at("components")) {
    const auto& [weight, mean, covariance] = mixture.emplace_back(Component{
        entry.at("weight"), get_numbers(entry, "mean"), {size, get_numbers(entry, "covariance")}});
    is_valid &= weight > 0 && mean.size() == size && covariance.cells.size() == size * size;
  }
  require_valid_model(is_valid);
  const Json given = json.value("bounds", Json::object());
  std::vector<Bounds> bounds;
  bounds.reserve(size);
  for (const std::string& name : columns) {
    bounds.push_back(Bounds::from_json(given.value(name, Json::object())));
  }
  return std::make_unique<GmmModel>(std::move(columns), std::move(mixture), std::move(bounds));
}

Json GmmModel::bounds_json() const {
  Json json = Json::object();
  for (size_t i = 0; i < columns_.size(); ++i) {
    if (!bounds_[i].is_open()) json[columns_[i]] = bounds_[i].json();
  }
  return json;
}

Json GmmModel::json() const {
  Json json{{"family", kFamilyName}, {"columns", columns_}};
  if (Json bounds = bounds_json(); !bounds.empty()) json["bounds"] = std::move(bounds);
  for (const auto& [weight, mean, covariance] : mixture_) {
    Json entry{{"weight", weight}};
    put_numbers(entry, "mean", mean);
    put_numbers(entry, "covariance", covariance.cells);
    json["components"].push_back(std::move(entry));
  }
  return json;
}

Table GmmModel::features() const {
  Table table;
  for (const std::string& name : columns_) table.columns.push_back({name});
  return table;
}

void GmmModel::for_each_row(
    const Table& features,
    const std::function<void(size_t, std::span<const double>, double)>& visit) const {
  std::vector<const Numbers*> columns;
  for (const std::string& name : columns_) columns.push_back(&features.column(name).numbers);
  const size_t size = columns.size();
  const auto visit_rows = [&](size_t first, size_t end) {
    // The rows are the innermost loop, so that their sums go side by side.
    const auto rows = static_cast<Eigen::Index>(end - first);
    Eigen::ArrayXXd cells(rows, size);
    std::vector<double> log_jacobians(rows);
    for (Eigen::Index i = 0; i < cells.cols(); ++i) {
      for (Eigen::Index r = 0; r < rows; ++r) {
        const auto [value, log_derivative] = bounds_[i].map((*columns[i])[first + r]);
        cells(r, i) = value;
        log_jacobians[r] += log_derivative;
      }
    }
    Eigen::ArrayXXd offsets(rows, size);
    Eigen::ArrayXXd logarithms(rows, mixture_.size());
    Eigen::ArrayXd z(rows);
    for (Eigen::Index k = 0; k < logarithms.cols(); ++k) {
      logarithms.col(k) = factors_[k].constant;
      for (Eigen::Index i = 0; i < cells.cols(); ++i) {
        offsets.col(i) = cells.col(i) - mixture_[k].mean[i];
        z = 0;
        for (Eigen::Index j = 0; j <= i; ++j) z += factors_[k].whitening(i, j) * offsets.col(j);
        logarithms.col(k) -= z * z / 2;
      }
    }
    std::vector<double> responsibilities(mixture_.size());
    for (size_t row = first; row < end; ++row) {
      Eigen::ArrayXd::Map(responsibilities.data(), logarithms.cols()) =
          logarithms.row(static_cast<Eigen::Index>(row - first));
      const double top = std::ranges::max(responsibilities);
      if (!std::isfinite(top)) continue;
      double total = 0;
      for (double& value : responsibilities) total += value = std::exp(value - top);
      Eigen::ArrayXd::Map(responsibilities.data(), logarithms.cols()) /= total;
      visit(row, responsibilities, top + std::log(total) + log_jacobians[row - first]);
    }
  };
  for_each_block(features.rows(), mixture_.size() * (size * size + 64), visit_rows);
}

Table GmmModel::predict(const Table& features) const {
  const std::vector<double> blank(features.rows(), NAN);
  Table table{{{.name = "component", .numbers = blank}}};
  for (size_t k = 0; k < mixture_.size(); ++k) {
    table.columns.push_back({.name = fmt::format("p_{}", k), .numbers = blank});
  }
  table.columns.push_back({.name = "log_density", .numbers = blank});
  for_each_row(features, [&](size_t row, std::span<const double> responsibilities,
                             double log_density) {
    table.columns.front().numbers.wide()[row] =
        static_cast<double>(std::ranges::max_element(responsibilities) - responsibilities.begin());
    for (size_t k = 0; k < responsibilities.size(); ++k) {
      table.columns[1 + k].numbers.wide()[row] = responsibilities[k];
    }
    table.columns.back().numbers.wide()[row] = log_density;
  });
  return table;
}

Names GmmModel::input_warnings(const Table& features) const {
  Names found;
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = features.column(columns_[i]);
    size_t unusable = 0;
    for (size_t row = 0; row < column.size(); ++row) {
      unusable += std::isnan(bounds_[i].map(column.numbers[row]).value) ? 1 : 0;
    }
    if (unusable == 0) continue;
    found.push_back(fmt::format(
        "column {} is missing{} in {}, so there is no prediction.", quote(column.name),
        unusable > column.count_missing() ? " or out of bounds" : "", counted(unusable, "row")));
  }
  return found;
}

Predictions GmmModel::predictions(const Table& features) const {
  Predictions logarithms{1, std::vector<double>(features.rows(), NAN)};
  for_each_row(features, [&](size_t row, std::span<const double> /*responsibilities*/,
                             double found) { logarithms.values[row] = found; });
  return logarithms;
}

Metrics GmmModel::score(Sample sample) const {
  const std::vector<double> logarithms = predictions(sample.features).values;
  double sum = 0;
  double total = 0;
  for (size_t row = 0; row < sample.size(); ++row) {
    sum += sample.weights[row] * logarithms[row];
    total += sample.weights[row];
  }
  return {{"log_likelihood", sum / total}};
}

Table GmmModel::generate(size_t count, uint64_t seed) const {
  Table table = features();
  for (Column& column : table.columns) column.numbers.wide().resize(count);
  const size_t size = columns_.size();
  for_each_block(count, 256 * size, [&](size_t row, size_t end) {
    std::vector<double> normals(size);
    for (; row < end; ++row) {
      kernels::RandomSequence random(seed, kernels::Stream::kToy, row);
      size_t k = 0;
      for (double rest = random.uniform(); k + 1 < mixture_.size() && rest >= mixture_[k].weight;) {
        rest -= mixture_[k++].weight;
      }
      for (size_t i = 0; i < size; ++i) {
        normals[i] = random.normal();
        double& value = table.columns[i].numbers.wide()[row] = mixture_[k].mean[i];
        for (size_t j = 0; j <= i; ++j) value += factors_[k].root(i, j) * normals[j];
        value = bounds_[i].unmap(value);
      }
    }
  });
  return table;
}

Plots GmmModel::plots(const Sample& seen, const Sample& /*unseen*/) const {
  if (bounds_json().empty()) return mixture_plots(columns_, mixture_, seen);
  Sample mapped;
  mapped.weights = seen.weights;
  for (size_t i = 0; i < columns_.size(); ++i) {
    mapped.features.columns.push_back(seen.features.column(columns_[i]));
    if (!bounds_[i].is_open()) mapped.features.columns.back().name += " (mapped)";
  }
  map_events(bounds_, mapped);
  return mixture_plots(names_of(mapped.features.columns), mixture_, mapped);
}

ModelSummary GmmModel::summary() const {
  constexpr size_t kMaxRows = 16;
  constexpr size_t kMaxColumns = 4;
  const size_t shown = std::min(columns_.size(), kMaxColumns);
  const bool is_cut = shown < columns_.size() || mixture_.size() > kMaxRows;
  SummaryTable table{fmt::format("Components, with means and standard deviations{}:",
                                 is_cut ? " (--json has all)" : ""),
                     {{"component", "weight"}}};
  for (size_t i = 0; i < shown; ++i) {
    table.rows[0].push_back(columns_[i] + (bounds_[i].is_open() ? "" : " (mapped)"));
  }
  Json components;
  for (const auto& [weight, mean, covariance] : mixture_) {
    Names row{std::to_string(components.size()), fmt::format("{:.4g}", weight)};
    Json rows;
    for (size_t i = 0; i < mean.size(); ++i) {
      const auto first = covariance.cells.begin() + i * mean.size();
      rows.push_back(std::vector(first, first + mean.size()));
      if (i < shown) {
        row.push_back(fmt::format("{:.6g} +- {:.3g}", mean[i], std::sqrt(covariance(i, i))));
      }
    }
    components.push_back({{"weight", weight}, {"mean", mean}, {"covariance", rows}});
    if (components.size() <= kMaxRows) table.rows.push_back(std::move(row));
  }
  Json facts{{"columns", columns_}, {"components", components}};
  if (Json bounds = bounds_json(); !bounds.empty()) facts["bounds"] = std::move(bounds);
  return {dump(facts), {table}};
}

}  // namespace lockstep::engine::gmm
