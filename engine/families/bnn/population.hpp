// A BnnPopulation has one group of chains for each candidate.
#pragma once

#include "base/system/stopwatch.hpp"
#include "engine/families/bnn/device_dataset.hpp"
#include "engine/hmc/chain_group.hpp"

namespace lockstep::engine::bnn {

class BnnPopulation final : public Population {
 public:
  struct Entry {
    const Candidate* candidate;
    DeviceDataset* dataset;
    ChainSpec spec;
  };

  struct Options {
    double stuck_fraction = 0;            // So many of a trial's chains may be stuck.
    const NetworkSample* best = nullptr;  // Chains that continue go on from these.
    double seconds = HUGE_VAL;  // After this time, the draws end as soon as they make a model.
    Bytes plan;                 // Every snapshot ends with these bytes.
  };

  BnnPopulation(std::span<const Entry> entries, hmc::SegmentRunner& runner, const Options& options);

  void advance(int steps, const kernels::StopSignal& stop) override;
  std::vector<Evaluation> evaluate() override;
  Snapshot save(size_t index) const override;
  std::unique_ptr<Model> model(size_t index) const override;

 private:
  struct Member {
    DeviceDataset* dataset;
    ChainSpec spec;
    std::string activation;
    std::unique_ptr<hmc::ChainGroup> group;  // It is null if the spec has an error.
    Names warnings;                          // Evaluating it finds these.
  };

  void run_chains(std::span<const kernels::ChainJob> jobs) const;
  static NetworkSample sample_of(const Member& member);
  static Evaluation evaluate_member(Member& member);

  Stopwatch clock_;
  double seconds_;
  Bytes plan_;
  hmc::SegmentRunner& runner_;
  std::vector<Member> members_;
  // These three have an entry for each target of the chains' jobs.
  std::vector<hmc::ChainGroup*> groups_;
  std::vector<kernels::BnnPosterior> posteriors_;
  std::vector<DeviceDataset*> datasets_;
};

}  // namespace lockstep::engine::bnn
