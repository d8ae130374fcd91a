#include "kernels/cuda/mlp/tensor_core/plan.hpp"

#include <algorithm>
#include <bit>
#include <span>

namespace lockstep::kernels {
namespace {

int quads_of(const Shape& shape) {
  int quads = 0;
  for (const Layer& layer : std::span(shape.layers, shape.depth)) quads += Quad::count_in(layer);
  return quads;
}

bool fits_chain(const Shape& shape) {
  if (shape.depth < 2 || shape.depth > kChainLayers + 1) return false;
  for (int l = 0; l < shape.last(); ++l) {
    const int widest = l < kWideChainLayers ? kWideStrips : kNarrowStrips;
    if (strips_of(shape.layers[l].outputs) > widest) return false;
  }
  return shape.layers[shape.last()].outputs <= kTileSide;
}

// Hands out a block's shared memory. Past its end, the offsets mean nothing.
class Room {
 public:
  explicit Room(int capacity) : capacity_(capacity) {}

  int take(int64_t count, size_t size) {
    const int64_t start = end_;
    end_ += count * static_cast<int64_t>(size);
    return static_cast<int>(std::min<int64_t>(start, capacity_));
  }

  void reach(int64_t end) { end_ = std::max(end_, end); }
  void align() { end_ = round_up<int64_t>(end_, kAlignment); }
  bool overflows() const { return end_ > capacity_; }
  int left_for(int size) const { return static_cast<int>((capacity_ - end_) / size); }
  int64_t end() const { return end_; }

 private:
  static constexpr int kAlignment = 128;  // a row of all banks

  int64_t capacity_, end_ = 0;
};

struct Choice {
  TileKind kind;
  int warps, row_tiles, buffers;
};

class Planner {
 public:
  Planner(const Shape& shape, int batch_size, const RecordLayout& record,
          const SharedMemory& memory)
      : shape_(shape), batch_size_(batch_size), record_(record), memory_(memory) {}

  // Small blocks come first: those that share a multiprocessor fill each other's waits.
  std::optional<TilePlan> choose() const {
    int row_tiles = 1;
    while (row_tiles < kMaxRowTiles && row_tiles * kTileSide < batch_size_) row_tiles *= 2;
    using enum TileKind;
    const TileKind general = row_tiles == kMaxRowTiles ? kWholeChunks : kShortChunks;
    for (const auto& [kind, warps] :
         {std::pair{kChained, kGroupWarps}, {general, kGroupWarps}, {general, 2 * kGroupWarps}}) {
      if (kind == kChained && (general != kWholeChunks || !fits_chain(shape_))) continue;
      const std::optional<TilePlan> plan = lay_out({kind, warps, row_tiles, 2});
      if (plan && plan->spill_tiles == beyond_registers(*plan)) return plan;
    }
    std::optional<TilePlan> plan = lay_out_alone(general, row_tiles);
    for (; !plan && row_tiles > 0; row_tiles /= 2) plan = lay_out_alone(kOffChip, row_tiles);
    return plan;
  }

 private:
  static int beyond_registers(const TilePlan& plan) {
    return std::max(0, plan.quads * kGroupWarps - plan.warps * register_tiles(plan.kind));
  }

  std::optional<TilePlan> lay_out_alone(TileKind kind, int row_tiles) const {
    const std::optional<TilePlan> plan = lay_out({kind, kMaxWarps, row_tiles, 2});
    return plan ? plan : lay_out({kind, kMaxWarps, row_tiles, 1});
  }

  // Chained passes also read some tiles that are all padding.
  void size_layers(TilePlan& plan) const {
    const int unit = plan.kind == TileKind::kChained ? kNarrowStrips : 1;
    for (int l = 0, strips = strips_of(shape_.layers[0].inputs); l < shape_.depth; ++l) {
      plan.layers[l].input_strips = strips;
      strips = round_up(strips_of(shape_.layers[l].outputs), l < shape_.last() ? unit : 1);
      plan.layers[l].output_strips = strips;
    }
  }

