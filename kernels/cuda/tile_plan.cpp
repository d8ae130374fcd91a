#include "kernels/cuda/tile_plan.hpp"

#include <algorithm>
#include <bit>

namespace lockstep::kernels {
namespace {

// The small kinds trade registers for more blocks.
constexpr int kMostSmallTiles = 12;

int strips_of(int width) { return divide_up(width, kTileSide); }

int tiles_of(const Shape& shape) {
  int tiles = 0;
  for (int l = 0; l < shape.depth; ++l) {
    tiles += strips_of(shape.layers[l].inputs) * strips_of(shape.layers[l].outputs);
  }
  return tiles;
}

bool fits_chain(const Shape& shape, int chain_strips) {
  if (shape.depth < 2 || shape.depth > kChainLayers + 1) return false;
  for (int l = 0; l < shape.last(); ++l) {
    const int widest = l < kWideChainLayers ? 2 * chain_strips : chain_strips;
    if (strips_of(shape.layers[l].outputs) > widest) return false;
  }
  return shape.layers[shape.last()].outputs <= kTileSide;
}

class Planner {
 public:
  Planner(const Shape& shape, int batch_size, const RecordLayout& record,
          const SharedMemory& memory)
      : shape_(shape), batch_size_(batch_size), record_(record), memory_(memory) {}

  // Small blocks come first: those that share a multiprocessor fill each other's waits.
  std::optional<TilePlan> choose() const {
    int row_tiles = 1;
    while (row_tiles < kMaxRowTiles && row_tiles * kTileSide < batch_size_) row_tiles *= 2;
    for (const TileKind kind : {kSmallChained, kSmallLayered, kChained, kLayered}) {
      const TileClass& limits = kTileClasses[kind];
      if (limits.chain_strips > 0 &&
          (row_tiles < kMaxRowTiles || !fits_chain(shape_, limits.chain_strips))) {
        continue;
      }
      const bool small = kind == kSmallChained || kind == kSmallLayered;
      if (small && tiles_of(shape_) > kMostSmallTiles) continue;
      const std::optional<TilePlan> plan = lay_out(kind, kFewestTileWarps, row_tiles);
      if (plan && plan->spill_tiles == beyond_registers(*plan)) return plan;
    }
    std::optional<TilePlan> plan = lay_out(kLayered, kTileClasses[kLayered].warps, row_tiles);
    for (; !plan && row_tiles > 0; row_tiles /= 2) {
      plan = lay_out(kOffChip, kTileClasses[kOffChip].warps, row_tiles);
    }
    return plan;
  }

 private:
  static int beyond_registers(const TilePlan& plan) {
    return std::max(0, plan.tiles - plan.warps * kTileClasses[plan.kind].register_tiles);
  }

  void place_layers(TilePlan& plan) const {
    const int unit = std::max(1, kTileClasses[plan.kind].chain_strips);
    for (int l = 0; l < shape_.depth; ++l) {
      const int strips =
          round_up(strips_of(shape_.layers[l].outputs), l < shape_.last() ? unit : 1);
      plan.layers[l] = l == 0 ? TileLayer::first(strips) : plan.layers[l - 1].next(strips);
    }
    const TileLayer last = plan.layers[shape_.last()];
    TileLayer& first = plan.layers[0];
    first.input_strips = strips_of(shape_.layers[0].inputs);
    first.inputs = last.values;
    first.weights = last.weights_end;
    first.weights_end = first.weights + first.input_strips * first.output_strips * kTileBytes;
    plan.row_bytes = (first.inputs + 2 * record_.bytes) | 16;
  }

  std::optional<TilePlan> lay_out(TileKind kind, int warps, int row_tiles) const {
    const TileClass& limits = kTileClasses[kind];
    const int capacity = memory_.share_of(limits.blocks_of(warps));
    TilePlan plan{.kind = kind, .warps = warps, .row_tiles = row_tiles, .tiles = tiles_of(shape_)};
    plan.part_bits = std::countr_zero<unsigned>(warps / row_tiles);
    place_layers(plan);
    const TileLayer& last = plan.layers[shape_.last()];
    const int biases = last.biases + last.output_strips * kTileSide;

    int64_t end = int64_t{plan.row_bytes} * row_tiles * kTileSide;
    const auto take = [&](int64_t count, size_t size) {
      const auto start = round_up<int64_t>(end, 128);
      end = start + count * static_cast<int64_t>(size);
      return static_cast<int>(std::min<int64_t>(start, capacity));
    };
    const auto room_for = [&](int size) { return static_cast<int>((capacity - end - 128) / size); };
    if (limits.weights_on_chip) plan.weights = take(plan.layers[0].weights_end, 1);
    plan.biases = take(biases, kBiasBytes);
    plan.bias_states = take(biases, sizeof(BiasState));
    plan.tasks = take(plan.tiles + 2, sizeof(TileTask));  // warps read ahead
    const int outputs = shape_.layers[shape_.last()].outputs;
    plan.logits = take(outputs > kTileSide ? outputs : 0, kLogitStride * sizeof(float));
    if (end + 256 > capacity) return std::nullopt;

    const bool several_chunks = batch_size_ > row_tiles * kTileSide;
    plan.partial_tiles = several_chunks ? std::min(plan.tiles, room_for(kCellsBytes)) : 0;
    plan.partials = take(plan.partial_tiles, kCellsBytes);
    plan.spill_tiles = std::min(beyond_registers(plan), room_for(kStateBytes));
    plan.spill = take(plan.spill_tiles, kStateBytes);
    plan.bytes = std::max(static_cast<int>(end), sort_bytes(warps));
    return plan;
  }

  const Shape& shape_;
  int batch_size_;
  const RecordLayout& record_;
  const SharedMemory& memory_;
};

}  // namespace

std::optional<TilePlan> plan_tiles(const Shape& shape, int batch_size, const RecordLayout& record,
                                   const SharedMemory& memory) {
  return Planner(shape, batch_size, record, memory).choose();
}

size_t tile_scratch_floats(const Shape& shape) {
  return static_cast<size_t>(tiles_of(shape)) * kScratchBytesPerTile / sizeof(float);
}

}  // namespace lockstep::kernels
