#include "studies/stored/resumption.hpp"

#include <nlohmann/json.hpp>

#include "results/store/database/database.hpp"
#include "results/store/reader.hpp"
#include "studies/config/yaml.hpp"

namespace lockstep {

Resumption Resumption::of(const std::filesystem::path& database, const std::string& name) {
  std::optional<sqlite::Connection> db = open_if_in_use(database);
  if (!db || !contains(study_names(*db), name)) return {};
  const StudySummary stored = StudyReader(*db, name).progress();
  if (stored.counts.total() == 0) return {};
  return {stored.study.edition(), stored.device};
}

Resumption Resumption::of(const std::filesystem::path& database, const Node& root,
                          const std::string& default_name) {
  const Node* name = root.find("name");
  return of(database, name == nullptr ? default_name : name->word());
}

void Resumption::set_edition(Node& root) const {
  if (edition != kLatestEdition) set_default(root, "edition", edition, "the stored study");
}

DeviceChoice Resumption::device_for(const DeviceChoice& choice) const {
  if (choice.name == "auto" && device.starts_with("cuda") && count_gpus() == 0) {
    refuse(
        "this study last ran on {}, and no GPU can be used here; lockstep --version says why. To "
        "go on with other rounding, add --device cpu.",
        device);
  }
  return like_earlier(choice, device);
}

}  // namespace lockstep
