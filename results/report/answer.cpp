#include "results/report/answer.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/figures.hpp"
#include "results/search_axes.hpp"

namespace lockstep {
namespace {

std::string facts_of(const StudySummary& summary) {
  const TrialCounts& counts = summary.counts;
  return fmt::format(
      "{}: {} complete, {} pruned, {} failed. It took {} on {}. Last run: {}, with lockstep {}.",
      counted(counts.total(), "trial"), with_commas(counts.complete), with_commas(counts.pruned),
      with_commas(counts.failed), duration(summary.seconds), summary.device, summary.started,
      summary.version);
}

Json score_card(const std::string& label, double value, const std::string& detail) {
  return {{"label", label}, {"value", figure(value)}, {"detail", detail}};
}

std::string interval_in_words(const std::optional<Interval>& interval) {
  if (!interval) return "The test events are too few or too alike for an interval.";
  return fmt::format("95% interval: {} to {}.", figure(interval->low), figure(interval->high));
}

Json score_cards(const StudySummary& summary, const Trial& best, const Appraisal* appraisal) {
  const std::string& objective = summary.study.objective().name;
  Json cards = Json::array();
  const bool is_tested = appraisal != nullptr && appraisal->score;
  if (is_tested) {
    const auto& [name, value] = *appraisal->score;
    cards.push_back(score_card(
        "Test " + name, value,
        fmt::format("{} Of {}.", interval_in_words(appraisal->interval), appraisal->subject)));
  } else if (summary.conclusion) {
    cards.push_back(score_card("Validation " + objective,
                               value_of(summary.final_metrics(), objective),
                               fmt::format("Of {}.", summary.final_model())));
  }
  cards.push_back(score_card(
      fmt::format("Best {} in the search", objective), best.score.value_or(NAN),
      fmt::format("Of trial {}.{}", best.number, is_tested ? "" : " There is no test score.")));
  if (summary.conclusion && !summary.conclusion->linear.test.empty()) {
    const Verdict& linear = summary.conclusion->linear;
    cards.push_back(score_card(fmt::format("Test {} of a linear baseline", objective),
                               value_of(linear.test, objective),
                               interval_in_words(linear.interval)));
  }
  return cards;
}

Json listing_json(const std::string& title, const std::vector<Names>& rows,
                  const std::string& note = "") {
  return {{"title", title}, {"rows", rows}, {"note", note}};
}

Json configuration_listing(const StudyRecord& study, const Trial& best) {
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
  return listing_json(fmt::format("Best configuration: trial {}", best.number), rows,
                      fixed.empty() ? "" : fmt::format("Fixed: {}.", join(fixed, fixed.size())));
}

Json metric_listing(const StudySummary& summary) {
  std::vector<Names> rows{summary.test.empty() ? Names{"metric", "value"}
                                               : Names{"metric", "validation", "test"}};
  for (const auto& [name, value] : summary.final_metrics()) {
    rows.push_back({name, figure(value)});
    if (const Measurement* tested = find_named(summary.test, name)) {
      rows.back().push_back(figure(tested->value));
    }
  }
  return listing_json("Metrics of " + summary.final_model(), rows);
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
  for (const Json& remark : Json::parse(summary.study.events).value("warnings", Json::array())) {
    warnings.push_back("Of the study and its events: " + remark.get<std::string>());
  }
  std::erase(warnings, "");
}

}  // namespace

Json answer_json(const StudySummary& summary, const std::optional<Appraisal>& appraisal,
                 Names warnings) {
  add_warnings(summary, appraisal, warnings);
  Json json{{"facts", facts_of(summary)},
            {"warnings", warnings},
            {"scores", Json::array()},
            {"listings", Json::array()}};
  if (!summary.best) return json;
  const bool is_current = appraisal && appraisal->subject == summary.final_model();
  json["scores"] = score_cards(summary, *summary.best, is_current ? &*appraisal : nullptr);
  Json& listings = json["listings"];
  for (const auto& [title, rows, is_plotted] : summary.findings.listings) {
    if (is_plotted) continue;
    listings.push_back(listing_json(title.substr(0, title.find_last_not_of(':') + 1), rows));
  }
  // A fit's configuration is only where it started.
  if (!summary.production || listings.empty()) {
    listings.push_back(configuration_listing(summary.study, *summary.best));
  }
  if (summary.final_metrics().size() > 1) listings.push_back(metric_listing(summary));
  return json;
}

}  // namespace lockstep
