#include "engine/families/likelihood/definition/requests.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

namespace lockstep::engine::likelihood {
namespace {

constexpr int kMaxScanPoints = 10000;
constexpr int kMaxToys = 10000000;
constexpr int kMinTestToys = 100;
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
    const size_t index = std::ranges::find(names, item.scalar()) - names.begin();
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

std::optional<size_t> read_tested(const Node* node, const Description& description) {
  if (node == nullptr || node->text == "none") return std::nullopt;
  if (node->scalar() == "all") node->expected("one free parameter");
  return read_chosen(node, false, description).front();
}

double read_level(const Node& node, double lowest) {
  const double level = node.number();
  if (level <= lowest || level >= 1) {
    node.expected(fmt::format("a number above {} and below 1, such as 0.9", lowest));
  }
  return level;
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
  if (const Node* node = fit.find("interval_level")) requests.interval_level = read_level(*node, 0);
  requests.significance = read_tested(fit.find("significance"), description);
  requests.limit = read_tested(fit.find("limit"), description);
  if (const Node* node = fit.find("limit_level")) {
    if (!requests.limit) node->fail("this needs fit.limit, which names a parameter.");
    requests.limit_level = read_level(*node, 0.5);
  }
  if (const Node* node = fit.find("test_toys")) {
    if (!requests.limit && !requests.significance) {
      node->fail("this needs fit.limit or fit.significance.");
    }
    requests.test_toys = static_cast<int>(node->integer(kMinTestToys, kMaxToys));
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
  Json& fit = json["fit"];
  if (interval_level) fit["interval_level"] = *interval_level;
  if (significance) fit["significance"] = description.parameters[*significance].name();
  if (limit) {
    fit["limit"] = description.parameters[*limit].name();
    fit["limit_level"] = limit_level;
  }
  if (test_toys > 0) fit["test_toys"] = test_toys;
  if (toys > 0) json["toys"] = {{"count", toys}, {"truth", truth ? "values" : "fit"}};
  return json;
}

}  // namespace lockstep::engine::likelihood
