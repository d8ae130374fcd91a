#include "engine/families/likelihood/model.hpp"

#include "engine/families/likelihood/definition/host_density.hpp"
#include "engine/hmc/report.hpp"
#include "engine/models/stored_model.hpp"

namespace lockstep::engine::likelihood {

std::unique_ptr<LikelihoodModel> LikelihoodModel::from_json(const Json& json) {
  auto description = std::make_shared<Description>(
      Description::read(Node::from_json(json.at("likelihood"), "the stored model is damaged")));
  FitRecord record{get_numbers(json, "point"), json.at("result"),
                   static_cast<size_t>(count_from(json.at("chains")))};
  const Json& draws = json.at("draws");
  bool is_valid = record.point.size() == description->dimension() && record.result.is_object();
  for (const auto& column : draws.items()) {
    record.draws.columns.push_back(
        {.name = column.key(), .numbers = get_numbers(draws, column.key().c_str())});
    is_valid &= record.draws.columns.back().size() == record.draws.rows();
  }
  require_valid_model(is_valid && record.chains <= record.draws.rows());
  auto model = std::make_unique<LikelihoodModel>(std::move(description), std::move(record));
  model->summary();  // This reads all of the result, and so throws now if that is damaged.
  return model;
}

Json LikelihoodModel::json() const {
  Json json{{"family", kFamilyName},
            {"likelihood", description_->json()},
            {"result", record_.result},
            {"chains", record_.chains},
            {"draws", Json::object()}};
  put_numbers(json, "point", record_.point);
  for (const Column& column : record_.draws.columns) {
    put_numbers(json["draws"], column.name.c_str(), column.numbers.doubles());
  }
  return json;
}

Table LikelihoodModel::features() const {
  Table table;
  for (const std::string& name : description_->observable_names()) table.columns.push_back({name});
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
  table.columns.push_back({.name = "log_density", .numbers = blank});
  for (size_t row = 0; row < features.rows(); ++row) {
    const Event event = observed.row(row);
    const double sum = observed.is_inside(row) ? density.at(event) : 0;
    if (!(sum > 0)) continue;
    for (Column& column : table.columns) column.numbers.wide()[row] = 0;
    for (size_t t = 0; t < description_->species_of_term.size(); ++t) {
      table.columns[description_->species_of_term[t]].numbers.wide()[row] +=
          density.term(static_cast<int>(t), event) / sum;
    }
    table.columns.back().numbers.wide()[row] = std::log(sum / density.total());
  }
  return table;
}

std::vector<Table> LikelihoodModel::draws() const {
  if (record_.chains == 0) throw InputError(PosteriorSample::kAbsent);
  return hmc::split_by_chain(record_.draws, record_.chains);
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
  return {dump(facts), summary_tables(facts), record_.result.at("warnings").get<Names>()};
}

}  // namespace lockstep::engine::likelihood
