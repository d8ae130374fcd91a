#include "studies/config/reference.hpp"

#include <fmt/ranges.h>

#include "engine/registry.hpp"
#include "search/controller.hpp"
#include "studies/config/keys.hpp"

namespace lockstep::studies {
namespace {

std::string parameter_table(const std::vector<search::Parameter>& parameters) {
  std::string table = "| Key | Default | Accepts | Meaning |\n|---|---|---|---|\n";
  for (const search::Parameter& parameter : parameters) {
    std::string help = parameter.help;
    if (const auto& condition = parameter.only_if) {
      help += fmt::format(" {} with `{}: {}`.", condition->is_negated ? "Not" : "Only",
                          condition->parameter, fmt::join(condition->values, "` or `"));
    }
    if (parameter.adjustable) help += " `pbt` may change it.";
    for (const auto& [alias, choice] : parameter.aliases) {
      help += fmt::format(" `{}` means `{}`.", alias, choice);
    }
    const std::string default_text = parameter.is_optional()
                                         ? parameter.if_absent
                                         : "`" + search::to_text(parameter.default_value) + "`";
    table += fmt::format("| `{}` | {} | {} | {} |\n", parameter.name, default_text,
                         parameter.accepts(), help);
  }
  return table;
}

std::string key_table(const std::vector<engine::KeyInfo>& keys) {
  std::string table = "| Key | Default | Meaning |\n|---|---|---|\n";
  for (const engine::KeyInfo& key : keys) {
    table += fmt::format("| `{}` | {} | {} |\n", key.name, key.default_value, key.help);
  }
  return table;
}

std::string metric_table(const engine::Family& family) {
  std::string table = "| Metric | Task | As the objective | Meaning |\n|---|---|---|---|\n";
  const auto row = [&](const engine::MetricInfo& metric, const std::string& task) {
    const char* use = metric.direction == engine::Direction::kMinimise ? "minimised" : "maximised";
    table += fmt::format("| `{}` | {} | {}{} | {} |\n", metric.name,
                         metric.needs_cuts ? "classification, with `physics`" : task,
                         metric.direction == engine::Direction::kNone ? "no" : use,
                         metric.is_cost ? ", after another" : "", metric.help);
  };
  const std::vector<engine::MetricInfo>& classification =
      family.spec().of(engine::Task::kClassification).metrics;
  const std::vector<engine::MetricInfo>& regression =
      family.spec().of(engine::Task::kRegression).metrics;
  for (const engine::MetricInfo& metric : classification) {
    if (find_named(regression, metric.name) == nullptr) row(metric, "classification");
  }
  for (const engine::MetricInfo& metric : regression) {
    const char* shared = family.spec().data.target ? "both" : "density";
    row(metric, find_named(classification, metric.name) == nullptr ? "regression" : shared);
  }
  return table;
}

}  // namespace

std::string reference_page() {
  std::string page =
      "# Keys\n\n"
      "`lockstep reference` prints this page from the declarations that check a study file.\n"
      "[Studies](studies.md) explains how the keys work together.\n\n"
      "## Keys\n\n";
  page += key_table(study_keys());
  page += "\n## Search methods\n\n| Method | Default population | Proposes |\n|---|---|---|\n";
  for (const search::Method& method : search::methods()) {
    page +=
        fmt::format("| `{}` | {} | {} |\n", method.name, method.default_population, method.help);
  }
  for (const engine::FamilyEntry& entry : engine::families()) {
    const auto family = entry.create(nullptr);
    const std::vector<engine::KeyInfo>& own = family->spec().own_keys;
    page += fmt::format(
        "\n## Model `{}`\n\n{}\n\n### Keys outside `space`\n\n{}{}\n### Keys under `space`\n\n{}\n"
        "### Metrics\n\n{}",
        family->spec().name, family->spec().help, own.empty() ? "" : key_table(own) + "\n",
        parameter_table(family->spec().settings),
        parameter_table(family->spec().of(engine::Task::kClassification).parameters),
        metric_table(*family));
  }
  return page;
}

}  // namespace lockstep::studies
