#include "studies/tune/plan.hpp"

#include <set>

#include "engine/evaluation/supervised_metrics.hpp"
#include "io/file_bytes.hpp"
#include "studies/config/yaml.hpp"
#include "studies/stored/record.hpp"
#include "studies/tune/search_plan.hpp"
#include "studies/tune/target_shape.hpp"

namespace lockstep::studies {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOrigin = "tune";
constexpr int kFolds = 5;
constexpr size_t kMaxRowsForFolds = 200000;  // Past this, one validation sample is as good.
constexpr double kValidationRows = 20000;
constexpr double kValidationRowsForIndependence = 200000;
// Scoring takes time for each class of each row, so these two bound rows * classes.
constexpr size_t kMaxValuesForFolds = 25000000;
constexpr double kValidationValues = 5000000;

// Returns whether each fold has events to train on and two to score, of two classes if any exist.
bool can_fold(const RawDataset& raw, const SplitSpec& spec, uint64_t seed) {
  const Split split = split_rows(raw.split_keys, spec, seed);
  std::vector<std::set<size_t>> found(spec.folds);
  for (size_t i = 0; i < split.train.size(); ++i) {
    if (split.folds[i] == engine::Folds::kNone || found[split.folds[i]].size() == 2) continue;
    found[split.folds[i]].insert(
        raw.target.classes.empty() ? i : raw.split_keys.strata[split.train[i]]);
  }
  const bool can_start =
      spec.by != SplitBy::kTime || std::ranges::count(split.folds, engine::Folds::kNone) > 0;
  return can_start && std::ranges::all_of(found, [](const auto& met) { return met.size() == 2; });
}

int folds_for(const RawDataset& raw, SplitSpec spec, uint64_t seed) {
  spec.validation = 0;
  spec.folds = kFolds;
  while (spec.folds > 2 && !can_fold(raw, spec, seed)) --spec.folds;
  return spec.folds;
}

void check_features_for_tmva(const Table& features) {
  for (const Column& column : features.columns) {
    if (!column.is_text && column.count_missing() == 0) continue;
    refuse(
        "--for tmva: TMVA takes only numbers without gaps, and column {} has {}. Leave it out with "
        "--ignore, or give --features an expression such as {}.",
        quote(column.name), column.is_text ? "categories" : "missing values",
        column.is_text ? "x == 'a'" : "alt(x, 0)");
  }
}

Json pairs_in(const Names& values, const std::string& flag) {
  Json pairs = Json::object();
  for (const std::string& value : values) {
    const size_t equals = value.rfind('=');
    if (equals == std::string::npos) {
      refuse("{}: expected COLUMN=TYPE, but found {}.", flag, quote(value));
    }
    const std::string_view name = trim(std::string_view(value).substr(0, equals));
    const bool is_quoted = name.size() > 2 && name.starts_with('`') && name.ends_with('`');
    pairs[std::string(is_quoted ? name.substr(1, name.size() - 2) : name)] =
        trim(std::string_view(value).substr(equals + 1));
  }
  return pairs;
}

}  // namespace

Node requested_keys(const TuneRequest& request) {
  Node root{.kind = Node::Kind::kMap};
  set_default(root, "data.path", request.data, kOrigin);
  for (const auto& [key, flag, values] : request.flags) {
    const Json list = values.size() == 1 ? Json(values.front()) : Json(values);
    set_default(root, key, key == "data.types" ? pairs_in(values, flag) : list, flag);
  }
  return with_overrides(std::move(root), request.overrides);
}

std::string default_name_of(const TuneRequest& request) {
  const fs::path path = io::TableAddress::parse(request.data).path;
  if (!io::names_no_file(path)) return path.stem();
  return path == io::kStandardInput ? "stdin" : "data";
}

TunePlan::TunePlan(TuneRequest request, const ResumeState& earlier, const Warn& warn)
    : request_(std::move(request)), root_(requested_keys(request_)), family_(family_of(root_)) {
  earlier.set_edition(root_);
  if (earlier.edition == engine::Edition::kFirst) first_edition_ = earlier.definition;
  if (dynamic_cast<const engine::Tunable*>(family_.get()) == nullptr) {
    refuse(
        "tune predicts a target, and has no search space for model: {}. Write a study file for "
        "lockstep run.",
        family_->spec().name);
  }
  if (root_.section("data").section("split").find("event_number") != nullptr) {
    suggest("data.split.folds", kFolds);
  }
  raw_ = read_study_dataset(root_, warn);
}

Study TunePlan::complete(const kernels::Device& device, size_t devices, const Warn& warn) {
  if (request_.is_for_tmva && !raw_.target.independent_of.empty()) {
    refuse("--for tmva: TMVA cannot make scores independent of a column. Export cpp or onnx.");
  }
  if (request_.is_for_tmva) check_features_for_tmva(raw_.all.features);
  suggest_split();
  Json space = Json::object();
  if (!first_edition_.empty()) {
    space = Json::parse(first_edition_).at("space");
  } else if (std::ranges::any_of(raw_.all.features.columns, &Column::is_text)) {
    space = dynamic_cast<const engine::Tunable&>(*family_).category_space(given_space(root_));
  }
  for (const auto& [name, domain] : space.items()) suggest("space." + name, domain);
  apply_overrides();
  Study study = split_study(root_, default_name_of(request_), std::move(raw_), warn);
  // TMVA has no link, and a stored study of the first edition had none.
  const bool can_link = study.spec().can.positive && !request_.is_for_tmva &&
                        study.data.edition != engine::Edition::kFirst;
  const auto objective = can_link ? objective_of_positive_target(study.events) : std::nullopt;
  if (objective) suggest_regression(study, *objective);
  suggest_search(study, device, devices, objective.has_value());
  apply_overrides();
  read_plan(root_, study, warn);
  if (request_.metric) use_own_metric(*request_.metric, study);
  if (request_.is_for_tmva && study.events.target.regression.is_positive) {
    refuse("--for tmva: TMVA cannot keep predictions positive. Take the objective rmse or mae.");
  }
  return study;
}

