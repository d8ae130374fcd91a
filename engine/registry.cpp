// The list of model families, and stored models of any of them.
#include <nlohmann/json.hpp>

#include "engine/families/bnn/family.hpp"
#include "engine/families/gmm/family.hpp"
#include "engine/families/likelihood/family.hpp"
#include "engine/families/mlp/family.hpp"
#include "engine/family.hpp"
#include "engine/models/ensemble.hpp"
#include "engine/models/stored_model.hpp"

namespace lockstep {

const std::vector<const Family*>& families() {
  static const std::vector<const Family*> all{&mlp::family(), &bnn::family(), &likelihood::family(),
                                              &gmm::family()};
  return all;
}

Names family_names() {
  Names names;
  for (const Family* family : families()) names.push_back(family->name());
  return names;
}

const Family* find_family(std::string_view name) {
  for (const Family* family : families()) {
    if (family->name() == name) return family;
  }
  return nullptr;
}

std::unique_ptr<Model> model_from_json(const Json& json) {
  const std::string name = json.at("family");
  if (name == Ensemble::kFamilyName) return Ensemble::from_json(json);
  if (const Family* family = find_family(name)) return family->load_model(json);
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

}  // namespace lockstep
