#include "engine/families/likelihood/model.hpp"

#include <numeric>

#include "engine/families/likelihood/definition/host_density.hpp"
#include "engine/hmc/report.hpp"
#include "engine/models/stored_model.hpp"

namespace lockstep::engine::likelihood {
namespace {

Table table_from(const Json& json) {
  Table table;
  for (const auto& column : json.items()) {
    table.columns.push_back(
        {.name = column.key(), .numbers = get_numbers(json, column.key().c_str())});
    require_valid_model(table.columns.back().size() == table.rows());
  }
  return table;
}

Json table_json(const Table& table) {
  Json json = Json::object();
  for (const Column& column : table.columns) {
    put_numbers(json, column.name.c_str(), column.numbers.doubles());
  }
  return json;
}

}  // namespace

std::unique_ptr<LikelihoodModel> LikelihoodModel::from_json(const Json& json) {
  auto description = std::make_shared<Description>(
      Description::read(Node::from_json(json.at("likelihood"), "the stored model is damaged")));
  FitRecord record{get_numbers(json, "point"), json.at("result"),
                   static_cast<size_t>(count_from(json.at("chains")))};
  record.draws = table_from(json.at("draws"));
  if (json.contains("toys")) record.toys = table_from(json.at("toys"));
  require_valid_model(record.point.size() == description->dimension() &&
                      record.result.is_object() && record.chains <= record.draws.rows());
  auto model = std::make_unique<LikelihoodModel>(std::move(description), std::move(record));
  // These read all of the result, and so throw now if that is damaged.
  model->summary();
  model->sweight_matrix();
  return model;
}

Json LikelihoodModel::json() const {
  Json json{{"family", kFamilyName},
            {"likelihood", description_->json()},
            {"result", record_.result},
            {"chains", record_.chains},
            {"draws", table_json(record_.draws)}};
  put_numbers(json, "point", record_.point);
  if (record_.toys.rows() > 0) json["toys"] = table_json(record_.toys);
  return json;
}

Table LikelihoodModel::features() const {
  Table table;
  for (const Node& feature : description_->features()) table.columns.push_back({feature.text});
  return table;
}

Table LikelihoodModel::predict(const Table& features) const {
  const HostDensity density(*description_, record_.point);
  const Observed observed(*description_, features);
  const std::vector<double> blank(features.rows(), NAN);
  Table table;
  for (const std::string& name : description_->species) {
    table.columns.push_back({.name = "p_" + name, .numbers = blank});
  }
  const size_t species = description_->species.size();
  table.columns.push_back({.name = "log_density", .numbers = blank});
  const std::vector<Point> matrix = sweight_matrix();
  for (size_t k = 0; k < matrix.size(); ++k) {
    table.columns.push_back({.name = "sweight_" + description_->species[k], .numbers = blank});
  }
  for (size_t row = 0; row < features.rows(); ++row) {
    const Event event = observed.row(row);
    const double sum = observed.is_inside(row) ? density.at(event) : 0;
    if (!(sum > 0)) continue;
    const auto cell = [&](size_t column) -> double& {
      return table.columns[column].numbers.wide()[row];
    };
    for (size_t k = 0; k < species; ++k) cell(k) = 0;
    for (size_t t = 0; t < description_->species_of_term.size(); ++t) {
      cell(description_->species_of_term[t]) += density.term(static_cast<int>(t), event) / sum;
    }
    cell(species) = std::log(sum / density.total());
    if (matrix.empty()) continue;
    const Point shapes = density.species_at(event);
    for (size_t k = 0; k < species; ++k) {
      cell(species + 1 + k) =
          std::inner_product(shapes.begin(), shapes.end(), matrix[k].begin(), 0.0) / sum;
    }
  }
  return table;
}

std::vector<Point> LikelihoodModel::sweight_matrix() const {
  auto matrix = record_.result.value("sweight_matrix", std::vector<Point>());
  const size_t size = description_->species.size();
  require_valid_model(
      (matrix.empty() || matrix.size() == size) &&
      std::ranges::all_of(matrix, [&](const Point& row) { return row.size() == size; }));
  return matrix;
}

std::vector<Table> LikelihoodModel::draws() const {
  if (record_.chains == 0) throw InputError(PosteriorSample::kAbsent);
  return hmc::split_by_chain(record_.draws, record_.chains);
}

Table LikelihoodModel::toys() const {
  if (record_.toys.rows() == 0) throw InputError(ToyResults::kAbsent);
  return record_.toys;
}

Names LikelihoodModel::input_warnings(const Table& features) const {
  const Observed observed(*description_, features);
  size_t outside = 0;
  for (size_t row = 0; row < features.rows(); ++row) outside += observed.is_inside(row) ? 0 : 1;
  if (outside == 0) return {};
  return {
      fmt::format("in {}, an observable is missing or outside its range, so there is no "
                  "prediction.",
                  counted(outside, "row"))};
}

Metrics LikelihoodModel::score(Sample sample) const {
  const HostDensity density(*description_, record_.point);
  const Observed observed(*description_, sample.features);
  double nll = description_->is_extended() ? density.total() : 0;
  for (size_t row = 0; row < sample.size(); ++row) {
    if (!observed.is_inside(row) || sample.weights[row] == 0) continue;
    nll -= sample.weights[row] * std::log(density.at(observed.row(row)));
  }
  const double unit = record_.result.at("nll_unit");
  const Point centres = description_->centres();
  for (size_t i = 0; i < centres.size(); ++i) {
    nll += unit * description_->formula.precisions[i] *
           kernels::square(record_.point[i] - centres[i]) / 2;
  }
  return {{"nll", nll}};
}

Table LikelihoodModel::generate(size_t count, uint64_t seed) const {
  return HostDensity(*description_, record_.point).generate(count, seed);
}

Plots LikelihoodModel::plots(const Sample& seen, const Sample& /*unseen*/) const {
  return fit_plots(*description_, record_, seen);
}

ModelSummary LikelihoodModel::summary() const {
  Json facts = record_.result;
  facts.erase("warnings");
  facts.erase("sweight_matrix");
  return {dump(facts), summary_tables(facts), record_.result.at("warnings").get<Names>()};
}

}  // namespace lockstep::engine::likelihood
