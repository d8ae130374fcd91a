#include "engine/families/mlp/gpu_mean.hpp"

#include <future>
#include <mutex>

#include "base/system/parallel.hpp"

namespace lockstep::engine::mlp {
namespace {

constexpr size_t kRowsPerTask = 512;

// One thread at a time may use a device.
std::unique_lock<std::mutex> lock_devices() {
  static std::mutex mutex;
  return std::unique_lock(mutex);
}

const MlpModel& model_of(const Ensemble::Member& member) {
  return dynamic_cast<const MlpModel&>(*member.model);
}

// Returns the distinct ones.
std::vector<const Preprocessing*> preprocessings_of(std::span<const Ensemble::Member> members) {
  std::vector<const Preprocessing*> found;
  for (const Ensemble::Member& member : members) {
    const Preprocessing& own = model_of(member).preprocessing();
    const auto is_own = [&](const Preprocessing* other) { return *other == own; };
    if (std::ranges::none_of(found, is_own)) found.push_back(&own);
  }
  return found;
}

// Calls visit(first, count) for parts of the rows, on the host's threads.
void for_each_part(size_t rows, size_t repeats, const std::function<void(size_t, size_t)>& visit) {
  in_parallel(kernels::divide_up(rows, kRowsPerTask), rows * repeats * kWorkPerRow, [&](size_t i) {
    visit(i * kRowsPerTask, std::min(kRowsPerTask, rows - i * kRowsPerTask));
  });
}

}  // namespace

double GpuMean::work_per_row(std::span<const Ensemble::Member> members) {
  double work = 0;
  for (const Ensemble::Member& member : members) {
    const auto* model = dynamic_cast<const MlpModel*>(member.model.get());
    if (model == nullptr || model->shape().neuron_input != kernels::NeuronInput::kSum) return 0;
    work += model->shape().size_without_table();
  }
  return work;
}

GpuMean::GpuMean(kernels::Device& gpu, std::vector<Ensemble::Member> members)
    : members_(std::move(members)), rules_(preprocessings_of(members_)) {
  std::vector<kernels::cuda::HostNetwork> networks;
  for (const Ensemble::Member& member : members_) {
    const MlpModel& model = model_of(member);
    const auto is_own = [&](const InputRules::Set& set) {
      return *set.preprocessing == model.preprocessing();
    };
    const size_t set = std::ranges::find_if(rules_.sets(), is_own) - rules_.sets().begin();
    networks.push_back({model.shape(), model.job_weights(), set});
  }
  const auto lock = lock_devices();
  predictor_ = kernels::cuda::make_mlp_predictor(gpu, networks);
  encoder_ = std::make_unique<GpuEncoder>(gpu);
  if (predictor_ && !encoder_->reserve(rules_, predictor_->max_rows())) predictor_.reset();
}

GpuMean::~GpuMean() {
  const auto lock = lock_devices();
  predictor_.reset();
  encoder_.reset();
}

// The GPU works on one block of rows while the host decodes the last and reads the next.
void GpuMean::predict(const Table& features, std::span<const size_t> rows, Predictions& all) const {
  std::future<std::vector<float>> outputs;
  for (std::span<const size_t> sent; !rows.empty() || !sent.empty();) {
    const auto block = rows.first(std::min(rows.size(), predictor_->max_rows()));
    rows = rows.subspan(block.size());
    RowSources sources = read(features, block);
    const std::vector<float> found = sent.empty() ? std::vector<float>() : outputs.get();
    if (!block.empty()) {
      outputs = std::async(std::launch::async, [this, sent_sources = std::move(sources)] {
        const auto lock = lock_devices();
        encoder_->encode(rules_, sent_sources, predictor_->input_sets());
        return predictor_->outputs(sent_sources.rows);
      });
    }
    decode(found, std::exchange(sent, block), all);
  }
}

RowSources GpuMean::read(const Table& features, std::span<const size_t> rows) const {
  RowSources sources;
  rules_.resize(sources, rows.size());
  for_each_part(rows.size(), rules_.sets().size(), [&](size_t first, size_t count) {
    const Table part = features.select_compactly(rows.subspan(first, count));
    for (const InputRules::Set& set : rules_.sets()) {
      SourceReader(set, part, {}).read(0, count, sources, first);
    }
  });
  return sources;
}

void GpuMean::decode(std::span<const float> outputs, std::span<const size_t> rows,
                     Predictions& all) const {
  for_each_part(rows.size(), members_.size(), [&](size_t first, size_t count) {
    const size_t width = outputs.size() / rows.size() / members_.size();
    Predictions sum;
    double total = 0;
    for (size_t i = 0; i < members_.size(); ++i) {
      const auto own = outputs.subspan((i * rows.size() + first) * width, count * width);
      sum.add(Predictions::of(model_of(members_[i]).encoding(), own), members_[i].weight);
      total += members_[i].weight;
    }
    for (size_t k = 0; k < sum.values.size(); ++k) {
      all.values[rows[first + k / all.width] * all.width + k % all.width] = sum.values[k] / total;
    }
  });
}

}  // namespace lockstep::engine::mlp
