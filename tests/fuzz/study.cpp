// A study file, and after each NUL byte a --set, up to the first proposals and the stored record.
#include <nlohmann/json.hpp>

#include "base/text/byte_size.hpp"
#include "search/pruning/bracket.hpp"
#include "studies/config/study_file.hpp"
#include "studies/config/yaml.hpp"
#include "studies/start.hpp"
#include "studies/stored/record.hpp"
#include "tests/fuzz/studies.hpp"

namespace lockstep::fuzz {
namespace {

using namespace std::string_literals;

Names parts_of(std::string_view bytes) {
  Names parts(1);
  for (const char byte : bytes) {
    if (byte == '\0') {
      parts.emplace_back();
    } else {
      parts.back() += byte;
    }
  }
  return parts;
}

// An input may not name this machine's files, or ask for a hundred million events.
void confine(Node& root) {
  const bool is_toy = root.get("data").find("toy") != nullptr;
  for (Node& data : root.children) {
    if (data.name != "data") continue;
    std::erase_if(data.children, [](const Node& key) {
      return contains({"path", "classes", "labels", "validation", "test", "toy"}, key.name);
    });
  }
  static const std::string events = events_file();
  studies::set_default(root, is_toy ? "data.toy" : "data.path", is_toy ? Json(20) : Json(events),
                       "fuzz");
}

void propose(const studies::Study& study) {
  const std::unique_ptr<search::Controller> controller =
      study.method->make(study.space, study.search);
  std::vector<search::Outcome> outcomes;
  for (search::Proposal& proposal : controller->ask(3)) {
    outcomes.push_back({std::ssize(outcomes), std::move(proposal.config), 1.0});
  }
  require(!outcomes.empty(), "a valid study has a trial");
  controller->tell(outcomes);
  controller->ask(2);
  if (study.search.pruning != search::Pruning::kNone) search::plan_bracket(study.search, 1, 1000);
}

}  // namespace

Names seeds() {
  Names all = tiny_studies();
  all.push_back(all.front() + "\0search.method=pbt\0search.population=4\0seed=null"s);
  all.push_back(all.front() + "\0space.hidden=[[8], [4, 2]]\0data.delimiter=,\0name=1.5 GiB"s);
  return all;
}

void exercise(std::string_view bytes) {
  const Names parts = parts_of(bytes);
  for (const std::string& part : parts) {
    if (const auto size = parse_byte_size(part.substr(part.find('=') + 1))) byte_size_text(*size);
  }
  Node root = studies::parse_yaml(parts.front(), "study.yaml");
  for (const std::string& assignment : std::span(parts).subspan(1)) {
    studies::apply_override(root, assignment);
  }
  confine(root);
  const studies::Study study = studies::read_study(root, "study", ignore);
  studies::to_yaml(root);
  const results::StudyRecord record = studies::record_of(study);
  require(studies::changes_between(record, record).empty(), "a study can resume itself");
  studies::is_sooner_on_cpu(study, 2);
  propose(study);
}

}  // namespace lockstep::fuzz
