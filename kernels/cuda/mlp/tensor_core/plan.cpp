#include "kernels/cuda/mlp/tensor_core/plan.hpp"

#include <algorithm>
#include <bit>
#include <span>

namespace lockstep::kernels::cuda {
namespace {

int quads_of(const MlpShape& shape) {
  int quads = 0;
  for (const MlpLayer& layer : std::span(shape.layers, shape.depth)) {
    quads += TileQuad::count_in(layer);
  }
  return quads;
}

bool fits_chain(const MlpShape& shape) {
  if (shape.depth < 2 || shape.depth > kChainLayers + 1) return false;
  for (int l = 0; l < shape.last(); ++l) {
    const int widest = l < kWideChainLayers ? kWideStrips : kNarrowStrips;
    if (strips_of(shape.layers[l].outputs) > widest) return false;
  }
  return shape.layers[shape.last()].outputs <= kTileSide;
}

// Hands out offsets in a block's shared memory. They mean nothing once it overflows.
class BumpAllocator {
 public:
  explicit BumpAllocator(int capacity) : capacity_(capacity) {}

  int take(int64_t count, size_t size) {
    const int64_t start = end_;
    end_ += count * static_cast<int64_t>(size);
    return static_cast<int>(std::min<int64_t>(start, capacity_));
  }

  void extend_to(int64_t end) { end_ = std::max(end_, end); }
  void align() { end_ = round_up<int64_t>(end_, kAlignment); }
  bool overflows() const { return end_ > capacity_; }
  int count_that_fits(int size) const { return static_cast<int>((capacity_ - end_) / size); }
  int64_t end() const { return end_; }

 private:
  static constexpr int kAlignment = 128;  // This spans all banks.

  int64_t capacity_, end_ = 0;
};

struct Planner {
  const MlpShape& shape;
  int batch_size;
  const RecordLayout& record;
  const SharedMemory& memory;

  // Small blocks come first, since those that share a multiprocessor hide each other's latency.
  std::optional<TensorCorePlan> choose() const {
    int row_tiles = 1;
    while (row_tiles < kMaxRowTiles && row_tiles * kTileSide < batch_size) row_tiles *= 2;
    using enum TensorCoreKind;
    const TensorCoreKind general = row_tiles == kMaxRowTiles ? kWholeChunks : kShortChunks;
    for (const auto& [kind, warps] : {std::pair{kChained, kWarpgroupWarps},
                                      {general, kWarpgroupWarps},
                                      {general, 2 * kWarpgroupWarps}}) {
      if (kind == kChained && (general != kWholeChunks || !fits_chain(shape))) continue;
      const std::optional<TensorCorePlan> plan = lay_out(kind, warps, row_tiles, 2);
      if (plan && plan->spill_tiles == plan->tiles_beyond_registers()) return plan;
    }
    const std::optional<TensorCorePlan> plan = lay_out(general, kMaxWarps, row_tiles, 2);
    return plan ? plan : lay_out(general, kMaxWarps, row_tiles, 1);
  }

  // Chained passes also read some tiles that are all padding.
  void size_layers(TensorCorePlan& plan) const {
    const int unit = plan.kind == TensorCoreKind::kChained ? kNarrowStrips : 1;
    for (int l = 0, strips = strips_of(shape.layers[0].inputs); l < shape.depth; ++l) {
      plan.layers[l].input_strips = strips;
      strips = round_up(strips_of(shape.layers[l].outputs), l < shape.last() ? unit : 1);
      plan.layers[l].output_strips = strips;
    }
  }

  void place_rows(TensorCorePlan& plan, int buffers, BumpAllocator& shared) const {
    const int piece = piece_bytes_of(plan.row_tiles);
    const std::span layers(plan.layers, shape.depth);
    for (TensorCoreLayer& layer : layers) {
      layer.deltas = shared.take(2 * int64_t{layer.output_strips}, piece);
      plan.strips += layer.output_strips;
    }
    for (size_t l = 1; l < layers.size(); ++l) {
      layers[l].inputs = layers[l - 1].values =
          shared.take(2 * int64_t{layers[l].input_strips}, piece);
    }
    layers[0].inputs = shared.take(record.labels / kPieceRowBytes, piece);
    plan.labels = shared.take((record.bytes - record.labels) / kPieceRowBytes, piece);
    if (buffers == 1) return;
    plan.buffer_bytes = shared.take(record.bytes / kPieceRowBytes, piece) - layers[0].inputs;
  }

