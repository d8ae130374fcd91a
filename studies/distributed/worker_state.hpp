// One rank's part of a population. Its latest candidates stay on the device, and what may still be
// asked of the earlier ones waits on its host.
#pragma once

#include <map>

#include "studies/distributed/messages.hpp"

namespace lockstep::cluster {

class Station {
 public:
  // The engine must outlive it.
  explicit Station(Trainer& trainer) : trainer_(trainer) {}

  std::vector<Evaluation> train(const Batch& batch, const kernels::StopSignal& stop);
  // These two are of a place in the population.
  Snapshot save(size_t place) const;
  std::vector<uint8_t> stored_model(size_t place) const;
  void forget();

 private:
  struct Aside {
    Snapshot state;
    std::unique_ptr<Model> model;
  };
  struct Packed {
    size_t index;
    bool has_model;
  };

  void set_aside();

  Trainer& trainer_;
  bool keeps_states_ = false;
  std::map<size_t, Aside> aside_;    // by place
  std::map<size_t, Packed> packed_;  // likewise
  std::unique_ptr<Population> population_;
};

}  // namespace lockstep::cluster
