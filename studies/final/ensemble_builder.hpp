// What follows a search: finalists, their ensemble, and how good it is.
#pragma once

#include <future>

#include "engine/models/ensemble.hpp"
#include "results/store/writer.hpp"
#include "studies/diagnostics/diagnostics.hpp"
#include "studies/final/finalists.hpp"
#include "studies/final/test_scores.hpp"

namespace lockstep {

class Finale {
 public:
  // Copies the events that it needs, before the engine takes them. The others must outlive it.
  Finale(const Study& study, const FinalSettings& settings, Appraiser& appraiser);

  // Stores the study's conclusion, unless it has one of these trials and settings. Returns the
  // number of that result, or none if it is interrupted.
  std::optional<int64_t> conclude(const RunContext& context, const RunProgress& progress,
                                  const StudyReader& reader, StudyWriter& writer);

 private:
  double deadline(const RunProgress& progress) const;
  double merit_of(std::span<const Predictions> held_out) const;
  bool beats_all(const Contender& reserve, std::span<const Contender> contenders) const;
  size_t choose_single(std::span<const Contender> contenders, Conclusion& conclusion) const;
  std::vector<double> weigh(std::span<const Contender> contenders, size_t single) const;
  Ensemble assemble(std::span<const Contender> contenders, std::span<const double> weights,
                    Conclusion& conclusion) const;
  void test(const Ensemble& ensemble, const Contender& single, Conclusion& conclusion) const;

  const Study& study_;
  const Target& target_;
  FinalSettings settings_;
  Appraiser& appraiser_;
  std::vector<Sample> held_out_;    // of each fold
  std::future<Baseline> baseline_;  // which is fitted during the search
};

}  // namespace lockstep
