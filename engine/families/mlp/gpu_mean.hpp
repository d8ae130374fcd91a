// A GpuMean predicts the weighted mean of some MLPs, whose weights it keeps on a GPU. The host's
// threads read the rows' sources, and decode the outputs.
#pragma once

#include "engine/families/mlp/model.hpp"
#include "engine/preprocessing/row_encoder.hpp"
#include "kernels/cuda/mlp/predictor.hpp"

namespace lockstep::engine::mlp {

class GpuMean {
 public:
  // Returns a row's multiply-adds, or 0 if a GPU cannot run all members.
  static double work_per_row(std::span<const Ensemble::Member> members);

  // The device must outlive it.
  GpuMean(kernels::Device& gpu, std::vector<Ensemble::Member> members);
  ~GpuMean();
  GpuMean(const GpuMean&) = delete;
  GpuMean& operator=(const GpuMean&) = delete;

  // It cannot be used if the GPU had too little memory.
  bool is_usable() const { return predictor_ != nullptr; }
  // Writes these rows of `all`. Any thread may call it, while nothing else uses the device.
  void predict(const Table& features, std::span<const size_t> rows, Predictions& all) const;

 private:
  RowSources read(const Table& features, std::span<const size_t> rows) const;
  void decode(std::span<const float> outputs, std::span<const size_t> rows, Predictions& all) const;

  std::vector<Ensemble::Member> members_;
  InputRules rules_;
  std::unique_ptr<GpuEncoder> encoder_;
  std::unique_ptr<kernels::cuda::MlpPredictor> predictor_;
};

}  // namespace lockstep::engine::mlp
