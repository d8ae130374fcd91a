#include "results/analysis/parameter_importance.hpp"

#include <set>

#include "base/error.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::results {
namespace {

constexpr size_t kMinTrialsToRank = 12;

// Each distinct value gets a cell if there are few. Otherwise the cells are equal ranges of the
// axis.
AnovaFactor factor_of(const SearchAxis& axis, std::span<const size_t> rows, uint32_t index) {
  constexpr int kCells = AnovaFactor::kMaxCells;
  const Column column = axis.column->select(rows);
  std::vector<double> positions = coordinates_of(column);
  std::set<double> few;
  for (double& position : positions) {
    if (axis.is_log) position = std::log(position);
    if (few.size() <= kCells && !std::isnan(position)) few.insert(position);
  }
  const std::vector<double> distinct(few.begin(), few.end());
  const auto [low, high] = extent_of(positions);
  AnovaFactor factor{std::clamp<int>(std::ssize(few), 1, kCells), !column.is_text};
  // Where a parameter does not apply it gets a random cell, or it would stand in for its condition.
  kernels::RandomSequence random(1, kernels::Stream::kBootstrap, index);
  factor.cells.reserve(positions.size());
  for (const double position : positions) {
    if (std::isnan(position)) {
      factor.cells.push_back(random.below(factor.cell_count));
    } else if (few.size() <= kCells) {
      factor.cells.push_back(std::ranges::lower_bound(distinct, position) - distinct.begin());
    } else {
      factor.cells.push_back(
          static_cast<uint8_t>(std::fmin((position - low) / (high - low) * kCells, kCells - 1)));
    }
  }
  return factor;
}

}  // namespace

ParameterImportance rank_parameters(const StudyRecord& study, const TrialTable& trials) {
  constexpr double kRounding = 1e-9;
  std::vector<size_t> rows;
  std::vector<double> scores;
  for (size_t row = 0; row < trials.rows(); ++row) {
    if (trials.state(row) == TrialState::kRunning) continue;
    rows.push_back(row);
    scores.push_back(trials.score(row));
  }
  const engine::Direction direction = study.objective().direction;
  const auto [low, high] = without_outliers(scores, direction);
  const std::vector<SearchAxis> axes = search_axes(study, trials);
  ParameterImportance found{rows.size()};
  if (axes.empty()) {
    found.empty_reason = "No hyperparameter differs among the trials.";
  } else if (rows.size() < kMinTrialsToRank) {
    found.empty_reason =
        fmt::format("It takes {} trials to rank hyperparameters, and there are {}.",
                    kMinTrialsToRank, rows.size());
  } else if (high - low <= kRounding * std::abs(high) || low > high) {
    found.empty_reason = "The trials' scores do not differ, so no hyperparameter matters.";
  }
  if (!found.empty_reason.empty()) return found;

  const double worst = direction == engine::Direction::kMinimise ? high : low;
  for (double& score : scores) score = std::isnan(score) ? worst : std::clamp(score, low, high);
  std::vector<AnovaFactor> factors;
  factors.reserve(axes.size());
  for (const SearchAxis& axis : axes) factors.push_back(factor_of(axis, rows, factors.size()));
  for (const MainEffect& effect : main_effects(factors, scores)) {
    found.ranking.push_back({axes[found.ranking.size()], effect});
  }
  std::ranges::stable_sort(found.ranking, std::greater{},
                           [](const auto& one) { return one.effect.fraction; });
  return found;
}

}  // namespace lockstep::results
