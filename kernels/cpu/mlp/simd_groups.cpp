#include "kernels/cpu/mlp/simd_groups.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "kernels/common/mlp/kernels.hpp"

namespace lockstep::kernels {
namespace {

bool is_tiny(const Shape& shape) {
  int64_t parameters = 0;
  for (const Layer& layer : std::span(shape.layers, shape.depth)) {
    parameters += (layer.inputs + int64_t{1}) * layer.outputs;
  }
  return parameters <= kMaxLaneParameters;
}

// Returns what all the lanes of a vector must share.
auto kind_of(const MlpJob& job) {
  const Recipe& recipe = job.recipe;
  return std::tuple(job.shape.depth, job.shape.neuron_input, recipe.batch_size, recipe.loss.kind,
                    recipe.optimizer.rule, recipe.optimizer.is_plain());
}

// Returns what costs time if it differs between lanes, and so is the order of the jobs.
auto likeness_of(const MlpJob* job) {
  return std::tuple(job->shape.layers[0].outputs, job->shape.size(), job->shape.activation,
                    job->recipe.key.low, job->until_epoch);
}

void add_squads(std::vector<const MlpJob*> jobs, size_t most, std::vector<Squad>& squads) {
  std::ranges::stable_sort(jobs, {}, likeness_of);
  const size_t even = divide_up(jobs.size(), divide_up(jobs.size(), most));
  for (auto next = jobs.begin(); next != jobs.end();) {
    Squad& squad = squads.emplace_back();
    for (Shape shape = (*next)->shape; next != jobs.end() && squad.size() < even; ++next) {
      shape = envelope(shape, (*next)->shape);
      if (!is_tiny(shape)) break;
      squad.push_back(*next);
    }
  }
}

}  // namespace

double work_of(const Squad& squad) {
  double work = 0;
  for (const MlpJob* job : squad) work = std::max(work, work_per_event(*job) * job->until_epoch);
  return work;
}

CpuKernel select_kernel(const Shape& shape, int batch_size) {
  if (batch_size <= kMaxLaneBatch && is_tiny(shape)) return CpuKernel::kLanes;
  return batch_size == 1 ? CpuKernel::kOnline : CpuKernel::kBatch;
}

Shape envelope(const Shape& a, const Shape& b) {
  Shape shape = a;
  for (int l = 0; l < shape.depth; ++l) {
    shape.layers[l].inputs = std::max(a.layers[l].inputs, b.layers[l].inputs);
    shape.layers[l].outputs = std::max(a.layers[l].outputs, b.layers[l].outputs);
  }
  return shape;
}

std::vector<Squad> form_squads(std::span<const MlpJob> jobs, int lanes, int threads) {
  std::vector<Squad> squads;
  std::map<decltype(kind_of(jobs.front())), std::vector<const MlpJob*>> kinds;
  for (const MlpJob& job : jobs) {
    if (select_kernel(job.shape, job.recipe.batch_size) == CpuKernel::kLanes) {
      kinds[kind_of(job)].push_back(&job);
    } else {
      squads.push_back({&job});
    }
  }
  // Members are scored one by one, so a thread that would be idle is better than a full vector.
  const size_t most = std::min<size_t>(lanes, divide_up<size_t>(jobs.size(), threads));
  for (auto& [kind, members] : kinds) add_squads(std::move(members), most, squads);
  std::ranges::stable_sort(squads, std::greater{}, work_of);
  return squads;
}

}  // namespace lockstep::kernels
