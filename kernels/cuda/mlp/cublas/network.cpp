#include "kernels/cuda/mlp/cublas/network.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/common/device.hpp"

namespace lockstep::kernels {
namespace {

constexpr int kMaxRows = 8192;
constexpr int64_t kMaxCells = int64_t{1} << 26;  // of a chunk's activations in one layer
constexpr size_t kWorkspaceBytes = size_t{8} << 20;
constexpr int kBlocksPerMultiprocessor = 8;

// A batch takes as few chunks as it can, all of one size.
int rows_of(const Shape& shape, int batch) {
  int widest = shape.layers[0].inputs;
  for (int l = 0; l < shape.depth; ++l) widest = std::max(widest, shape.layers[l].outputs);
  const auto most = static_cast<int>(std::clamp<int64_t>(kMaxCells / widest, 1, kMaxRows));
  return padded(divide_up(batch, divide_up(batch, most)));
}

struct Placement {
  CublasLaunch net;
  std::span<std::byte> workspace;
  size_t bytes;
};

// Without scratch it only measures.
Placement place(const MlpProblem& problem, const Shape& shape, int batch_size, float* scratch) {
  Placement placed{
      {.shape = shape, .rows = rows_of(shape, std::min(batch_size, problem.train.count))}};
  CublasLaunch& net = placed.net;
  auto* start = reinterpret_cast<std::byte*>(scratch);
  const auto take = [&]<class T>(T*& array, size_t rows, size_t columns, size_t size = sizeof(T)) {
    if (scratch != nullptr) array = reinterpret_cast<T*>(start + placed.bytes);
    placed.bytes += round_up(rows * columns * size, kAllocationAlignment);
  };
  const size_t operand = problem.mixed_precision ? 2 : 4;
  for (int l = 0; l < shape.depth; ++l) {
    CublasLayer& layer = net.layers[l];
    const int stride = shape.layers[l].stride();
    layer.depth = padded(shape.layers[l].inputs + 1);
    take(layer.inputs, net.rows, layer.depth, operand);
    take(layer.weights, layer.depth, stride, operand);
    take(layer.sums, l < shape.last() ? net.rows : 0, stride, operand);
    take(layer.deltas, net.rows, stride, operand);
    take(layer.gradient, layer.depth, stride);
  }
  take(net.cursor, 1, 1);
  take(net.logits, shape.layers[shape.last()].stride(), net.rows);
  take(net.labels, net.rows, 1 + problem.train.target_count);
  take(net.losses, net.rows, 1);
  take(net.partial, batch_size > net.rows ? 1 : 0, shape.size());
  std::byte* workspace = nullptr;
  take(workspace, kWorkspaceBytes, 1);
  if (workspace != nullptr) placed.workspace = {workspace, kWorkspaceBytes};
  return placed;
}

LaunchConfig grid_for(int64_t cells, size_t max_blocks, cudaStream_t stream) {
  const auto blocks =
      static_cast<size_t>(divide_up<int64_t>(cells, kVectorSize * kElementwiseThreads));
  return {std::min(blocks, max_blocks), kElementwiseThreads, 0, stream};
}

int chunks_in(IndexRange positions, int batch_size, int rows) {
  const int count = positions.end - positions.begin;
  if (count == 0) return 0;
  return count / batch_size * divide_up(batch_size, rows) + divide_up(count % batch_size, rows);
}

}  // namespace

// Queues the work of one chunk.
class CublasNetwork::Recorder {
 public:
  Recorder(const CublasNetwork& network, Gemm& gemm, bool half, cudaStream_t stream)
      : kernels_(network.kernels_),
        net_(network.net_),
        max_blocks_(network.max_blocks_),
        gemm_(gemm),
        half_(half),
        stream_(stream) {}

  void train() const {
    forward();
    const int outputs = shape().layers[shape().last()].outputs;
    const auto warps = static_cast<size_t>(divide_up(net_.rows, kWarpSize));
    const int floats = std::min(outputs * kWarpSize, kLossFloats);
    launch_kernel(kernels_.loss_gradient, {warps, kWarpSize, 4 * floats, stream_}, net_);
    backward();
    run(kernels_.update, shape().size());
    advance();
  }

  void validate() const {
    forward();
    run(kernels_.store_outputs, cells(stride(shape().last())) * kVectorSize);
    advance();
  }

