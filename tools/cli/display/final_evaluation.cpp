#include "tools/cli/display/final_evaluation.hpp"

#include <fmt/format.h>

#include <set>

#include "results/analysis/score_format.hpp"
#include "tools/cli/display/output.hpp"

namespace lockstep::cli {
namespace {

constexpr size_t kChecksShown = 4;

void print_metrics(const Verdict& ensemble, const std::string& objective) {
  const ScoreFigures figures(ensemble, objective);
  const bool is_tested = !ensemble.test.empty();
  std::vector<Names> rows{{"metric", "validation", is_tested ? "test" : ""}};
  for (const auto& [name, value] : ensemble.validation) {
    rows.push_back(
        {name, figures.of(name, value), is_tested ? figures.of(name, ensemble.test) : ""});
  }
  print_columns(rows, "  ");
}

void print_overtraining(std::vector<OvertrainingCheck> checks) {
  if (checks.empty()) return;
  std::ranges::stable_sort(checks, {}, &OvertrainingCheck::p_value);
  fmt::print("\nOvertraining check (Kolmogorov-Smirnov, training against test events):\n");
  std::vector<Names> rows;
  for (const OvertrainingCheck& check :
       std::span(checks).first(std::min(checks.size(), kChecksShown))) {
    rows.push_back({check.output, fmt::format("distance {:.3g}", check.distance),
                    fmt::format("p = {:.2g}", check.p_value)});
  }
  print_columns(rows, "  ");
  if (checks.size() > kChecksShown) {
    fmt::print("  and {} with a higher p\n", checks.size() - kChecksShown);
  }
  if (const std::string caution = overtraining_caution(checks, true); !caution.empty()) {
    fmt::print("  {}\n", caution);
  }
}

Names row_of(const std::string& label, const Verdict& verdict, const std::string& objective) {
  const ScoreFigures figures(verdict, objective);
  Names row{label, figures.of(objective, verdict.validation)};
  if (!verdict.test.empty())
    row.insert(row.end(), {figures.of(objective, verdict.test), figures.interval()});
  return row;
}

}  // namespace

void print_conclusion(const Conclusion& conclusion, const MetricInfo& metric) {
  const std::string& objective = metric.name;
  std::set<int64_t> trials;
  for (const Contribution& part : conclusion.contributions) trials.insert(part.trial);
  fmt::print("\nFinal model: an ensemble of {} from {}, chosen among {}\n",
             counted(conclusion.kept, "model"), counted(trials.size(), "trial"),
             with_commas(conclusion.trained));
  print_metrics(conclusion.ensemble, objective);
  print_overtraining(conclusion.overtraining);

  const bool is_tested = !conclusion.ensemble.test.empty();
  fmt::print("\n");
  print_columns(
      {{objective, "validation", is_tested ? "test" : "", is_tested ? "95% interval" : ""},
       row_of("linear baseline", conclusion.linear, objective),
       row_of(fmt::format("best single model (trial {})", conclusion.single_trial),
              conclusion.single, objective),
       row_of("ensemble", conclusion.ensemble, objective)});
  for (const std::string& caution : conclusion.cautions(metric)) fmt::print("{}\n", caution);
}

}  // namespace lockstep::cli
