#include "studies/inference/hypothesis.hpp"

#include <nlohmann/json.hpp>

namespace lockstep::studies {

Hypothesis::Hypothesis(const results::StudyRecord& study, const Names& assignments) {
  const Names names = Json::parse(study.definition).at("data").value("parameters", Names());
  const Json events = names.empty() ? Json::object() : Json::parse(study.events);
  for (const Json& feature : events.value("training_features", Json::array())) {
    if (!contains(names, feature.at("name").get<std::string>())) continue;
    parameters_.push_back({feature.at("name"), {feature.at("min"), feature.at("max")}});
  }
  for (const std::string& assignment : assignments) {
    if (names.empty()) refuse("--parameters: this model was trained without data.parameters.");
    const size_t equals = assignment.rfind('=');
    const std::optional<double> value =
        parse_number(trim(std::string_view(assignment).substr(equals + 1)));
    if (equals == std::string::npos || !value) {
      refuse("--parameters: expected NAME=NUMBER, but found {}.", quote(assignment));
    }
    const std::string name(trim(std::string_view(assignment).substr(0, equals)));
    Parameter* parameter = find_named(parameters_, name);
    if (parameter == nullptr) {
      refuse("--parameters: the signal has no parameter {}. {}", quote(name), suggest(name, names));
    }
    if (std::exchange(parameter->value, value)) {
      refuse("--parameters: {} is given twice. Predict once for each value.", quote(name));
    }
  }
}

bool Hypothesis::gives(const std::string& name) const {
  const Parameter* parameter = find_named(parameters_, name);
  return parameter != nullptr && parameter->value;
}

void Hypothesis::fill_in(std::vector<io::ColumnRequest>& requests,
                         const io::TableFile& file) const {
  for (io::ColumnRequest& request : requests) {
    const Parameter* parameter = find_named(parameters_, request.name);
    if (parameter == nullptr) continue;
    if (parameter->value) {
      request.by_source = {shortest(*parameter->value)};
    } else if (!file.has(parameter->name)) {
      refuse("{} has no column {}. {}", file.path(), quote(parameter->name), parameter->hint());
    }
  }
}

void Hypothesis::check(const Table& table, const io::TableFile& file) const {
  for (const Parameter& parameter : parameters_) {
    const auto [low, high] = parameter.trained;
    // A continuous parameter's range is a little wider than that of its training events.
    const double margin = (high - low) / 100;
    for (const double value : table.column(parameter.name).numbers) {
      if (value >= low - margin && value <= high + margin) continue;
      refuse("{}: no network has trained on a signal whose {} is {}. {}",
             parameter.value ? "--parameters" : file.path(), quote(parameter.name),
             std::isnan(value) ? "missing" : shortest(value), parameter.hint());
    }
  }
}

std::string Hypothesis::Parameter::hint() const {
  return fmt::format("Give a value from {0} to {1}, as in --parameters {2}={0}.",
                     shortest(trained.low), shortest(trained.high), name);
}

}  // namespace lockstep::studies