  std::optional<TensorCorePlan> lay_out(TensorCoreKind kind, int warps, int row_tiles,
                                        int buffers) const {
    TensorCorePlan plan{.kind = kind,
                        .warps = warps,
                        .row_tiles = row_tiles,
                        .part_bits = std::countr_zero<unsigned>(warps / row_tiles),
                        .quads = quads_of(shape)};
    const std::span layers(plan.layers, shape.depth);
    size_layers(plan);

    BumpAllocator shared(memory.available_to_each(plan.blocks_per_sm()));
    place_rows(plan, buffers, shared);
    // A quad in a corner reads up to three strips past its layer's.
    const int64_t read_up_to = shared.end() + int64_t{6} * piece_bytes_of(plan.row_tiles);
    shared.align();
    for (TensorCoreLayer& layer : layers) {
      layer.weights = shared.take(int64_t{layer.input_strips} * layer.output_strips, kTileBytes);
    }
    for (TensorCoreLayer& layer : layers) {
      layer.biases = shared.take(int64_t{layer.output_strips} * kTileSide, kPieceRowBytes);
    }
    plan.bias_states = shared.take(int64_t{plan.strips} * kTileSide, sizeof(BiasState));
    plan.ones = shared.take(kMaxRowTiles, kRowTileBytes);
    plan.gemms = shared.take(2 * shape.depth << plan.part_bits, sizeof(LayerGemm));
    const int tiles = plan.tiles();
    plan.tasks = shared.take(tiles, sizeof(GradientTask));
    if (buffers == 2) plan.task_bytes = shared.take(tiles, sizeof(GradientTask)) - plan.tasks;
    shared.take(3 * int64_t{plan.warps}, sizeof(GradientTask));  // Warps read tasks ahead.
    const int outputs = shape.layers[shape.last()].outputs;
    plan.logits = shared.take(outputs > kTileSide ? outputs : 0, kLogitStride * sizeof(float));
    shared.extend_to(read_up_to);
    // compute-sanitizer assumes that a GEMM reads two pieces of ones, not the same one twice.
    shared.extend_to(plan.ones + int64_t{2} * kMaxRowTiles * kRowTileBytes);
    shared.align();
    if (shared.overflows()) return std::nullopt;

    const bool several_chunks = batch_size > plan.row_tiles * kTileSide;
    plan.partial_tiles = several_chunks ? std::min(tiles, shared.count_that_fits(kCellsBytes)) : 0;
    plan.partials = shared.take(plan.partial_tiles, kCellsBytes);
    plan.spill_tiles =
        std::min(plan.tiles_beyond_registers(),
                 shared.count_that_fits(kWarpgroupWarps * kStateBytes) * kWarpgroupWarps);
    plan.spill = shared.take(plan.spill_tiles, kStateBytes);
    plan.bytes = std::max(static_cast<int>(shared.end()), sort_bytes(plan.warps));
    return plan;
  }
};

}  // namespace

std::optional<TensorCorePlan> plan_tensor_cores(const MlpShape& shape, const TrainConfig& config,
                                                const RecordLayout& record,
                                                const SharedMemory& memory) {
  std::optional<TensorCorePlan> plan = Planner{shape, config.batch_size, record, memory}.choose();
  if (!plan) return plan;
  plan->is_plain = plan->kind == TensorCoreKind::kChained && config.dropout == 0 &&
                   config.optimizer.rule == UpdateRule::kAdam && config.batch_size <= kMaxChunkRows;
  return plan;
}

int data_parallel_chunks(int batch_size, const TensorCorePlan& plan) {
  const int chunks = divide_up(batch_size, kMaxChunkRows);
  return plan.row_tiles < kMaxRowTiles || chunks < kMinDataParallelChunks
             ? 0
             : std::min(chunks, kRoundChunks);
}

TensorCorePlan without_state(TensorCorePlan plan) {
  plan.kind = TensorCoreKind::kWholeChunks;
  plan.partial_tiles = plan.spill_tiles = 0;
  plan.bytes = std::max(plan.partials, sort_bytes(plan.warps));
  return plan;
}

size_t tensor_core_scratch_floats(int batch_size, const TensorCorePlan& plan) {
  return (static_cast<size_t>(plan.tiles()) * kScratchBytesPerTile +
          static_cast<size_t>(data_parallel_chunks(batch_size, plan)) * plan.chunk_sums_bytes()) /
         sizeof(float);
}

}  // namespace lockstep::kernels::cuda
