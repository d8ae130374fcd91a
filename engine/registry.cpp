#include "engine/registry.hpp"

#include "engine/families/bnn/family.hpp"
#include "engine/families/gmm/family.hpp"
#include "engine/families/likelihood/family.hpp"
#include "engine/families/mlp/family.hpp"
#include "engine/models/ensemble.hpp"
#include "engine/models/stored_model.hpp"

namespace lockstep::engine {

std::vector<FamilyEntry>& families() {
  static std::vector<FamilyEntry> all{mlp::entry(), bnn::entry(), likelihood::entry(),
                                      gmm::entry()};
  return all;
}

std::shared_ptr<const Family> create_family(std::string_view name, const Node* study) {
  const FamilyEntry* entry = find_named(families(), name);
  return entry == nullptr ? nullptr : entry->create(study);
}

std::unique_ptr<Model> model_from_json(const Json& json) {
  const std::string name = json.at("family");
  if (name == Ensemble::kFamilyName) return Ensemble::from_json(json);
  if (const FamilyEntry* entry = find_named(families(), name)) return entry->load_model(json);
  refuse("this lockstep has no model family {}. Use a newer one.", quote(name));
}

std::vector<uint8_t> serialise(const Model& model) { return with_checksum(model.json()); }

std::unique_ptr<Model> deserialise(std::span<const uint8_t> bytes) {
  try {
    return model_from_json(read_cbor(checked_content(bytes)));
  } catch (const Json::exception& error) {
    refuse("the stored model is damaged: {}", error.what());
  }
}

}  // namespace lockstep::engine
