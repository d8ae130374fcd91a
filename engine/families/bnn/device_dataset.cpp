#include "engine/families/bnn/device_dataset.hpp"

#include "engine/families/bnn/chunks.hpp"
#include "engine/families/bnn/predictive.hpp"
#include "kernels/cpu/bnn/kernels.hpp"

namespace lockstep::engine::bnn {
namespace {

constexpr size_t kTypicalRows = 256;
constexpr size_t kUploadBatch = 64 * kernels::kBnnChunkPair;  // So many are uploaded together.
constexpr size_t kMaxIdleCoordinates = size_t{1} << 22;  // Idle warm-ups are cached up to this.

// Makes the largest weight 1, and records how many events that weight counts as.
void scale_weights(std::span<const double> raw, bool are_counts, std::span<float> stored,
                   kernels::BnnEvents& events) {
  const double largest = std::ranges::max(raw);
  double sum = 0;
  double squares = 0;
  for (size_t e = 0; e < raw.size(); ++e) {
    const double weight = stored[e] = static_cast<float>(raw[e] / largest);
    sum += weight;
    squares += weight * weight;
  }
  events.weight_unit = are_counts ? largest : sum / squares;
  events.total_weight = events.weight_unit * sum;
}

// Inputs are not clipped, since the uncertainty must grow away from the training events. Weights
// that count events are the likelihood's own, so they are not rebalanced.
Encoding encoding_for(Events& events, const TrainerOptions& options) {
  const std::vector<double> given = events.train.weights;
  PreprocessingOptions choice = preprocessing_of(options.first);
  choice.is_bounded = false;
  Encoding encoding = Encoding::for_training(events.target, events.train, choice, options.edition);
  if (options.settings.text("event_weights") == "counts") {
    events.train.weights = given;
    encoding.logit_shifts.clear();
  }
  return encoding;
}

// A class's log-odds against the rest do not change when all logits shift together.
double probe_value(const Encoding& encoding, std::vector<double>& outputs, size_t index) {
  const kernels::Regression link = encoding.regression();
  for (size_t k = 0; k < outputs.size(); ++k) {
    const auto [offset, unit] = encoding.output_scaling(k);
    outputs[k] = offset + unit * link.prediction<kernels::LibraryMath, double>(outputs[k]).value;
  }
  const double own = outputs[index];
  if (encoding.head() != kernels::Head::kSoftmax) return own;
  std::swap(outputs[index], outputs.back());
  const auto rest = std::span(outputs).first(outputs.size() - 1);
  return own - log_mean_exp(rest) - std::log(rest.size());
}

// Returns the least of the standardised targets' rounding errors, which is 0 unless all are whole.
double rounding_of(const Encoding& encoding, const Sample& train) {
  const auto is_whole = [](double value) { return value == std::floor(value); };
  if (encoding.target.task != Task::kRegression || !std::ranges::all_of(train.targets, is_whole)) {
    return 0;
  }
  return 1 /
         (std::sqrt(12) * std::ranges::max(encoding.output_scalings(), {}, &Scaling::unit).unit);
}

hmc::Efficiency efficiency_of(const TrainerOptions& options) {
  using enum hmc::Efficiency;
  if (options.edition == Edition::kFirst) return kChees;
  if (options.objective == "ess_per_gradient") return kEffectiveDraws;
  return options.objective == "esjd_per_gradient" ? kJumpDistance : kChees;
}

}  // namespace

DeviceDataset::DeviceDataset(Events events, kernels::Device& device, const TrainerOptions& options)
    : device_(device),
      seed_(options.seed),
      settings_(options.settings),
      edition_(options.edition),
      efficiency_(efficiency_of(options)),
      mixed_precision_(chooses_mixed_precision(device, options)),
      encoding_(encoding_for(events, options)),
      rounding_(rounding_of(encoding_, events.train)),
      validation_(std::move(events.validation)) {
  const Table& typical = (validation_.size() > 0 ? validation_ : events.train).features;
  typical_rows_ = typical.select(evenly_spaced(typical.rows(), kTypicalRows));
  const search::Value* start = options.first.find("start");
  if (contains(options.varying, "start") || (start != nullptr && *start == search::Value("mlp"))) {
    mlp_starts_.emplace(events, device, options);
  }
  std::vector<size_t> rows(kProbes);
  for (size_t p = 0; p < kProbes; ++p) rows[p] = (2 * p + 1) * events.train.size() / (2 * kProbes);
  probe_layout_ = layout_of(encoding_, kProbes);
  probe_chunk_ = chunks_of(probe_layout_, encoding_.encode(events.train.select(rows)), 0, kProbes);
  upload(std::move(events.train));
}

void DeviceDataset::upload(Sample train) {
  const size_t count = train.size();
  const std::vector<double> weights = train.weights;
  kernels::BnnEvents events = layout_of(encoding_, count);
  EncodedSample encoded = encoding_.encode(std::move(train));
  scale_weights(weights, settings_.text("event_weights") == "counts", encoded.weights, events);

  const size_t bytes_of_event = events.rows() * sizeof(float);
  chunks_ = device_.allocate(events.padded_count() * bytes_of_event);
  PageReleaser releaser(encoded.inputs);
  for (size_t first = 0; first < count; first += kUploadBatch) {
    const size_t taken = std::min(kUploadBatch, count - first);
    const std::vector<float> piece = chunks_of(events, encoded, first, taken);
    device_.upload(chunks_.get() + first * bytes_of_event, piece.data(),
                   piece.size() * sizeof(float));
    releaser.release_before((first + taken) * events.inputs);
  }
  const size_t unit_bytes = encoded.scales.size() * sizeof(double);
  units_ = device_.allocate(unit_bytes);
  device_.upload(units_.get(), encoded.scales.data(), unit_bytes);
  events.chunks = reinterpret_cast<const float*>(chunks_.get());
  events.units = reinterpret_cast<const double*>(units_.get());
  kernels_ = kernels::make_bnn_kernels(device_, events, mixed_precision_);
}

ChainSpec DeviceDataset::spec_of(const Candidate& candidate, bool is_final) const {
  const search::Config& config = candidate.config;
  const bool varies = has_varying_noise(config, encoding_.target, edition_);
  ChainSpec spec{
      (is_final ? hmc::final_settings_of : hmc::settings_of)(config, settings_),
      widths_of(config, encoding_.preprocessing.inputs(), encoding_.outputs() * (varies ? 2 : 1)),
      is_final, is_final && settings_.given<std::string>(kFinalEvents) != "all"};
  if (const auto steps = settings_.given<int64_t>(kFinalMaxSteps); steps && is_final) {
    spec.sampler.max_leapfrog_steps = static_cast<int>(*steps);
  }
  spec.error = network_error(spec.widths, spec.sampler.chains);
  if (spec.error.empty()) spec.error = noise_error(config, encoding_.target, varies);
  if (spec.error.empty()) {
    spec.posterior = posterior_of(
        config, spec.widths, encoding_.target.task == Task::kRegression,
        varies ? varying_noise_of(config, encoding_, rounding_) : kernels::VaryingNoise());
  }
  return spec;
}

kernels::Key DeviceDataset::key_of(const Candidate& candidate, bool is_final) const {
  const kernels::Words words = draw(kernels::make_key(seed_, candidate.config.integer("replicate")),
                                    kernels::Stream::kFolds, is_final ? 1 : 0, candidate.seed);
  return {words.word[0], words.word[1]};
}

std::vector<std::shared_ptr<hmc::Warmup>> DeviceDataset::warmups_for(
    std::span<const std::pair<const Candidate*, ChainSpec>> trials) {
  Names names;
  std::map<std::string, MlpStarts::Request> missing;
  std::vector<MlpStarts::Request*> from_mlps;
  for (const auto& [candidate, spec] : trials) {
    const std::string& name =
        names.emplace_back(warmup_key(candidate->config) + std::to_string(candidate->seed));
    if (warmups_.contains(name) || missing.contains(name)) continue;
    MlpStarts::Request& request = missing[name] = {
        candidate, spec.posterior,
        random_starts(spec.posterior, key_of(*candidate, spec.is_final), spec.sampler.chains)};
    if (candidate->config.text("start") == "mlp") from_mlps.push_back(&request);
  }
  if (mlp_starts_) mlp_starts_->improve(from_mlps);

  std::vector<std::shared_ptr<hmc::Warmup>> found;
  for (const auto& [candidate, spec] : trials) {
    const std::string& name = names[found.size()];
    std::shared_ptr<hmc::Warmup>& warmup = warmups_[name];
    if (warmup == nullptr) {
      warmup = std::make_shared<hmc::Warmup>(
          hmc::WarmupPlan::of(spec.sampler), key_of(*candidate, spec.is_final),
          spec.posterior.dimension(), std::move(missing.at(name).starts));
      if (!spec.sampler.step_size) {
        warmup->tune_steps_for(efficiency_, probes_for(spec.posterior.shape));
      }
    }
    found.push_back(warmup);
  }
  size_t idle = 0;
  std::erase_if(warmups_, [&](const auto& entry) {
    const std::shared_ptr<hmc::Warmup>& warmup = entry.second;
    return warmup.use_count() == 1 &&
           (idle += warmup->chains().positions.size()) > kMaxIdleCoordinates;
  });
  return found;
}

hmc::ProbeSet DeviceDataset::probes_for(const kernels::BnnShape& shape) const {
  const auto make_measure = [this, shape]() -> hmc::ProbeSet::Measure {
    const size_t count = shape.output_layer().outputs;
    return [this,
            predictor =
                std::make_shared<kernels::cpu::BnnPredictor>(shape, probe_layout_, probe_chunk_),
            weights = std::vector<float>(shape.parameters()),
            found = std::vector<float>(count * kProbes),
            outputs = std::vector<double>(encoding_.outputs())](std::span<const double> position,
                                                                std::span<double> values) mutable {
      std::copy_n(position.begin(), weights.size(), weights.begin());
      predictor->predict(weights.data(), found.data());
      for (size_t p = 0; p < kProbes; ++p) {
        for (size_t k = 0; k < outputs.size(); ++k) outputs[k] = found[k * kProbes + p];
        values[p] = probe_value(encoding_, outputs, p % outputs.size());
      }
    };
  };
  return {kProbes, make_measure};
}

}  // namespace lockstep::engine::bnn
