// An EnsemblePool follows a search, and keeps the trials that an ensemble of them would use.
//
// A trial can be far from the best and still add much to their mean, if it errs on other events.
#pragma once

#include "results/store/reader.hpp"
#include "results/store/writer.hpp"
#include "studies/final/ensemble_selection.hpp"
#include "studies/final/held_out_events.hpp"
#include "studies/study.hpp"

namespace lockstep::studies {

class EnsemblePool {
 public:
  struct Member {
    int64_t trial;
    HeldOutValues values;
    std::shared_ptr<const engine::Model> model;  // It is null until the search supplies it.
  };

  // `held_out` and the device must outlive it.
  EnsemblePool(const Study& study, const HeldOutEvents& held_out, size_t capacity,
               kernels::Device& device);

  // Takes in each of these trials whose model is stored.
  void restore(const results::StudyReader& reader, std::span<const results::Trial> trials);
  // `held_out` is the trial's Evaluation::held_out, fold after fold.
  void add(int64_t trial, std::span<const float> held_out);
  // If the pool is over its capacity, this drops the trials that choose() does not return.
  void trim();
  // Returns the trials of an ensemble within the capacity, the heaviest first.
  std::vector<int64_t> choose() const;
  // Returns a task that stores those of the present members' models that are not stored by then.
  // It may run on another thread, while the pool changes.
  std::function<void()> storing(const results::StudyReader& reader,
                                results::StudyWriter& writer) const;

  std::span<Member> members() { return members_; }
  // Returns null for a trial that is no member.
  std::shared_ptr<const engine::Model> model_of(int64_t trial) const;

 private:
  const HeldOutEvents& held_out_;
  size_t first_fold_;
  size_t capacity_;
  EnsembleSelector selector_;
  std::vector<Member> members_;
};

}  // namespace lockstep::studies
