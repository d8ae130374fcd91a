#include "results/exports/exported_model.hpp"

#include <map>
#include <nlohmann/json.hpp>

namespace lockstep {

ExportedModel::ExportedModel(const Model& model) : groups(model.networks()) {
  for (const Column& column : model.features().columns) {
    (column.is_text ? categories : numbers).push_back(column.name);
  }
  outputs = regresses() ? target().columns : target().classes;
}

std::vector<size_t> ExportedModel::share_preprocessings(
    std::vector<const Preprocessing*>& distinct) const {
  std::map<std::vector<uint8_t>, size_t> known;
  std::vector<size_t> indices;
  for (const NetworkGroup& group : groups) {
    const Preprocessing& preprocessing = group.encoding.preprocessing;
    const auto [entry, is_new] =
        known.try_emplace(Json::to_cbor(preprocessing.json()), distinct.size());
    if (is_new) distinct.push_back(&preprocessing);
    indices.push_back(entry->second);
  }
  return indices;
}

void ExportedModel::warn_of_float32(const Warn& warn) const {
  constexpr double kRounding = 0x1p-24;
  constexpr double kNoticeable = 1e-5;
  const auto check = [&](const std::string& name, const Scaling& scaling) {
    const double loss = scaling.unit == 0 ? 0 : kRounding * std::abs(scaling.offset) / scaling.unit;
    if (loss <= kNoticeable) return;
    warn(fmt::format(
        "column {} lies at {:.6g} with a spread of {:.3g}, and this format's float32 rounds it by "
        "up to {:.1g} of that. "
        "Use --format cpp, which takes doubles, or train on its difference from a round number.",
        quote(name), scaling.offset, scaling.unit, loss));
  };
  const Encoding& encoding = groups.front().encoding;
  for (const Feature& feature : encoding.preprocessing.features) {
    if (!feature.is_text) check(feature.name, feature.map.scaling);
  }
  for (size_t k = 0; k < encoding.target_scalings.size(); ++k) {
    check(outputs[k], encoding.target_scalings[k]);
  }
}

float term_under(const std::string& neuron_input, float x) {
  if (neuron_input == "sum") return x;
  return neuron_input == "sqsum" ? x * x : std::abs(x);
}

}  // namespace lockstep
