#include "kernels/cuda/mlp/cublas/network.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/common/device.hpp"

namespace lockstep::kernels {
namespace {

constexpr int kMostRows = 8192;
constexpr int64_t kMostCells = int64_t{1} << 26;  // of a chunk's activations in one layer
constexpr size_t kWorkspaceBytes = size_t{8} << 20;
constexpr int kBlocksPerMultiprocessor = 8;

// A batch takes as few chunks as it can, all of one size.
int rows_of(const Shape& shape, int batch) {
  int widest = shape.layers[0].inputs;
  for (int l = 0; l < shape.depth; ++l) widest = std::max(widest, shape.layers[l].outputs);
  const auto most = static_cast<int>(std::clamp<int64_t>(kMostCells / widest, 1, kMostRows));
  return padded(divide_up(batch, divide_up(batch, most)));
}

struct Placement {
  LargeLaunch large;
  std::span<std::byte> workspace;
  size_t bytes;
};

// Without scratch it only measures.
Placement place(const MlpProblem& problem, const Shape& shape, int batch_size, float* scratch) {
  Placement placed{
      {.shape = shape, .rows = rows_of(shape, std::min(batch_size, problem.train.count))}};
  LargeLaunch& large = placed.large;
  auto* start = reinterpret_cast<std::byte*>(scratch);
  const auto take = [&]<class T>(T*& array, size_t rows, size_t columns, size_t size = sizeof(T)) {
    if (scratch != nullptr) array = reinterpret_cast<T*>(start + placed.bytes);
    placed.bytes += round_up(rows * columns * size, kAllocationAlignment);
  };
  const size_t operand = problem.mixed_precision ? 2 : 4;
  for (int l = 0; l < shape.depth; ++l) {
    LargeLayer& layer = large.layers[l];
    const int stride = shape.layers[l].stride();
    layer.depth = padded(shape.layers[l].inputs + 1);
    take(layer.inputs, large.rows, layer.depth, operand);
    take(layer.weights, layer.depth, stride, operand);
    take(layer.sums, l < shape.last() ? large.rows : 0, stride, operand);
    take(layer.deltas, large.rows, stride, operand);
    take(layer.gradient, layer.depth, stride);
  }
  take(large.cursor, 1, 1);
  take(large.logits, shape.layers[shape.last()].stride(), large.rows);
  take(large.labels, large.rows, 1 + problem.train.target_count);
  take(large.losses, large.rows, 1);
  take(large.partial, batch_size > large.rows ? 1 : 0, shape.size());
  std::byte* workspace = nullptr;
  take(workspace, kWorkspaceBytes, 1);
  if (workspace != nullptr) placed.workspace = {workspace, kWorkspaceBytes};
  return placed;
}

Grid grid_for(int64_t cells, size_t most_blocks, cudaStream_t stream) {
  const auto blocks = static_cast<size_t>(divide_up<int64_t>(cells, kLargeGroup * kLargeThreads));
  return {std::min(blocks, most_blocks), kLargeThreads, 0, stream};
}

int chunks_in(Stretch positions, int batch_size, int rows) {
  const int count = positions.end - positions.begin;
  if (count == 0) return 0;
  return count / batch_size * divide_up(batch_size, rows) + divide_up(count % batch_size, rows);
}

}  // namespace

// Queues the work of one chunk.
class LargeNetwork::Recorder {
 public:
  Recorder(const LargeNetwork& network, Multiplier& multiplier, bool half, cudaStream_t stream)
      : kernels_(network.kernels_),
        large_(network.large_),
        most_blocks_(network.most_blocks_),
        multiplier_(multiplier),
        half_(half),
        stream_(stream) {}

  void train() const {
    forward();
    const int outputs = shape().layers[shape().last()].outputs;
    const auto warps = static_cast<size_t>(divide_up(large_.rows, kWarpSize));
    const int floats = std::min(outputs * kWarpSize, kLossFloats);
    launch_kernel(kernels_.differentiate, {warps, kWarpSize, 4 * floats, stream_}, large_);
    backward();
    run(kernels_.update, shape().size());
    advance();
  }

  void validate() const {
    forward();
    run(kernels_.store_outputs, cells(stride(shape().last())) * kLargeGroup);
    advance();
  }

