#include "engine/families/mlp/device_dataset.hpp"

#include "base/system/parallel.hpp"
#include "base/text/byte_size.hpp"
#include "engine/families/mlp/parameters.hpp"
#include "engine/preprocessing/planing.hpp"
#include "engine/preprocessing/row_encoder.hpp"
#include "kernels/common/random/shuffle.hpp"

namespace lockstep::engine::mlp {
namespace {

constexpr size_t kMaxDatasets = 128;  // A GPU runs no more kernels at a time.

kernels::MlpProblem sized(kernels::MlpProblem problem, const EncodedEvents& events,
                          const kernels::Device& device) {
  problem.train = events.train.encoded.sizes;
  problem.validation = events.validation.encoded.sizes;
  problem.streamed = kernels::should_stream(device, problem);
  if (!problem.streamed) device.require(events.bytes());
  return problem;
}

// Returns the first rows of one shuffle, so that a larger fraction holds every smaller one.
std::vector<size_t> sampled_rows(size_t count, double fraction, uint64_t seed) {
  const kernels::Words words =
      kernels::draw(kernels::make_key(seed), kernels::Stream::kSubsample, 0);
  const auto order =
      kernels::Shuffle::of_epoch({words.word[0], words.word[1]}, 0, static_cast<int>(count));
  std::vector<size_t> rows(static_cast<size_t>(std::ceil(fraction * static_cast<double>(count))));
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = order.event_at(static_cast<int>(i));
  return rows;
}

}  // namespace

DatasetKey DatasetKey::of(const Candidate& candidate) {
  return {preprocessing_of(candidate.config), candidate.fold, candidate.event_fraction,
          candidate.config.given<double>("planing").value_or(kPlaning)};
}

using enum DeviceSample::Kept;

DeviceDataset::DeviceDataset(kernels::Device& device, EncodedEvents events,
                             kernels::MlpProblem prototype)
    : encoding_(std::move(events.encoding)),
      layout_(encoding_.preprocessing.layout()),
      problem_(sized(prototype, events, device)),
      validation_targets_(problem_.reports_outputs ? events.validation.encoded.targets
                                                   : std::vector<float>()),
      train_(place(device, std::move(events.train), kEverything)),
      validation_(place(device, std::move(events.validation), kInputs)) {
  if (const auto bytes = std::as_bytes(std::span(layout_.continuous)); !bytes.empty()) {
    continuous_ = device.allocate(bytes.size());
    device.upload(continuous_.get(), bytes.data(), bytes.size());
  }
  problem_.train = train_.view();
  problem_.validation = validation_.view();
  problem_.largest_weight = train_.largest_weight();
  kernels_ = kernels::make_mlp_kernels(device, problem_);
}

DeviceSample DeviceDataset::place(kernels::Device& device, PreparedSample sample,
                                  DeviceSample::Kept if_streamed) const {
  auto& [encoded, features, statistics] = sample;
  kernels::DeviceMemory inputs;
  if (features && problem_.streamed) {
    encoded.inputs = encoding_.preprocessing.apply(std::move(*features), statistics);
  } else if (features) {
    inputs = GpuEncoder(device).encode(encoding_.preprocessing, std::move(*features), statistics);
  }
  return {device, std::move(encoded), problem_.streamed ? if_streamed : kNothing,
          std::move(inputs)};
}

DatasetCache::DatasetCache(Events events, CachingAllocator& allocator,
                           const TrainerOptions& options, kernels::MlpProblem prototype)
    : events_(std::move(events)),
      allocator_(allocator),
      seed_(options.seed),
      edition_(options.edition),
      prototype_(prototype),
      has_one_key_(events_.folds.count == 0 && !options.samples_events && !options.refits &&
                   std::ranges::none_of(options.varying, is_preprocessing) &&
                   !contains(options.varying, "planing")),
      budget_(4 *
              std::min(allocator.free_memory() / 16, allocator.device().properties().wave_bytes)) {
  build(DatasetKey::of({options.first}));
}

void DatasetCache::encode_ahead(std::span<const Candidate> candidates) {
  constexpr size_t kMaxCells = size_t{1}
                               << 22;  // Larger events keep the threads busy by themselves.
  constexpr size_t kWorkPerCell = 64;  // in bytes of equivalent work
  const size_t cells = events_.train.size() * events_.train.features.columns.size();
  const auto is_ready = [&](const DatasetKey& key) {
    return std::ranges::count(entries_, key, &Entry::key) > 0 ||
           std::ranges::any_of(encoded_ahead_, [&](const auto& one) { return one.first == key; });
  };
  if (has_one_key_ || cells > kMaxCells || is_ready(DatasetKey::of(candidates.front()))) return;
  encoded_ahead_.clear();
  std::vector<DatasetKey> keys;
  for (size_t i = 0; i < candidates.size() && keys.size() < 2 * host_threads(); ++i) {
    const DatasetKey key = DatasetKey::of(candidates[i]);
    if (!is_ready(key) && std::ranges::count(keys, key) == 0) keys.push_back(key);
  }
  std::vector<EncodedEvents> encoded(keys.size());
  in_parallel(keys.size(), keys.size() * cells * kWorkPerCell,
              [&](size_t i) { encoded[i] = encode(keys[i]); });
  for (size_t i = 0; i < keys.size(); ++i) {
    encoded_ahead_.emplace_back(keys[i], std::move(encoded[i]));
  }
}

DatasetPointer DatasetCache::get(const DatasetKey& key) {
  if (DatasetPointer found = find(key)) return found;
  trim(budget_);
  return build(key);
}

DatasetPointer DatasetCache::get_if_fits(const DatasetKey& key) {
  if (DatasetPointer found = find(key)) return found;
  try {
    return trim(budget_) ? build(key) : nullptr;
  } catch (const InputError&) {  // It may fit once the others are freed.
    return nullptr;
  }
}

DatasetPointer DatasetCache::find(const DatasetKey& key) {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  if (entry != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, entry);
    return entry->dataset;
  }
  if (has_one_key_) throw std::logic_error("the trainer was not told that this would vary");
  return nullptr;
}

