// The MLP family keeps its events on a device, once for each preprocessing, fold and fraction.
#pragma once

#include <list>
#include <map>
#include <mutex>

#include "engine/caching_allocator.hpp"
#include "engine/data/encoding.hpp"
#include "engine/family.hpp"
#include "kernels/common/mlp/kernels.hpp"

namespace lockstep::engine::mlp {

struct DatasetKey {
  PreprocessingOptions preprocessing;
  int fold = 0;
  double events = 1;  // It is a fraction of the fold's training events.
  double planing = 0;

  static DatasetKey of(const Candidate& candidate);
  bool operator==(const DatasetKey&) const = default;
};

// On a GPU, the inputs are left for it to write.
struct PreparedSample {
  EncodedSample encoded;
  std::optional<Table> features;
  std::vector<float> target_statistics;
};

struct EncodedEvents {
  Encoding encoding;
  PreparedSample train, validation;

  size_t bytes() const { return train.encoded.bytes() + validation.encoded.bytes(); }
};

// A DeviceDataset holds the events of one key, and the kernels that train on them.
class DeviceDataset {
 public:
  // The prototype needs no events. Throws kernels::MemoryCapError if they do not fit.
  DeviceDataset(kernels::Device& device, EncodedEvents events, kernels::MlpProblem prototype);
  DeviceDataset(const DeviceDataset&) = delete;
  DeviceDataset& operator=(const DeviceDataset&) = delete;

  const Encoding& encoding() const { return encoding_; }
  const InputLayout& layout() const { return layout_; }
  // Returns the device's copy of InputLayout::continuous.
  const int* continuous() const { return reinterpret_cast<const int*>(continuous_.get()); }
  const kernels::MlpProblem& problem() const { return problem_; }
  kernels::MlpKernels& kernels() const { return *kernels_; }
  // They are empty unless the problem reports its outputs.
  const std::vector<float>& validation_targets() const { return validation_targets_; }

 private:
  DeviceSample place(kernels::Device& device, PreparedSample sample,
                     DeviceSample::Kept if_streamed) const;

  Encoding encoding_;
  InputLayout layout_;
  kernels::DeviceMemory continuous_;
  kernels::MlpProblem problem_;
  std::vector<float> validation_targets_;
  DeviceSample train_, validation_;
  std::unique_ptr<kernels::MlpKernels> kernels_;
};

using DatasetPointer = std::shared_ptr<const DeviceDataset>;

// The cache builds datasets as they are asked for, and keeps the latest within a memory budget.
class DatasetCache {
 public:
  // Builds the first. If the options allow no other, the events give up their memory to it.
  DatasetCache(Events events, CachingAllocator& allocator, const TrainerOptions& options,
               kernels::MlpProblem prototype);

  // If the first candidate's dataset is missing, this encodes it and the next missing ones side by
  // side, for get() to find.
  void encode_ahead(std::span<const Candidate> candidates);
  DatasetPointer get(const DatasetKey& key);
  // Returns null if the dataset would have to be built, and those in use leave no room for it.
  DatasetPointer get_if_fits(const DatasetKey& key);
  // Frees those that are not in use.
  void drop_idle() { trim(0); }

 private:
  struct Entry {
    DatasetKey key;
    DatasetPointer dataset;
    size_t bytes;
  };

  struct FoldStatistics {
    std::shared_ptr<const TargetStatistics> tables;
    std::vector<float> of_training, of_validation;
  };

  DatasetPointer find(const DatasetKey& key);
  // Drops idle ones until the rest take less than `bytes`. Returns whether they do.
  bool trim(size_t bytes);
  Encoding fit_encoding(const DatasetKey& key, Sample& train, Sample& validation);
  PreparedSample prepare(const Encoding& encoding, Sample sample) const;
  EncodedEvents encode(const DatasetKey& key);
  DatasetPointer build(const DatasetKey& key);

  Events events_;
  CachingAllocator& allocator_;
  uint64_t seed_;
  Edition edition_;
  kernels::MlpProblem prototype_;
  bool has_one_key_;
  size_t budget_;
  std::list<Entry> entries_;  // The most recently used comes first.
  std::list<std::pair<DatasetKey, EncodedEvents>> encoded_ahead_;
  std::mutex statistics_mutex_;
  std::map<int, FoldStatistics> statistics_;
};

}  // namespace lockstep::engine::mlp
