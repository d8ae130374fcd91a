#include "studies/run/checkpoints.hpp"

#include <atomic>
#include <utility>

#include "base/hash.hpp"
#include "base/version.hpp"
#include "studies/run/hooks.hpp"
#include "studies/stored/record.hpp"

namespace lockstep::studies {
namespace {

constexpr double kMinTrainToSaveRatio = 10;  // Training gets at least 10 times the time of saving.
constexpr const char* kFinalFitPrefix = "production-";

template <class To, class From>
std::vector<To> as_bytes_of(const std::vector<From>& from) {
  const auto* first = reinterpret_cast<const To*>(from.data());
  return {first, first + from.size()};
}

}  // namespace

// The key names the study and the version, since a study without trials may be changed at will, and
// a snapshot means nothing to another version.
Checkpoints::Checkpoints(results::CheckpointStore store, const Study& study,
                         const results::StudyRecord& record)
    : store_(std::move(store)),
      interval_(study.checkpoint_seconds),
      study_key_(version() + record.identity + record.events),
      final_fit_key_(dump(final_fit_json(study))) {}

std::unique_ptr<engine::Population> Checkpoints::train(
    const Pack& pack, std::span<const engine::Candidate> candidates,
    const kernels::StopSignal& stop, bool is_final_fit) {
  std::vector<engine::Candidate> resumed(candidates.begin(), candidates.end());
  Names names;
  for (engine::Candidate& candidate : resumed) {
    const results::sqlite::Blob state =
        store_.load(names.emplace_back(name_of(candidate, is_final_fit)));
    if (!state.empty()) candidate.snapshot = as_bytes_of<std::byte>(state);
  }
  std::unique_ptr<engine::Population> population = pack(std::exchange(resumed, {}));
  for (double interval = interval_;;) {
    const Stopwatch training;
    std::atomic<bool> was_polled = false;
    std::atomic<bool> was_stopped = false;
    std::atomic<bool> was_due = false;
    // A checkpoint is never due at the first poll, so that there is progress to save.
    const engine::StopWhen pause([&] {
      if (stop.raised()) was_stopped = true;
      if (was_polled.exchange(true) && training.seconds() >= interval) was_due = true;
      return was_stopped || was_due;
    });
    population->advance(engine::Population::kToTheEnd, pause);
    if (!was_stopped && !was_due) break;
    const Stopwatch clock;
    store_.save(
        names, [&](size_t i) { return as_bytes_of<uint8_t>(population->save(i)); },
        std::exchange(obsolete_, {}));
    if (was_stopped) return population;
    interval = std::max(interval_, kMinTrainToSaveRatio * clock.seconds());
  }
  std::ranges::move(names, std::back_inserter(obsolete_));
  return population;
}

void Checkpoints::clear() {
  for (const std::string& name : std::exchange(obsolete_, {})) {
    if (name.starts_with(kFinalFitPrefix)) store_.drop(name);
  }
  store_.clear_all_but(kFinalFitPrefix);
}

std::string Checkpoints::name_of(const engine::Candidate& candidate, bool is_final_fit) const {
  Hash hash;
  hash.add(study_key_);
  hash.add(dump(candidate.config.json()));
  hash.add(candidate.step_fraction);
  hash.add(is_final_fit ? final_fit_key_ : "");
  return (is_final_fit ? kFinalFitPrefix : "") + hash.hex();
}

}  // namespace lockstep::studies