  void forward() const {
    run(kernels_.gather, cells(depth(0)));
    for (int l = 0; l < shape().depth; ++l) {
      const DeviceMatrix logits{large_.logits, large_.rows, false, true};
      const DeviceMatrix sums{large_.layers[l].sums, stride(l), half_};
      multiplier_.multiply(l == shape().last() ? logits : sums, inputs(l), weights(l),
                           {large_.rows, stride(l), depth(l)});
      if (l < shape().last()) run(kernels_.activate, cells(depth(l + 1)), l);
    }
  }

  void backward() const {
    for (int l = shape().last(); l >= 0; --l) {
      multiplier_.multiply({large_.layers[l].gradient, stride(l), false}, inputs(l).transpose(),
                           deltas(l), {depth(l), stride(l), large_.rows});
      if (l == 0) return;
      multiplier_.multiply(deltas(l - 1), deltas(l), weights(l).transpose(),
                           {large_.rows, stride(l - 1), stride(l)});
      run(kernels_.scale_deltas, cells(stride(l - 1)), l - 1);
    }
  }

 private:
  const Shape& shape() const { return large_.shape; }
  int depth(int l) const { return large_.layers[l].depth; }
  int stride(int l) const { return shape().layers[l].stride(); }
  int64_t cells(int width) const { return int64_t{large_.rows} * width; }

  DeviceMatrix inputs(int l) const { return {large_.layers[l].inputs, depth(l), half_}; }
  DeviceMatrix weights(int l) const { return {large_.layers[l].weights, stride(l), half_}; }
  DeviceMatrix deltas(int l) const { return {large_.layers[l].deltas, stride(l), half_}; }

  void run(Kernel<LargeLaunch> kernel, int64_t cells, int layer = 0) const {
    LargeLaunch launch = large_;
    launch.layer = layer;
    launch_kernel(kernel, grid_for(cells, most_blocks_, stream_), launch);
  }

  void advance() const { launch_kernel(kernels_.advance, {1, kWarpSize, 0, stream_}, large_); }

  const LargeKernels& kernels_;
  const LargeLaunch& large_;
  size_t most_blocks_;
  Multiplier& multiplier_;
  bool half_;
  cudaStream_t stream_;
};

size_t LargeNetwork::scratch_floats(const MlpProblem& problem, const Shape& shape, int batch_size) {
  return place(problem, shape, batch_size, nullptr).bytes / sizeof(float);
}

LargeNetwork::LargeNetwork(const Setting& setting, const MlpJob& job, Multiplier& multiplier,
                           cudaStream_t stream)
    : job_(job),
      kernels_(large_kernels(setting.problem.mixed_precision)),
      most_blocks_(size_t{kBlocksPerMultiprocessor} * setting.multiprocessors) {
  const Placement placed =
      place(setting.problem, job.shape, job.recipe.batch_size, working_memory(job));
  large_ = placed.large;
  large_.delta_scale = setting.delta_scale;
  multiplier.work_in(stream, placed.workspace);
  const Recorder recorder(*this, multiplier, setting.problem.mixed_precision, stream);
  training_ = record_graph(stream, [&] { recorder.train(); });
  validation_ = record_graph(stream, [&] { recorder.validate(); });
}

bool LargeNetwork::serves(const MlpJob& job) const {
  return job.scratch == job_.scratch && job.recipe.batch_size == job_.recipe.batch_size &&
         std::memcmp(&job.shape, &job_.shape, sizeof(Shape)) == 0;
}

int LargeNetwork::start(const MlpLaunch& launch, const MlpJob& job, bool validates,
                        cudaStream_t stream) const {
  const Window& window = launch.window;
  launch_kernel(kernels_.start, {1, kLargeThreads, 0, stream},
                LargeStart{large_, launch.problem, window, job, validates});
  if (validates) return chunks_in(window.validation, window.validation.end, large_.rows);
  if (window.opens) {
    launch_kernel(kernels_.publish, grid_for(job.shape.size(), most_blocks_, stream), large_);
  }
  const int batch_size = job.recipe.batch_size;
  return chunks_in(window.batches(batch_size, launch.problem.train.count), batch_size, large_.rows);
}

void LargeNetwork::run_chunk(bool validates, cudaStream_t stream) const {
  check(cudaGraphLaunch((validates ? validation_ : training_).get(), stream), "launching a graph");
}

void LargeNetwork::finish_epoch(const MlpLaunch& launch, const MlpJob& job,
                                cudaStream_t stream) const {
  launch_kernel(kernels_.finish, {1, kMaxWarps * kWarpSize, sort_bytes(kMaxWarps), stream},
                LargeStart{large_, launch.problem, launch.window, job});
}

}  // namespace lockstep::kernels
