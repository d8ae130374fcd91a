#include "results/report/overview.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text/number_format.hpp"
#include "results/analysis/search_axes.hpp"

namespace lockstep {
namespace {

std::string run_description(const StudySummary& summary) {
  const TrialCounts& counts = summary.counts;
  return fmt::format(
      "{}: {} complete, {} pruned, {} failed. It took {} on {}. Last run: {}, with lockstep {}.",
      counted(counts.total(), "trial"), with_commas(counts.complete), with_commas(counts.pruned),
      with_commas(counts.failed), duration(summary.seconds), summary.device, summary.started,
      summary.version);
}

Json score_card(const std::string& label, const std::string& value, const std::string& detail) {
  return {{"label", label}, {"value", value}, {"detail", detail}};
}

Json score_cards(const StudySummary& summary, const Trial& best) {
  const std::string& objective = summary.study.objective().name;
  const ScoreFigures format = summary.figures();
  const std::string signal =
      summary.signal ? fmt::format(" The signal is {}.", quote(*summary.signal)) : "";
  Json cards = Json::array();
  const bool is_tested = !summary.measured.empty();
  if (is_tested) {
    cards.push_back(score_card("Test " + summary.measured,
                               format.of(summary.measured, summary.test),
                               fmt::format("95% interval: {}. The model is {}.{}",
                                           format.interval(), summary.final_model(), signal)));
  } else if (summary.conclusion) {
    cards.push_back(score_card("Validation " + objective,
                               format.of(objective, summary.final_metrics()),
                               fmt::format("The model is {}.", summary.final_model())));
  }
  cards.push_back(score_card(fmt::format("Best {} in the search", objective),
                             format.of(objective, best.score.value_or(NAN)),
                             fmt::format("The best is trial {}.{}", best.number,
                                         is_tested ? "" : " There is no test score." + signal)));
  if (summary.conclusion && !summary.conclusion->linear.test.empty()) {
    const Verdict& linear = summary.conclusion->linear;
    const ScoreFigures of_linear(linear, objective);
    cards.push_back(score_card(fmt::format("Test {} of a linear baseline", objective),
                               of_linear.of(objective, linear.test),
                               fmt::format("95% interval: {}.", of_linear.interval())));
  }
  return cards;
}

Json table_json(const std::string& title, const std::vector<Names>& rows,
                const std::string& note = "") {
  return {{"title", title}, {"rows", rows}, {"note", note}};
}

Json configuration_table(const StudyRecord& study, const Trial& best) {
  const Names searched = searched_parameters(study, TrialTable::of({best}));
  std::vector<Names> rows{{"hyperparameter", "value"}};
  Names fixed;
  for (const auto& [name, value] : best.config.entries()) {
    if (searched.empty() || contains(searched, name)) {
      rows.push_back({name, to_text(value)});
    } else {
      fixed.push_back(name + " " + to_text(value));
    }
  }
  return table_json(fmt::format("Best configuration: trial {}", best.number), rows,
                    fixed.empty() ? "" : fmt::format("Fixed: {}.", join(fixed, fixed.size())));
}

Json metric_table(const StudySummary& summary) {
  std::vector<Names> rows{summary.test.empty() ? Names{"metric", "value"}
                                               : Names{"metric", "validation", "test"}};
  const ScoreFigures format = summary.figures();
  for (const auto& [name, value] : summary.final_metrics()) {
    rows.push_back({name, format.of(name, value)});
    if (const Measurement* tested = find_named(summary.test, name)) {
      rows.back().push_back(format.of(name, tested->value));
    }
  }
  return table_json("Metrics of " + summary.final_model(), rows);
}

void add_warnings(const StudySummary& summary, const std::optional<Appraisal>& appraisal,
                  Names& warnings) {
  if (!summary.best) warnings.emplace_back("No trial is complete.");
  if (!summary.ending) {
    warnings.emplace_back(
        "The study is still running, or was killed. Its test score and its "
        "model's plots are made when a run ends.");
  }
  if (appraisal && appraisal->subject != summary.final_model()) {
    warnings.push_back(
        fmt::format("The model's plots are of {}, from an earlier run.", appraisal->subject));
  }
  if (appraisal) {
    warnings.push_back(overtraining_caution(appraisal->overtraining, appraisal->score.has_value()));
  }
  if (summary.conclusion) {
    std::ranges::move(summary.conclusion->cautions(summary.study.objective()),
                      std::back_inserter(warnings));
  }
  std::erase(warnings, "");
}

}  // namespace

Json overview_json(const StudySummary& summary, const std::optional<Appraisal>& appraisal) {
  Names warnings = summary.warnings;
  add_warnings(summary, appraisal, warnings);
  Json json{{"description", run_description(summary)},
            {"warnings", warnings},
            {"scores", Json::array()},
            {"tables", Json::array()}};
  if (!summary.best) return json;
  json["scores"] = score_cards(summary, *summary.best);
  Json& tables = json["tables"];
  for (const auto& [title, rows, is_plotted] : summary.findings.tables) {
    if (is_plotted) continue;
    tables.push_back(table_json(title.substr(0, title.find_last_not_of(':') + 1), rows));
  }
  // A fit's configuration is only where it started.
  if (!summary.production || tables.empty()) {
    tables.push_back(configuration_table(summary.study, *summary.best));
  }
  if (summary.final_metrics().size() > 1) tables.push_back(metric_table(summary));
  return json;
}

}  // namespace lockstep
