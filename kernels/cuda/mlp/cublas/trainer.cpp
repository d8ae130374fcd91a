#include "kernels/cuda/mlp/cublas/trainer.hpp"

#include <algorithm>
#include <cstring>

namespace lockstep::kernels::cuda {
namespace {

constexpr int kMaxRows = 8192;
constexpr int64_t kMaxCells = int64_t{1} << 26;  // A chunk has at most this many values in a layer.
constexpr size_t kWorkspaceBytes = size_t{8} << 20;
constexpr int kBlocksPerMultiprocessor = 8;

// A batch takes as few chunks as it can, all of one size.
int rows_of(const MlpShape& shape, int batch) {
  int widest = shape.layers[0].inputs;
  for (int l = 0; l < shape.depth; ++l) widest = std::max(widest, shape.layers[l].outputs);
  const auto limit = static_cast<int>(std::clamp<int64_t>(kMaxCells / widest, 1, kMaxRows));
  return padded(divide_up(batch, divide_up(batch, limit)));
}

struct ScratchLayout {
  CublasLaunch net;
  std::span<std::byte> workspace;
  size_t bytes;
};

// With a null `scratch`, this only counts the bytes.
ScratchLayout lay_out(const MlpProblem& problem, const MlpShape& shape, int batch_size,
                      float* scratch) {
  ScratchLayout layout{
      {.shape = shape, .rows = rows_of(shape, std::min(batch_size, problem.train.count))}};
  CublasLaunch& net = layout.net;
  auto* start = reinterpret_cast<std::byte*>(scratch);
  const auto take = [&]<class T>(T*& array, size_t rows, size_t columns, size_t size = sizeof(T)) {
    if (scratch != nullptr) array = reinterpret_cast<T*>(start + layout.bytes);
    layout.bytes += round_up(rows * columns * size, kAllocationAlignment);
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
  if (workspace != nullptr) layout.workspace = {workspace, kWorkspaceBytes};
  return layout;
}

int chunks_in(IndexRange positions, int batch_size, int rows) {
  const int count = positions.end - positions.begin;
  if (count == 0) return 0;
  return count / batch_size * divide_up(batch_size, rows) + divide_up(count % batch_size, rows);
}

}  // namespace

// The kernels and GEMMs of one chunk are captured once as a CUDA graph, which every chunk replays.
class CublasTrainer::Network {
 public:
  Network(CublasTrainer& trainer, const MlpJob& job, const MlpLaunch& launch)
      : job_(job),
        is_fp16_(launch.problem.mixed_precision),
        kernels_(elementwise_kernels(is_fp16_)),
        max_blocks_(trainer.max_blocks_),
        capture_stream_(trainer.capture_stream_.get()) {
    const ScratchLayout layout =
        lay_out(launch.problem, job.shape, job.config.batch_size, working_memory(job));
    net_ = layout.net;
    net_.delta_scale = launch.delta_scale;
    Gemm& gemm = trainer.gemm_ ? *trainer.gemm_ : trainer.gemm_.emplace();
    gemm.bind(capture_stream_, layout.workspace);
    training_ = capture_graph(capture_stream_, [&] { queue_training(gemm); });
    validation_ = capture_graph(capture_stream_, [&] { queue_validation(gemm); });
  }

  bool graphs_hold_for(const MlpJob& job) const {
    return job.config.batch_size == job_.config.batch_size &&
           std::memcmp(&job.shape, &job_.shape, sizeof(MlpShape)) == 0;
  }

  // Queues the start of the window's training or validation, and returns how many chunks follow.
  int start(const MlpLaunch& launch, const MlpJob& job, bool validates, cudaStream_t stream) const {
    const Window& window = launch.window;
    launch_kernel(kernels_.start, {1, kElementwiseThreads, 0, stream},
                  {net_, launch.problem, window, job, validates});
    if (validates) return chunks_in(window.validation, window.validation.end, net_.rows);
    if (window.starts_epoch) {
      launch_kernel(kernels_.cast_weights, grid(shape().size(), stream), net_);
    }
    const int batch_size = job.config.batch_size;
    return chunks_in(window.batches(batch_size, launch.problem.train.count), batch_size, net_.rows);
  }

  void run_chunk(bool validates, cudaStream_t stream) const {
    check(cudaGraphLaunch((validates ? validation_ : training_).get(), stream),
          "launching a graph");
  }

  void finish_epoch(const MlpLaunch& launch, const MlpJob& job, cudaStream_t stream) const {
    launch_kernel(kernels_.finish, {1, kMaxWarps * kWarpSize, sort_bytes(kMaxWarps), stream},
                  {net_, launch.problem, launch.window, job});
  }

 private:
  void queue_training(Gemm& gemm) const {
    forward(gemm);
    const auto warps = static_cast<size_t>(divide_up(net_.rows, kWarpSize));
    const int floats = std::min(shape().layers[shape().last()].outputs * kWarpSize, kLossFloats);
    launch_kernel(kernels_.loss_gradient, {warps, kWarpSize, 4 * floats, capture_stream_}, net_);
    backward(gemm);
    run(kernels_.update, shape().size());
    launch_kernel(kernels_.advance, {1, kWarpSize, 0, capture_stream_}, net_);
  }

