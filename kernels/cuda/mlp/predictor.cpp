// A prediction is a layerwise job whose window has validation events and nothing else.
#include "kernels/cuda/mlp/predictor.hpp"

#include <algorithm>

#include "kernels/cuda/mlp/block_trainer.hpp"
#include "kernels/cuda/mlp/layerwise/schedule.hpp"

namespace lockstep::kernels::cuda {
namespace {

constexpr size_t kMaxPredictedRows = 1 << 16;
constexpr size_t kMaxRowBytes = size_t{128} << 20;  // The inputs and outputs of a call fit in this.
constexpr double kSlowRate = 1e12;                  // Any GPU does so many multiply-adds a second.

// These offsets are into one allocation.
struct PredictorLayout {
  struct Network {
    size_t weights, continuous, scratch;
  };

  std::vector<Network> networks;
  std::vector<size_t> input_sets;
  size_t progress = 0, outputs = 0, bytes = 0;
  size_t max_rows = kMaxPredictedRows;
  int chunk_rows;

  PredictorLayout(const Device& device, std::span<const HostNetwork> all) {
    const size_t outputs_per_row = all.size() * outputs_of(all.front());
    std::vector<size_t> widths;
    double work = 0;
    for (const HostNetwork& network : all) {
      widths.resize(std::max(widths.size(), network.input_set + 1));
      widths[network.input_set] = network.shape.row_size();
      work += network.shape.size_without_table();
    }
    size_t floats = outputs_per_row;
    for (const size_t width : widths) floats += width;
    max_rows = std::min(max_rows, kMaxRowBytes / sizeof(float) / floats);
    if (const double seconds = launch_seconds(device); seconds > 0) {
      max_rows = std::min(max_rows, static_cast<size_t>(seconds * kSlowRate / work));
    }
    max_rows = std::max<size_t>(max_rows, kStripRows);
    // Few networks need long chunks to keep all blocks busy.
    chunk_rows = static_cast<int>(kMaxPredictedRows / all.size() + 1);

    progress = take(all.size() * sizeof(MlpProgress));
    outputs = take(max_rows * outputs_per_row * sizeof(float));
    for (const size_t width : widths) input_sets.push_back(take(max_rows * width * sizeof(float)));
    for (const HostNetwork& network : all) {
      const MlpProblem problem{.validation = {.count = static_cast<int>(max_rows)}};
      networks.push_back({take(network.shape.size() * sizeof(float)),
                          take(network.shape.embedding.numbers * sizeof(int)),
                          take(kCarriedFloats * sizeof(float) +
                               LayerwiseLayout::of(job_of(network), problem).bytes)});
    }
  }

  static int outputs_of(const HostNetwork& network) {
    return network.shape.layers[network.shape.last()].outputs;
  }

  MlpJob job_of(const HostNetwork& network) const {
    return {.shape = network.shape,
            .config = {.batch_size = chunk_rows, .epochs = 1},
            .until_epoch = 1};
  }

  size_t take(size_t size) {
    return std::exchange(bytes, bytes + round_up(size, kAllocationAlignment));
  }
};

class CudaMlpPredictor final : public MlpPredictor {
 public:
  CudaMlpPredictor(Device& device, std::span<const HostNetwork> networks, PredictorLayout layout)
      : device_(device),
        layout_(std::move(layout)),
        outputs_(PredictorLayout::outputs_of(networks.front())),
        memory_(device.allocate(layout_.bytes)),
        blocks_(device),
        sets_(layout_.input_sets.size()) {
    for (size_t i = 0; i < networks.size(); ++i) {
      const auto [weights, continuous, scratch] = layout_.networks[i];
      const MlpShape& shape = networks[i].shape;
      device.upload(at<float>(weights), networks[i].weights, shape.size() * sizeof(float));
      if (shape.embedding.numbers > 0) {
        device.upload(at<int>(continuous), shape.embedding.continuous,
                      shape.embedding.numbers * sizeof(int));
      }
      MlpJob& job = jobs_.emplace_back(layout_.job_of(networks[i]));
      job.shape.embedding.continuous = at<int>(continuous);
      job.progress = at<MlpProgress>(layout_.progress) + i;
      job.weights = at<float>(weights);
      job.scratch = at<float>(scratch);
      const size_t set = networks[i].input_set;
      sets_[set] = {at<float>(layout_.input_sets[set]), shape.row_size()};
      inputs_.push_back(sets_[set].inputs);
    }
  }

  size_t max_rows() const override { return layout_.max_rows; }

  std::span<const InputSet> input_sets() const override { return sets_; }

  std::vector<float> outputs(size_t rows) override {
    use_on_this_thread(device_);
    const auto count = static_cast<int>(rows);
    std::vector<LayerwiseJob> jobs;
    for (size_t i = 0; i < jobs_.size(); ++i) {
      jobs_[i].outputs = at<float>(layout_.outputs) + i * rows * outputs_;
      const EventView events{.inputs = inputs_[i], .count = count, .output_count = outputs_};
      jobs.push_back(make_layerwise_job(
          jobs_[i], {.problem = {.validation = events}, .window = {.validation = {0, count}}}));
    }
    blocks_.load_layerwise(LayerwiseKind::kFloat32, jobs);
    blocks_.start({});
    std::vector<float> found(jobs_.size() * rows * outputs_);
    BlockTrainer::wait({&blocks_}, NeverStop());
    device_.download(found.data(), at<float>(layout_.outputs), found.size() * sizeof(float));
    return found;
  }

 private:
  template <class T>
  T* at(size_t offset) const {
    return reinterpret_cast<T*>(memory_.get() + offset);
  }

  Device& device_;
  PredictorLayout layout_;
  int outputs_;
  DeviceMemory memory_;
  BlockTrainer blocks_;
  std::vector<InputSet> sets_;
  std::vector<MlpJob> jobs_;
  std::vector<const float*> inputs_;  // [job]
};

}  // namespace

std::unique_ptr<MlpPredictor> make_mlp_predictor(Device& device,
                                                 std::span<const HostNetwork> networks) {
  use_on_this_thread(device);
  PredictorLayout layout(device, networks);
  if (layout.bytes > device.free_memory()) return nullptr;
  return std::make_unique<CudaMlpPredictor>(device, networks, std::move(layout));
}

}  // namespace lockstep::kernels::cuda