void TunePlan::choose_name(Study& study, std::span<const results::StudyRecord> stored,
                           const Warn& warn) {
  if (root_.find("name") == nullptr && find_named(stored, study.name) != nullptr) {
    const std::string stem = study.name;
    const results::StudyRecord wanted = record_of(study);
    Names changes;
    for (int number = 2; find_named(stored, study.name) != nullptr; ++number) {
      changes = changes_between(*find_named(stored, study.name), wanted);
      if (changes.empty()) break;
      study.name = fmt::format("{}-{}", stem, number);
    }
    if (!changes.empty()) {
      warn(fmt::format("this differs from the last study of its name, so it starts as {}: {}.",
                       quote(study.name), join(changes, 3)));
    }
  }
  suggest("name", study.name);
}

std::string TunePlan::study_file(const fs::path& folder) const {
  Node root = root_;
  rebase_paths(*find_named(root.children, "data"), folder);
  std::ranges::stable_partition(root.children, [](const Node& node) { return !node.is_map(); });
  return to_yaml(root);
}

void TunePlan::suggest(std::string_view key, const Json& value) {
  set_default(root_, key, value, kOrigin);
}

// This runs again after each round of suggestions, since an override of null removes one.
void TunePlan::apply_overrides() {
  for (const std::string& assignment : request_.overrides) apply_override(root_, assignment);
}

void TunePlan::suggest_split() {
  const DataSpec spec = read_data_section(root_.get("data"), family_->spec().data);
  if (raw_.has_own_split || spec.split.folds > 0 || !spec.validation_files.empty() ||
      root_.section("data").section("split").find("validation") != nullptr) {
    return;
  }
  const auto family = engine::create_family(family_->spec().name, &root_);
  if (!dynamic_cast<const engine::Tunable&>(*family).searches(request_.seconds ||
                                                              request_.trials)) {
    return;
  }
  const size_t rows = raw_.split_keys.strata.size();
  const size_t classes = edition_of(root_) == engine::Edition::kFirst
                             ? 1
                             : std::max<size_t>(raw_.target.classes.size(), 1);
  if (!family_->spec().can.folds || rows > kMaxRowsForFolds ||
      rows * classes > kMaxValuesForFolds) {
    const double enough =
        raw_.target.independent_of.empty()
            ? kValidationRows
            : std::min(kValidationRowsForIndependence, static_cast<double>(rows) / 4);
    const double wanted = std::min(enough, kValidationValues / static_cast<double>(classes));
    const double percent = std::ceil(100 * wanted / static_cast<double>(rows));
    const double largest = family_->spec().can.folds ? 1 : spec.split.validation;
    suggest("data.split.validation", std::min(percent / 100, largest));
  } else {
    const Node* seed = root_.find("seed");
    suggest("data.split.folds",
            folds_for(raw_, spec.split,
                      spec.split.seed.value_or(seed == nullptr ? 0 : seed->integer(0, INT64_MAX))));
  }
}

// A family without a choice of losses decides on the link with the rest of its recipe.
void TunePlan::suggest_regression(const Study& study, const std::string& objective) {
  const auto& metrics = study.spec().of(study.events.target.task).metrics;
  if (find_named(metrics, engine::name_of(kernels::kPoissonDeviance)) == nullptr) return;
  if (root_.section("regression").children.empty() && !given_space(root_).contains("loss")) {
    suggest("objective", objective);
  }
  suggest("regression.positive", true);
}

void TunePlan::suggest_search(const Study& study, const kernels::Device& device, size_t devices,
                              bool is_amount) {
  const Node regression = root_.section("regression");
  if (const Node* given = regression.find("positive")) is_amount = given->boolean();
  Json keys = plan_search(study, device,
                          {.seconds = request_.seconds,
                           .trials = request_.trials,
                           .is_for_tmva = request_.is_for_tmva,
                           .is_amount = is_amount,
                           .given = root_,
                           .stored_definition = first_edition_});
  // A generation fills one device, so further ones take further trials of the same sizes.
  if (keys.contains("search") && keys.at("search").contains("population") &&
      first_edition_.empty()) {
    keys["search"]["population"] = devices * keys["search"]["population"].get<size_t>();
  }
  if (keys.contains("space") && keys.contains("search")) {
    for (const auto& [name, value] : keys.at("space").items()) suggest("space." + name, value);
    apply_overrides();
    restrict_to_space(given_space(root_), keys.at("search"));
  }
  for (const auto& [name, value] : keys.items()) {
    if (value.is_object()) {
      for (const auto& [part, setting] : value.items()) {
        suggest(fmt::format("{}.{}", name, part), setting);
      }
    } else {
      suggest(name, value);
    }
  }
}

}  // namespace lockstep::studies