  void place_rows(TilePlan& plan, int buffers, Room& room) const {
    const int piece = piece_bytes_of(plan.row_tiles);
    const std::span layers(plan.layers, shape_.depth);
    for (TileLayer& layer : layers) {
      layer.deltas = room.take(2 * int64_t{layer.output_strips}, piece);
      plan.strips += layer.output_strips;
    }
    for (size_t l = 1; l < layers.size(); ++l) {
      layers[l].inputs = layers[l - 1].values =
          room.take(2 * int64_t{layers[l].input_strips}, piece);
    }
    layers[0].inputs = room.take(record_.labels / kPieceRowBytes, piece);
    plan.labels = room.take((record_.bytes - record_.labels) / kPieceRowBytes, piece);
    if (buffers == 1) return;
    plan.buffer_bytes = room.take(record_.bytes / kPieceRowBytes, piece) - layers[0].inputs;
  }

  std::optional<TilePlan> lay_out(const Choice& choice) const {
    TilePlan plan{.kind = choice.kind,
                  .warps = choice.warps,
                  .row_tiles = choice.row_tiles,
                  .part_bits = std::countr_zero<unsigned>(choice.warps / choice.row_tiles),
                  .quads = quads_of(shape_)};
    const std::span layers(plan.layers, shape_.depth);
    size_layers(plan);

    Room room(memory_.share_of(resident_warps(plan.kind) / plan.warps));
    place_rows(plan, choice.buffers, room);
    // A quad in a corner reads up to three strips past its layer's.
    const int64_t read_up_to = room.end() + int64_t{6} * piece_bytes_of(plan.row_tiles);
    room.align();
    Room off_chip(INT32_MAX);
    for (TileLayer& layer : layers) {
      const int64_t tiles = int64_t{layer.input_strips} * layer.output_strips;
      layer.weights = (plan.kind == TileKind::kOffChip ? off_chip : room).take(tiles, kTileBytes);
    }
    for (TileLayer& layer : layers) {
      layer.biases = room.take(int64_t{layer.output_strips} * kTileSide, kPieceRowBytes);
    }
    plan.bias_states = room.take(int64_t{plan.strips} * kTileSide, sizeof(BiasState));
    plan.ones = room.take(kMaxRowTiles, kRowTileBytes);
    plan.legs = room.take(2 * shape_.depth << plan.part_bits, sizeof(Leg));
    const int tiles = plan.quads * kGroupWarps;
    plan.tasks = room.take(tiles, sizeof(TileTask));
    if (choice.buffers == 2) plan.task_bytes = room.take(tiles, sizeof(TileTask)) - plan.tasks;
    room.take(3 * int64_t{plan.warps}, sizeof(TileTask));  // warps read ahead
    const int outputs = shape_.layers[shape_.last()].outputs;
    plan.logits = room.take(outputs > kTileSide ? outputs : 0, kLogitStride * sizeof(float));
    room.reach(read_up_to);
    // compute-sanitizer takes a product to read two pieces of ones, not the same one twice.
    room.reach(plan.ones + int64_t{2} * kMaxRowTiles * kRowTileBytes);
    room.align();
    if (room.overflows()) return std::nullopt;

    const bool several_chunks = batch_size_ > plan.row_tiles * kTileSide;
    plan.partial_tiles = several_chunks ? std::min(tiles, room.left_for(kCellsBytes)) : 0;
    plan.partials = room.take(plan.partial_tiles, kCellsBytes);
    plan.spill_tiles =
        std::min(beyond_registers(plan), room.left_for(kGroupWarps * kStateBytes) * kGroupWarps);
    plan.spill = room.take(plan.spill_tiles, kStateBytes);
    plan.bytes = std::max(static_cast<int>(room.end()), sort_bytes(plan.warps));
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
  return static_cast<size_t>(quads_of(shape)) * kGroupWarps * kScratchBytesPerTile / sizeof(float);
}

}  // namespace lockstep::kernels