  void forward() const {
    run(kernels_.gather, cells(depth(0)));
    for (int l = 0; l < shape().depth; ++l) {
      const DeviceMatrix logits{net_.logits, net_.rows, false, true};
      const DeviceMatrix sums{net_.layers[l].sums, stride(l), half_};
      gemm_.multiply(l == shape().last() ? logits : sums, inputs(l), weights(l),
                     {net_.rows, stride(l), depth(l)});
      if (l < shape().last()) run(kernels_.activate, cells(depth(l + 1)), l);
    }
  }

  void backward() const {
    for (int l = shape().last(); l >= 0; --l) {
      gemm_.multiply({net_.layers[l].gradient, stride(l), false}, inputs(l).transpose(), deltas(l),
                     {depth(l), stride(l), net_.rows});
      if (l == 0) return;
      gemm_.multiply(deltas(l - 1), deltas(l), weights(l).transpose(),
                     {net_.rows, stride(l - 1), stride(l)});
      run(kernels_.scale_deltas, cells(stride(l - 1)), l - 1);
    }
  }

 private:
  const Shape& shape() const { return net_.shape; }
  int depth(int l) const { return net_.layers[l].depth; }
  int stride(int l) const { return shape().layers[l].stride(); }
  int64_t cells(int width) const { return int64_t{net_.rows} * width; }

  DeviceMatrix inputs(int l) const { return {net_.layers[l].inputs, depth(l), half_}; }
  DeviceMatrix weights(int l) const { return {net_.layers[l].weights, stride(l), half_}; }
  DeviceMatrix deltas(int l) const { return {net_.layers[l].deltas, stride(l), half_}; }

  void run(Kernel<CublasLaunch> kernel, int64_t cells, int layer = 0) const {
    CublasLaunch launch = net_;
    launch.layer = layer;
    launch_kernel(kernel, grid_for(cells, max_blocks_, stream_), launch);
  }

  void advance() const { launch_kernel(kernels_.advance, {1, kWarpSize, 0, stream_}, net_); }

  const ElementwiseKernels& kernels_;
  const CublasLaunch& net_;
  size_t max_blocks_;
  Gemm& gemm_;
  bool half_;
  cudaStream_t stream_;
};

size_t CublasNetwork::scratch_floats(const MlpProblem& problem, const Shape& shape,
                                     int batch_size) {
  return place(problem, shape, batch_size, nullptr).bytes / sizeof(float);
}

CublasNetwork::CublasNetwork(const Setting& setting, const MlpJob& job, Gemm& gemm,
                             cudaStream_t stream)
    : job_(job),
      kernels_(elementwise_kernels(setting.problem.mixed_precision)),
      max_blocks_(size_t{kBlocksPerMultiprocessor} * setting.multiprocessors) {
  const Placement placed =
      place(setting.problem, job.shape, job.recipe.batch_size, working_memory(job));
  net_ = placed.net;
  net_.delta_scale = setting.delta_scale;
  gemm.work_in(stream, placed.workspace);
  const Recorder recorder(*this, gemm, setting.problem.mixed_precision, stream);
  training_ = capture_graph(stream, [&] { recorder.train(); });
  validation_ = capture_graph(stream, [&] { recorder.validate(); });
}

bool CublasNetwork::serves(const MlpJob& job) const {
  return job.scratch == job_.scratch && job.recipe.batch_size == job_.recipe.batch_size &&
         std::memcmp(&job.shape, &job_.shape, sizeof(Shape)) == 0;
}

int CublasNetwork::start(const MlpLaunch& launch, const MlpJob& job, bool validates,
                         cudaStream_t stream) const {
  const Window& window = launch.window;
  launch_kernel(kernels_.start, {1, kElementwiseThreads, 0, stream},
                CublasWindowLaunch{net_, launch.problem, window, job, validates});
  if (validates) return chunks_in(window.validation, window.validation.end, net_.rows);
  if (window.starts_epoch) {
    launch_kernel(kernels_.cast_weights, grid_for(job.shape.size(), max_blocks_, stream), net_);
  }
  const int batch_size = job.recipe.batch_size;
  return chunks_in(window.batches(batch_size, launch.problem.train.count), batch_size, net_.rows);
}

void CublasNetwork::run_chunk(bool validates, cudaStream_t stream) const {
  check(cudaGraphLaunch((validates ? validation_ : training_).get(), stream), "launching a graph");
}

void CublasNetwork::finish_epoch(const MlpLaunch& launch, const MlpJob& job,
                                 cudaStream_t stream) const {
  launch_kernel(kernels_.finish, {1, kMaxWarps * kWarpSize, sort_bytes(kMaxWarps), stream},
                CublasWindowLaunch{net_, launch.problem, launch.window, job});
}

}  // namespace lockstep::kernels
