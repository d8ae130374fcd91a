// The trainer decides which MLP candidates fit on the device together, and packs them.
#include "base/text/byte_size.hpp"
#include "engine/evaluation/supervised_metrics.hpp"
#include "engine/families/mlp/family.hpp"
#include "engine/families/mlp/parameters.hpp"
#include "engine/families/mlp/population.hpp"

namespace lockstep::engine::mlp {
namespace {

// The host keeps a copy of every curve of a wave.
constexpr size_t kMaxCurveBytes = size_t{256} << 20;

// The kernels know no threshold but one half, no cut among several classes, and no independence.
bool is_measured_by_kernels(const Target& target, const TrainerOptions& options) {
  const std::optional<kernels::Metric> metric = find_metric(options.objective);
  if (!metric || !target.independent_of.empty()) return false;
  if (metric == kernels::kAccuracy || metric == kernels::kBalancedAccuracy) {
    return options.edition == Edition::kFirst || !options.reports_predictions;
  }
  return metric < kernels::kSignalEfficiency || target.is_binary();
}

kernels::Metric epoch_metric(const Target& target, const TrainerOptions& options) {
  const search::Value* choice = options.settings.find("best_epoch_by");
  const bool by_loss = choice != nullptr && *choice == search::Value("loss");
  return by_loss || !is_measured_by_kernels(target, options) ? loss_metric(target)
                                                             : metric_named(options.objective);
}

class MlpTrainer final : public Trainer {
 public:
  MlpTrainer(Events events, kernels::Device& device, const TrainerOptions& options)
      : device_(device),
        options_{options.seed, options.reports_held_out, options.reports_predictions},
        prototype_{.objective = epoch_metric(events.target, options),
                   .mixed_precision = chooses_mixed_precision(device, options),
                   .cuts = events.target.kernel_cuts(),
                   .reports_outputs = options.reports_held_out || options.reports_predictions},
        allocator_(device),
        datasets_(std::move(events), allocator_, options, prototype_) {}

  std::string description() const override {
    return device_.name() + (prototype_.mixed_precision ? ", mixed precision" : ", float32");
  }

  size_t wave_capacity(std::span<const Candidate> candidates) override {
    std::vector<DatasetPointer> held;  // Holding them keeps them in the cache.
    size_t used = 0;
    size_t free = 0;
    Footprint total;
    for (size_t i = 0; i < candidates.size(); ++i) {
      const DatasetKey key = DatasetKey::of(candidates[i]);
      datasets_.encode_ahead(candidates.subspan(i));
      held.push_back(i == 0 ? datasets_.get(key) : datasets_.get_if_fits(key));
      if (!held.back()) return i;
      // Asking for it is slow.
      if (i == 0 || used != allocator_.used_memory()) free = allocator_.free_memory();
      used = allocator_.used_memory();
      const Footprint one = footprint(*held.back(), candidates[i].config);
      total.bytes += one.bytes;
      total.curve_bytes += one.curve_bytes;
      if (i == 0) {
        check_alone(*held.back(), candidates[0].config, one.bytes);
      } else if (total.bytes > free || total.curve_bytes > kMaxCurveBytes ||
                 (i >= device_.parallelism() && total.bytes > device_.properties().wave_bytes) ||
                 !takes_batches_of(*held.back(), candidates[i].config)) {
        held.pop_back();
        // Its events may have taken the room of those before it.
        if (total.bytes - one.bytes > free) datasets_.drop_idle();
        return i;
      }
    }
    return candidates.size();
  }

  KernelChoice kernel_for(const Candidate& candidate) override {
    return choose_kernel(*datasets_.get(DatasetKey::of(candidate)), candidate.config);
  }

  std::unique_ptr<Population> pack(std::span<const Candidate> candidates) override {
    std::vector<DatasetPointer> datasets;
    datasets.reserve(candidates.size());
    for (const Candidate& candidate : candidates) {
      datasets.push_back(datasets_.get(DatasetKey::of(candidate)));
    }
    return make_population(allocator_, options_, candidates, datasets);
  }

 private:
  static bool takes_batches_of(const DeviceDataset& dataset, const search::Config& config) {
    if (batch_size_of(config) == kernels::kLbfgsBatch) return !dataset.problem().streamed;
    return std::min(batch_size_of(config), dataset.problem().train.count) <=
           dataset.kernels().max_batch_size();
  }

  // Throws unless the candidate can train, if need be with the device to itself.
  void check_alone(const DeviceDataset& dataset, const search::Config& config, size_t bytes) {
    if (!takes_batches_of(dataset, config) && batch_size_of(config) == kernels::kLbfgsBatch) {
      throw std::runtime_error(
          fmt::format("lbfgs needs all events at once, and they do not fit on {}. Allow more "
                      "device memory, or use --device cpu.",
                      device_.name()));
    }
    if (!takes_batches_of(dataset, config)) {
      throw std::runtime_error(fmt::format(
          "the events do not fit on {}, and pass through it in batches of up to {}, not {}. "
          "Lower batch_size, or allow more device memory.",
          device_.name(), with_commas(dataset.kernels().max_batch_size()),
          with_commas(config.integer("batch_size"))));
    }
    if (bytes <= allocator_.free_memory()) return;
    datasets_.drop_idle();
    if (bytes <= allocator_.free_memory()) return;
    throw std::runtime_error(out_of_memory_message(config, bytes, dataset.problem().streamed));
  }

  std::string out_of_memory_message(const search::Config& config, size_t bytes,
                                    bool streamed) const {
    const std::string need = fmt::format(
        "the network {} needs {}", search::to_text(config.layers("hidden")), byte_size_text(bytes));
    const size_t used = allocator_.used_memory();
    if (used + bytes <= device_.memory_cap()) {
      return fmt::format("{}, and {} has {} free. Free some memory, or use another device.", need,
                         device_.name(), byte_size_text(allocator_.free_memory()));
    }
    return fmt::format(
        "{} beside the {} of the events, and --device-memory allows {}. Raise it to {} or more, "
        "and run the study again.",
        need, byte_size_text(used), byte_size_text(device_.memory_cap()),
        // Streamed events take a fraction of any cap, up to half.
        byte_size_text((used + bytes) * (streamed ? 2 : 1)));
  }

  kernels::Device& device_;
  PopulationOptions options_;
  kernels::MlpProblem prototype_;  // It has everything but the events.
  CachingAllocator allocator_;
  DatasetCache datasets_;
};

}  // namespace

std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                      const TrainerOptions& options) {
  return std::make_unique<MlpTrainer>(std::move(events), device, options);
}

}  // namespace lockstep::engine::mlp
