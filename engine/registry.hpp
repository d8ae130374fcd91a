// The registry creates model families by name, and loads their stored models.
#pragma once

#include "engine/family.hpp"

namespace lockstep::engine {

struct FamilyEntry {
  std::string name;
  // Returns the family as a study file configures it, and throws InputError if the family's own
  // keys are wrong. Without a study, it declares all the keys and metrics that it can have.
  std::shared_ptr<const Family> (*create)(const Node* study);
  std::unique_ptr<Model> (*load_model)(const Json& json);
};

// Returns the entry of a family F, which is constructed from the study, and of its model M.
template <class F, class M>
FamilyEntry make_entry(const char* name) {
  return {name,
          [](const Node* in) -> std::shared_ptr<const Family> { return std::make_shared<F>(in); },
          [](const Json& json) -> std::unique_ptr<Model> { return M::from_json(json); }};
}

// The first is the default. A program may add its own before it reads a study or a model.
std::vector<FamilyEntry>& families();

// Returns null if no family has this name.
std::shared_ptr<const Family> create_family(std::string_view name, const Node* study = nullptr);

}  // namespace lockstep::engine
