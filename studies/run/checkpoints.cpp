#include "studies/run/checkpoints.hpp"

#include <atomic>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/hash.hpp"
#include "base/system/stopwatch.hpp"
#include "base/version.hpp"
#include "studies/stored/record.hpp"

namespace lockstep {
namespace {

constexpr double kMinTrainingPerSaving = 10;  // Training gets at least 10 times the time of saving.
constexpr const char* kFinalFitPrefix = "production-";

// Raised with another signal, or after some seconds. It is never due the first time that it is
// asked, so that there is progress to save.
class Alarm final : public kernels::StopSignal {
 public:
  Alarm(const kernels::StopSignal& stop, double seconds) : stop_(stop), seconds_(seconds) {}

  bool raised() const override {
    if (stop_.raised()) was_stopped_ = true;
    if (was_asked_.exchange(true) && clock_.seconds() >= seconds_) was_due_ = true;
    return was_stopped_ || was_due_;
  }

  bool was_stopped() const { return was_stopped_; }
  bool was_due() const { return was_due_; }

 private:
  const kernels::StopSignal& stop_;
  double seconds_;
  Stopwatch clock_;
  mutable std::atomic<bool> was_asked_ = false;
  mutable std::atomic<bool> was_stopped_ = false;
  mutable std::atomic<bool> was_due_ = false;
};

template <class To, class From>
std::vector<To> as_bytes_of(const std::vector<From>& from) {
  const auto* first = reinterpret_cast<const To*>(from.data());
  return {first, first + from.size()};
}

}  // namespace

// The key names the study and the version, since a study without trials may be changed at will, and
// a snapshot means nothing to another version.
Checkpoints::Checkpoints(CheckpointStore store, const Study& study, const StudyRecord& record)
    : store_(std::move(store)),
      interval_(study.checkpoint_seconds),
      study_key_(version() + record.identity + record.events),
      final_fit_key_(dump(final_fit_json(study))) {}

std::unique_ptr<Population> Checkpoints::train(const Pack& pack,
                                               std::span<const Candidate> candidates,
                                               const kernels::StopSignal& stop, bool is_final_fit) {
  std::vector<Candidate> resumed(candidates.begin(), candidates.end());
  Names names;
  for (Candidate& candidate : resumed) {
    const sqlite::Blob state = store_.load(names.emplace_back(name_of(candidate, is_final_fit)));
    if (!state.empty()) candidate.state = as_bytes_of<std::byte>(state);
  }
  std::unique_ptr<Population> population = pack(std::exchange(resumed, {}));
  for (double interval = interval_;;) {
    const Alarm alarm(stop, interval);
    population->advance(Population::kToTheEnd, alarm);
    if (!alarm.was_stopped() && !alarm.was_due()) break;
    const Stopwatch clock;
    store_.save(
        names, [&](size_t i) { return as_bytes_of<uint8_t>(population->save(i)); },
        std::exchange(obsolete_, {}));
    if (alarm.was_stopped()) return population;
    interval = std::max(interval_, kMinTrainingPerSaving * clock.seconds());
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

std::string Checkpoints::name_of(const Candidate& candidate, bool is_final_fit) const {
  Hash hash;
  hash.add(study_key_);
  hash.add(dump(candidate.config.json()));
  hash.add(candidate.steps);
  hash.add(is_final_fit ? final_fit_key_ : "");
  return (is_final_fit ? kFinalFitPrefix : "") + hash.hex();
}

}  // namespace lockstep
