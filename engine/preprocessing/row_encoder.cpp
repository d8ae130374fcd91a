#include "engine/preprocessing/row_encoder.hpp"

#include "base/system/parallel.hpp"
#include "kernels/cuda/encoding/encode_rows.hpp"

namespace lockstep::engine {
namespace {

// A block of so many rows fits the cache.
size_t block_rows_of(size_t row_bytes) {
  constexpr size_t kBlockBytes = 1 << 17;
  constexpr size_t kMinBlockRows = 16;
  return std::max(kBlockBytes / row_bytes, kMinBlockRows);
}

// Calls visit(begin, end) for blocks of these rows, on the host's threads.
void for_each_row_block(size_t begin, size_t end, size_t row_bytes,
                        const std::function<void(size_t, size_t)>& visit) {
  const size_t rows = block_rows_of(row_bytes);
  in_parallel(kernels::divide_up(end - begin, rows), (end - begin) * row_bytes,
              [&](size_t i) { visit(begin + i * rows, std::min(begin + (i + 1) * rows, end)); });
}

}  // namespace

// The table's memory may be released after each batch of blocks.
std::vector<float> encode_rows(const Preprocessing& preprocessing, const Table& table,
                               std::span<const float> held_out, std::span<PageReleaser> releasers) {
  constexpr size_t kBlocksPerThread = 16;
  const size_t stride = preprocessing.inputs();
  std::vector<float> encoded;
  if (table.rows() * stride == 0) return encoded;
  const InputRules rules({&preprocessing});
  const SourceReader reader(rules.sets().front(), table, held_out);
  const auto encode_block = [&](size_t begin, size_t end) {
    RowSources sources;
    rules.resize(sources, end - begin);
    reader.read(begin, end, sources, 0);
    const kernels::InputSet set{&encoded[begin * stride], static_cast<int>(stride)};
    const kernels::EncodingJob job = rules.job(sources, {&set, 1});
    for (const kernels::InputRule& rule : std::span(job.rules, job.rule_count)) {
      for (int row = 0; row < job.rows; ++row) job.encode(rule, row);
    }
    preprocessing.decorrelation.apply({set.inputs, sources.rows * stride}, stride);
  };
  encoded.reserve(table.rows() * stride);
  const size_t row_bytes = stride * sizeof(float) + rules.source_bytes_per_row();
  const size_t batch = kBlocksPerThread * host_threads() * block_rows_of(row_bytes);
  for (size_t begin = 0; begin < table.rows(); begin += batch) {
    const size_t end = std::min(begin + batch, table.rows());
    encoded.resize(end * stride);
    for_each_row_block(begin, end, row_bytes, encode_block);
    for (PageReleaser& releaser : releasers) releaser.release_before(end);
  }
  return encoded;
}

std::vector<float> look_up_statistics(const Preprocessing& preprocessing, const Table& table) {
  constexpr size_t kWorkPerInput = 64;  // in bytes of equivalent work
  const size_t width = preprocessing.statistics_inputs();
  std::vector<float> found(table.rows() * width);
  if (found.empty()) return found;
  const SourceReader reader({&preprocessing}, table, {});
  for_each_row_block(0, table.rows(), width * kWorkPerInput, [&](size_t begin, size_t end) {
    reader.read_statistics(begin, end, &found[begin * width], width);
  });
  return found;
}

bool GpuEncoder::reserve(const InputRules& rules, size_t rows) {
  const size_t bytes = kernels::cuda::encoding_bytes(rules.job({rows}, {}));
  if (bytes > gpu_.free_memory()) return false;
  scratch_.reserve(bytes);
  return true;
}

// A decorrelation's product is left to the host.
void GpuEncoder::encode(const InputRules& rules, const RowSources& sources,
                        std::span<const kernels::InputSet> inputs) {
  kernels::cuda::encode_rows(gpu_, scratch_, rules.job(sources, inputs));
  for (size_t set = 0; set < inputs.size(); ++set) {
    const Decorrelation& decorrelation = rules.sets()[set].preprocessing->decorrelation;
    if (decorrelation.indices.empty()) continue;
    const size_t stride = inputs[set].stride;
    std::vector<float> rows = gpu_.fetch(inputs[set].inputs, sources.rows * stride);
    for_each_row_block(0, sources.rows, stride * stride, [&](size_t begin, size_t end) {
      decorrelation.apply(std::span(rows).subspan(begin * stride, (end - begin) * stride), stride);
    });
    gpu_.upload(inputs[set].inputs, rows.data(), rows.size() * sizeof(float));
  }
}

kernels::DeviceMemory GpuEncoder::encode(const Preprocessing& preprocessing, Table table,
                                         std::span<const float> held_out) {
  constexpr size_t kMaxBatchBytes = 8 << 20;
  const int stride = preprocessing.inputs();
  const size_t rows = table.rows();
  kernels::DeviceMemory memory = gpu_.allocate(rows * stride * sizeof(float));
  if (rows * stride == 0) return memory;
  const InputRules rules({&preprocessing});
  const SourceReader reader(rules.sets().front(), table, held_out);
  std::vector<PageReleaser> releasers = table.page_releasers();
  const size_t row_bytes = rules.source_bytes_per_row();
  const size_t batch = 1 + std::min(kMaxBatchBytes, gpu_.free_memory() / 2) / row_bytes;
  for (size_t first = 0; first < rows; first += batch) {
    rules.resize(sources_, std::min(batch, rows - first));
    for_each_row_block(first, first + sources_.rows, row_bytes, [&](size_t begin, size_t end) {
      reader.read(begin, end, sources_, begin - first);
    });
    const kernels::InputSet set{reinterpret_cast<float*>(memory.get()) + first * stride, stride};
    encode(rules, sources_, {&set, 1});
    if (first + batch >= rows) break;
    for (PageReleaser& releaser : releasers) releaser.release_before(first + batch);
  }
  return memory;
}

}  // namespace lockstep::engine
