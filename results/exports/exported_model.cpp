#include "results/exports/exported_model.hpp"

#include <nlohmann/json.hpp>

namespace lockstep::results {
namespace {

double float32_rounding(const engine::Scaling& scaling) {
  return scaling.unit == 0 ? 0 : 0x1p-24 * std::abs(scaling.offset) / scaling.unit;
}

}  // namespace

std::map<std::string, int> category_codes(const engine::Feature& feature,
                                          const MissingValues& missing) {
  constexpr size_t kLongestCode = 8;
  std::map<std::string, int> codes;
  for (const std::string& level : feature.levels) codes.emplace(level, codes.size());
  for (const std::string& text : missing.texts) codes.emplace(text, -1);
  codes.emplace("", -1);
  for (const auto& [text, code] : std::map(codes)) {
    codes.emplace(" " + text, code);
    codes.emplace(text + " ", code);
    if (text.empty() ||
        text.find_first_not_of("0123456789", text[0] == '-' ? 1 : 0) != std::string::npos ||
        text == "-") {
      continue;
    }
    codes.emplace(text + ".0", code);
    for (size_t width = text.size() + 1; width <= kLongestCode && text[0] != '-'; ++width) {
      codes.emplace(std::string(width - text.size(), '0') + text, code);
    }
  }
  return codes;
}

ExportedModel::ExportedModel(const engine::Model& model)
    : groups(engine::model_as<engine::NetworkExport>(model).networks()) {
  for (const Column& column : model.features().columns) {
    (column.is_text ? categories : numbers).push_back(column.name);
  }
  outputs = regresses() ? target().columns : target().classes;
}

std::vector<size_t> ExportedModel::deduplicate_preprocessings(
    std::vector<const engine::Preprocessing*>& distinct) const {
  std::map<std::vector<uint8_t>, size_t> known;
  std::vector<size_t> indices;
  for (const engine::NetworkGroup& group : groups) {
    const engine::Preprocessing& preprocessing = group.encoding.preprocessing;
    const auto [entry, is_new] =
        known.try_emplace(Json::to_cbor(preprocessing.json()), distinct.size());
    if (is_new) distinct.push_back(&preprocessing);
    indices.push_back(entry->second);
  }
  return indices;
}

// A network may depend on the small difference of two dates, whatever their own spread.
Names ExportedModel::features_beyond_float32(double fraction) const {
  Names names;
  const std::vector<engine::Feature>& features = groups.front().encoding.preprocessing.features;
  for (size_t i = 0; i < features.size(); ++i) {
    const auto is_rounded = [&](const engine::NetworkGroup& group) {
      const engine::Feature& feature = group.encoding.preprocessing.features.at(i);
      return !feature.is_text && !feature.is_float32 &&
             (feature.is_date || float32_rounding(feature.map.scaling) > fraction);
    };
    if (std::ranges::any_of(groups, is_rounded)) names.push_back(features[i].name);
  }
  return names;
}

Names ExportedModel::targets_beyond_float32(double fraction) const {
  Names names;
  const std::vector<engine::Scaling>& scalings = groups.front().encoding.target_scalings;
  for (size_t k = 0; k < scalings.size(); ++k) {
    if (float32_rounding(scalings[k]) > fraction) names.push_back(outputs[k]);
  }
  return names;
}

}  // namespace lockstep::results