bool DatasetCache::trim(size_t bytes) {
  size_t total = 0;
  for (const Entry& entry : entries_) total += entry.bytes;
  const auto is_within = [&] { return total < bytes && entries_.size() < kMaxDatasets; };
  for (auto entry = entries_.end(); entry != entries_.begin() && !is_within();) {
    if ((--entry)->dataset.use_count() > 1) continue;
    total -= entry->bytes;
    entry = entries_.erase(entry);
  }
  return is_within();
}

// Target statistics take longest to fit, and are the same under all of a fold's preprocessings.
Encoding DatasetCache::fit_encoding(const DatasetKey& key, Sample& train, Sample& validation) {
  constexpr size_t kMaxKeptValues = size_t{1} << 23;
  PreprocessingOptions options = key.preprocessing;
  // An entry never changes once it is there.
  const FoldStatistics* known = nullptr;
  if (const std::scoped_lock lock(statistics_mutex_);
      options.target_statistics && statistics_.contains(key.fold)) {
    known = &statistics_.at(key.fold);
    options.target_statistics = false;
  }
  Encoding encoding = Encoding::for_training(events_.target, train, options, edition_);
  if (known != nullptr) {
    encoding.preprocessing.statistics = known->tables;
    train.target_statistics = known->of_training;
    validation.target_statistics = known->of_validation;
  } else if (options.target_statistics &&
             (train.size() + validation.size()) * encoding.preprocessing.statistics_inputs() <=
                 kMaxKeptValues) {
    validation.target_statistics = look_up_statistics(encoding.preprocessing, validation.features);
    const std::scoped_lock lock(statistics_mutex_);
    statistics_.try_emplace(
        key.fold, FoldStatistics{encoding.preprocessing.statistics, train.target_statistics,
                                 validation.target_statistics});
  }
  return encoding;
}

PreparedSample DatasetCache::prepare(const Encoding& encoding, Sample sample) const {
  if (!allocator_.device().is_gpu()) return {encoding.encode(std::move(sample))};
  return {encoding.with_labels({}, sample), std::move(sample.features),
          std::move(sample.target_statistics)};
}

// The preprocessing is fitted on all of a fold's training events, so that a network can go on from
// a fraction of them to more.
EncodedEvents DatasetCache::encode(const DatasetKey& key) {
  Sample train = has_one_key_ ? std::move(events_.train) : events_.training_of(key.fold);
  Sample validation =
      has_one_key_ ? std::move(events_.validation) : events_.validation_of(key.fold);
  EncodedEvents encoded{fit_encoding(key, train, validation)};
  if (!events_.target.independent_of.empty()) {
    const Planing planing(events_.target, train, key.planing);
    planing.apply(train);
    planing.apply(validation);
  }
  if (key.events < 1) {
    train = train.select(sampled_rows(train.size(), key.events, seed_));
  }
  encoded.train = prepare(encoded.encoding, std::move(train));
  encoded.validation = prepare(encoded.encoding, std::move(validation));
  return encoded;
}

DatasetPointer DatasetCache::build(const DatasetKey& key) {
  kernels::Device& device = allocator_.device();
  const auto ahead =
      std::ranges::find_if(encoded_ahead_, [&](const auto& one) { return one.first == key; });
  EncodedEvents encoded = ahead == encoded_ahead_.end() ? encode(key) : std::move(ahead->second);
  if (ahead != encoded_ahead_.end()) encoded_ahead_.erase(ahead);
  const size_t bytes = encoded.bytes();
  if (bytes > device.free_memory() / 4) {
    drop_idle();
    allocator_.release();
  }
  try {
    auto dataset = std::make_shared<const DeviceDataset>(device, std::move(encoded), prototype_);
    entries_.push_front({key, dataset, bytes});
    return dataset;
  } catch (const kernels::MemoryCapError& error) {
    refuse(
        "the training and validation events need at least {} on {}, and --device-memory allows {}. "
        "Raise it, with room for the networks too.",
        byte_size_text(error.needed), device.name(), byte_size_text(device.memory_cap()));
  }
}

}  // namespace lockstep::engine::mlp