  void queue_validation(Gemm& gemm) const {
    forward(gemm);
    run(kernels_.store_outputs, cells(stride(shape().last())) * kVectorSize);
    launch_kernel(kernels_.advance, {1, kWarpSize, 0, capture_stream_}, net_);
  }

  void forward(Gemm& gemm) const {
    run(kernels_.gather, cells(depth(0)));
    for (int l = 0; l < shape().depth; ++l) {
      const DeviceMatrix logits{net_.logits, net_.rows, false, true};
      const DeviceMatrix sums{net_.layers[l].sums, stride(l), is_fp16_};
      gemm.multiply(l == shape().last() ? logits : sums, inputs(l), weights(l), net_.rows,
                    stride(l), depth(l));
      if (l < shape().last()) run(kernels_.activate, cells(depth(l + 1)), l);
    }
  }

  void backward(Gemm& gemm) const {
    for (int l = shape().last(); l >= 0; --l) {
      const DeviceMatrix gradient{net_.layers[l].gradient, stride(l), false};
      gemm.multiply(gradient, inputs(l).transpose(), deltas(l), depth(l), stride(l), net_.rows);
      if (l == 0) return;
      gemm.multiply(deltas(l - 1), deltas(l), weights(l).transpose(), net_.rows, stride(l - 1),
                    stride(l));
      run(kernels_.scale_deltas, cells(stride(l - 1)), l - 1);
    }
  }

  const MlpShape& shape() const { return net_.shape; }
  int depth(int l) const { return net_.layers[l].depth; }
  int stride(int l) const { return shape().layers[l].stride(); }
  int64_t cells(int width) const { return int64_t{net_.rows} * width; }

  DeviceMatrix inputs(int l) const { return {net_.layers[l].inputs, depth(l), is_fp16_}; }
  DeviceMatrix weights(int l) const { return {net_.layers[l].weights, stride(l), is_fp16_}; }
  DeviceMatrix deltas(int l) const { return {net_.layers[l].deltas, stride(l), is_fp16_}; }

  LaunchConfig grid(int64_t count, cudaStream_t stream) const {
    const auto blocks = divide_up<size_t>(count, size_t{kVectorSize} * kElementwiseThreads);
    return {std::min(blocks, max_blocks_), kElementwiseThreads, 0, stream};
  }

  void run(Kernel<CublasLaunch> kernel, int64_t count, int layer = 0) const {
    CublasLaunch launch = net_;
    launch.layer = layer;
    launch_kernel(kernel, grid(count, capture_stream_), launch);
  }

  MlpJob job_;
  bool is_fp16_;
  ElementwiseKernels kernels_;
  size_t max_blocks_;
  cudaStream_t capture_stream_;
  CublasLaunch net_{};
  CudaGraph training_, validation_;
};

size_t CublasTrainer::scratch_floats(const MlpProblem& problem, const MlpShape& shape,
                                     int batch_size) {
  return lay_out(problem, shape, batch_size, nullptr).bytes / sizeof(float);
}

CublasTrainer::CublasTrainer(int multiprocessors)
    : max_blocks_(size_t{kBlocksPerMultiprocessor} * multiprocessors) {}

CublasTrainer::~CublasTrainer() = default;

void CublasTrainer::run_window(std::span<const MlpJob> jobs, const MlpLaunch& launch) {
  while (streams_.size() < std::min(jobs.size(), kMaxConcurrent)) streams_.push_back(make_stream());
  for (size_t first = 0; first < jobs.size(); first += kMaxConcurrent) {
    run_concurrently(jobs.subspan(first, std::min(kMaxConcurrent, jobs.size() - first)), launch);
  }
  for (const CudaStream& stream : streams_) check(cudaStreamSynchronize(stream.get()), "training");
}

void CublasTrainer::keep_only(std::span<const MlpJob> jobs) {
  decltype(networks_) kept;
  for (const MlpJob& job : jobs) {
    auto node = networks_.extract(job.scratch);
    if (node && node.mapped()->graphs_hold_for(job)) kept.insert(std::move(node));
  }
  networks_ = std::move(kept);
}

// The networks' chunks are queued in turn, as the host would otherwise wait on one full queue.
void CublasTrainer::run_concurrently(std::span<const MlpJob> jobs, const MlpLaunch& launch) {
  std::vector<const Network*> networks;
  for (const MlpJob& job : jobs) {
    if (!networks_.contains(job.scratch)) {
      networks_.emplace(job.scratch, std::make_unique<Network>(*this, job, launch));
    }
    networks.push_back(networks_.at(job.scratch).get());
  }
  for (const bool validates : {false, true}) {
    std::vector<int> chunks(jobs.size());
    for (size_t j = 0; j < jobs.size(); ++j) {
      chunks[j] = networks[j]->start(launch, jobs[j], validates, streams_[j].get());
    }
    for (int done = 0, longest = std::ranges::max(chunks); done < longest; ++done) {
      for (size_t j = 0; j < jobs.size(); ++j) {
        if (done < chunks[j]) networks[j]->run_chunk(validates, streams_[j].get());
      }
    }
  }
  for (size_t j = 0; j < jobs.size() && launch.window.ends_epoch; ++j) {
    networks[j]->finish_epoch(launch, jobs[j], streams_[j].get());
  }
}

}  // namespace lockstep::kernels::cuda
