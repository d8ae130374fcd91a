#include "engine/families/likelihood/definition/requests.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

namespace lockstep::likelihood {
namespace {

constexpr int kMaxScanPoints = 10000;
constexpr int kMaxToys = 10000000;
constexpr int kDefaultToys = 1000;

std::vector<size_t> read_chosen(const Node* node, bool takes_all, const Description& description) {
  std::vector<size_t> chosen;
  if (node == nullptr ? takes_all : node->text == "all") {
    chosen.resize(description.dimension());
    std::iota(chosen.begin(), chosen.end(), 0);
    return chosen;
  }
  if (node == nullptr || node->text == "none") return chosen;
  Names names;
  for (const FitParameter& parameter : description.free()) names.push_back(parameter.name());
  for (const Node& item : node->items()) {
    const size_t index = std::ranges::find(names, item.word()) - names.begin();
    if (index == names.size()) {
      item.fail("{} is not all, none or a free parameter. {}", quote(item.text),
                suggest(item.text, names));
    }
    if (std::ranges::count(chosen, index) == 0) chosen.push_back(index);
  }
  return chosen;
}

Json chosen_json(std::span<const size_t> chosen, const Description& description) {
  if (chosen.empty()) return "none";
  if (chosen.size() == description.dimension()) return "all";
  Json names;
  for (const size_t index : chosen) names.push_back(description.parameters[index].name());
  return names;
}

}  // namespace

Requests Requests::read(const Node& root, const Description& description) {
  const Node fit = root.section("fit");
  Requests requests{read_chosen(fit.find("intervals"), true, description),
                    read_chosen(fit.find("scan"), false, description)};
  if (const Node* node = fit.find("scan_points")) {
    requests.scan_points = static_cast<int>(node->integer(2, kMaxScanPoints));
  }
  if (const Node* node = fit.find("scan_width")) {
    requests.scan_width = node->number();
    if (requests.scan_width <= 0) node->expected("a number above 0");
  }
  if (const Node* toys = root.find("toys")) {
    const Node* count = toys->find("count");
    requests.toys = count == nullptr ? kDefaultToys : static_cast<int>(count->integer(2, kMaxToys));
    const Node* truth = toys->find("truth");
    if (truth != nullptr && truth->one_of({"fit", "values"}) == "values") {
      requests.truth = description.given_values("toys.truth: values");
    }
  }
  return requests;
}

Json Requests::json(const Description& description) const {
  Json json{{"fit",
             {{"intervals", chosen_json(intervals, description)},
              {"scan", chosen_json(scans, description)},
              {"scan_points", scan_points},
              {"scan_width", scan_width}}}};
  if (toys > 0) json["toys"] = {{"count", toys}, {"truth", truth ? "values" : "fit"}};
  return json;
}

}  // namespace lockstep::likelihood
