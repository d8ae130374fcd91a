// This file moves the predictions of MLPs, and of their ensembles, to a GPU.
#pragma once

#include "engine/models/ensemble.hpp"
#include "lockstep/engine/devices.hpp"

namespace lockstep::engine {

// It is a view of a model, whose large tables a GPU predicts in float32. A CPU predicts the others,
// and all tables of a model that is not made of MLPs.
class OnGpu {
 public:
  // The model and the device must outlive it. The device may be a CPU.
  OnGpu(const Model& model, kernels::Device& device);
  // Opens the chosen device, unless that is "auto" and the CPU would predict so many rows sooner.
  OnGpu(const Model& model, const DeviceChoice& choice, double rows, const Warn& warn);

  // Returns the multiply-adds for a new row that a GPU could take over, or 0.
  static double work_per_row(const Model& model);

  bool uses_gpu() const { return view_.has_value(); }
  const Model& operator*() const { return view_ ? *view_ : model_; }
  const Model* operator->() const { return &**this; }

 private:
  void use(kernels::Device& device);

  const Model& model_;
  std::unique_ptr<kernels::Device> opened_;
  std::optional<Ensemble> view_;
};

}  // namespace lockstep::engine
