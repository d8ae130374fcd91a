#include "engine/models/on_gpu.hpp"

#include <map>
#include <mutex>

#include "base/system/parallel.hpp"
#include "engine/families/mlp/gpu_mean.hpp"

namespace lockstep::engine {
namespace {

constexpr double kThreadRate = 30e9;  // in multiply-adds a second
constexpr double kSecondsToOpenGpu = 1;
constexpr double kSecondsToLoadNetworks = 0.003;

bool takes_longer_on_cpu(double work, double seconds) {
  return work > seconds * kThreadRate * static_cast<double>(host_threads());
}

// A lone MLP becomes an ensemble of one, which does not own it.
std::optional<Ensemble> as_ensemble(const Model& model) {
  if (const auto* ensemble = dynamic_cast<const Ensemble*>(&model)) return *ensemble;
  const auto* network = dynamic_cast<const mlp::MlpModel*>(&model);
  if (network == nullptr) return std::nullopt;
  return Ensemble(network->encoding().target, {{{std::shared_ptr<const Model>(), &model}}});
}

// It loads each fold's networks when a large table first needs them.
class GpuFolds {
 public:
  explicit GpuFolds(kernels::Device& gpu) : gpu_(gpu) {}

  const mlp::GpuMean* for_rows(const Ensemble& ensemble, int fold, size_t rows) {
    const std::scoped_lock lock(mutex_);
    auto found = means_.find(fold);
    if (found == means_.end()) {
      const std::vector<Ensemble::Member> members = ensemble.members_of(fold);
      const double work = mlp::GpuMean::work_per_row(members) * static_cast<double>(rows);
      if (!takes_longer_on_cpu(work, kSecondsToLoadNetworks)) return nullptr;
      found = means_.try_emplace(fold, gpu_, members).first;
    }
    return found->second.is_usable() ? &found->second : nullptr;
  }

 private:
  kernels::Device& gpu_;
  std::mutex mutex_;
  std::map<int, mlp::GpuMean> means_;
};

}  // namespace

OnGpu::OnGpu(const Model& model, kernels::Device& device) : model_(model) { use(device); }

OnGpu::OnGpu(const Model& model, const DeviceChoice& choice, double rows, const Warn& warn)
    : model_(model) {
  const double work = rows * work_per_row(model);
  if (!takes_longer_on_cpu(work,
                           choice.name == "auto" ? kSecondsToOpenGpu : kSecondsToLoadNetworks)) {
    return;
  }
  // A model that a GPU has trained may have moved to a machine without one.
  if (count_gpus() == 0) return;
  opened_ = open_device(choice, warn);
  use(*opened_);
}

double OnGpu::work_per_row(const Model& model) {
  const std::optional<Ensemble> ensemble = as_ensemble(model);
  return ensemble ? mlp::GpuMean::work_per_row(ensemble->members_of(Ensemble::kAnyFold)) : 0;
}

void OnGpu::use(kernels::Device& device) {
  if (!device.is_gpu() || work_per_row(model_) == 0) return;
  view_ = as_ensemble(model_);
  if (!view_) return;
  view_->delegate([folds = std::make_shared<GpuFolds>(device)](
                      const Ensemble& ensemble, int fold, const Table& features,
                      std::span<const size_t> rows, Predictions& all) {
    const mlp::GpuMean* mean = folds->for_rows(ensemble, fold, rows.size());
    if (mean != nullptr) mean->predict(features, rows, all);
    return mean != nullptr;
  });
}

}  // namespace lockstep::engine
