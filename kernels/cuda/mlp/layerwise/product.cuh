// A block multiplies matrices a tile at a time, and leaves the tile's sums in its shared memory.
// Every sum takes its terms in the same order, whatever the size of its tile.
#pragma once

#include "kernels/cuda/mlp/layerwise/matrix.cuh"
#include "kernels/cuda/mlp/tensor_core/warpgroup_gemm.cuh"

namespace lockstep::kernels::cuda::layerwise {

enum class Form { kAB, kABt, kAtB };  // A `t` transposes the matrix before it.

// Its sizes are multiples of 16.
template <class T>
struct Product {
  Matrix<T> a, b;
  Form form;
  int rows, columns, depth;
};

template <class T>
constexpr int kMaxTile = kIsHalf<T> ? kLargeTile : kSmallTile;

// A tile's sums lie a column of strips at a time. Swapping halves of rows avoids bank conflicts.
template <class T>
__device__ __forceinline__ float* sum_at(int row, int column) {
  return shared_at<float>(0) + (column / kStripColumns * kMaxTile<T> + row) * kStripColumns +
         (column % kStripColumns ^ (row & 2) * 4);
}

template <class T>
__device__ __forceinline__ Cells sums_of(const Tile& tile, Strip strip) {
  const float* first = sum_at<T>(strip.row(0) - tile.top, strip.column() - tile.left);
  Cells cells;
  unrolled<4>([&](int j) { cells.row[j] = four_at(first, 8 * j * kStripColumns); });
  return cells;
}

// It copies an operand's part of each stage to a panel in shared memory, a step of terms at a time.
// Only rows and columns that exist are copied. The panel's others reach no sum that is used.
class StageLoader {
 public:
  static constexpr int kBytes = kStageBytes / 2;

  // The tile takes `extent` rows or columns from `first` on, and the terms run down or along.
  __device__ __forceinline__ StageLoader(const Matrix<Half>& matrix, bool down, int first,
                                         int extent, int side, int depth) {
    const int step = terms_of(side);
    const int rows = down ? step : side;
    const int bits = __popc(rows - 1);
    const int row = BlockTeam::rank() & (rows - 1);
    const int column = 8 * (BlockTeam::rank() >> bits);
    piece_bytes = rows * kPieceRowBytes;
    from_ = down ? matrix.at(row, first + column) : matrix.at(first + row, column);
    column_step_ = 8 * kThreads >> bits;
    from_step_ = column_step_ * matrix.rows;
    advance_ = step * (down ? 8 : matrix.rows);
    rows_left_ = (down ? depth : extent) - row;
    columns_left_ = (down ? extent : depth) - column;
    down_ = down ? step : 0;
    along_ = step - down_;
  }

  __device__ static int terms_of(int side) {
    return kBytes / static_cast<int>(sizeof(Half)) / (side == kLargeTile ? kLargeTile : kSmallTile);
  }

  __device__ __forceinline__ void load(uint32_t panel) {
    const int columns = rows_left_ > 0 ? columns_left_ : 0;
    const Half* from = from_;
    unrolled<kBytes / kPieceRowBytes / kThreads>([&](int i) {
      if (i * column_step_ < columns) {
        ptx::copy_async_past_l1(panel + (BlockTeam::rank() + i * kThreads) * kPieceRowBytes, from);
      }
      from += from_step_;
    });
    from_ += advance_;
    rows_left_ -= down_;
    columns_left_ -= along_;
  }

  int piece_bytes;

 private:
  const Half* from_;
  int column_step_, from_step_, advance_;
  int rows_left_, columns_left_, down_, along_;
};

// The two warpgroups split a tile's rows or, if it has too few, its columns. Each has 64 rows of
// kStrips strips.
template <Read kLeft, Read kRight, int kStrips>
__device__ __forceinline__ void multiply_in_stages(const Product<Half>& product, const Tile& tile) {
  const int side = greater(tile.rows, tile.columns) > kSmallTile ? kLargeTile : kSmallTile;
  const int step = StageLoader::terms_of(side);
  StageLoader a(product.a, kSumsRows<kLeft>, tile.top, tile.rows, side, product.depth);
  StageLoader b(product.b, kSumsRows<kRight>, tile.left, tile.columns, side, product.depth);
  // A tile on the diagonal of a Gram matrix has one operand twice.
  const bool is_square = kSumsRows<kLeft> == kSumsRows<kRight> &&
                         ptx::uniform(product.a.data == product.b.data && tile.top == tile.left &&
                                      tile.rows == tile.columns);
  const auto load = [&](int stage) {
    const uint32_t address = ptx::shared_address() + stage * kStageBytes;
    a.load(address);
    if (!is_square) b.load(address + StageLoader::kBytes);
    ptx::commit_copies();
  };
  unrolled<kStages>(load);

  const int warpgroup = ptx::uniform(warp_index() / kWarpgroupWarps);
  const int top = tile.rows > kSmallTile ? warpgroup * kSmallTile : 0;
  const int left = tile.rows > kSmallTile ? 0 : warpgroup * kStrips * kTileSide;
  const int own_top = top + warp_index() % kWarpgroupWarps * kTileSide;
  const SharedTile of_a =
      operand_at<kLeft>(SharedTile{ptx::shared_address(), a.piece_bytes}, 0, top / kTileSide);
  const SharedTile of_b = operand_at<kRight>(
      SharedTile{ptx::shared_address() + (is_square ? 0 : StageLoader::kBytes), b.piece_bytes}, 0,
      left / kTileSide);
  Accumulator sums[kStrips];
  clear(sums);
  ptx::wait_for_copies_but<kStages - 1>();
  sync_tiles();
#pragma unroll 1
  for (int terms = product.depth, stage = 0;; stage = stage + 1 == kStages ? 0 : stage + 1) {
    start_warpgroup_gemm<kLeft, kRight>(
        sums, {of_a.address + stage * kStageBytes, of_a.piece_bytes},
        {of_b.address + stage * kStageBytes, of_b.piece_bytes}, lesser(terms, step) / kTileSide,
        own_top < tile.rows && left < tile.columns);
    ptx::wait_for_copies_but<kStages - 2>();
    finish_warpgroup_gemm(sums);
    sync_tiles();
    if ((terms -= step) <= 0) break;
    load(stage);
  }

  if (own_top >= tile.rows) return;
  unrolled<4 * kStrips>([&](int pair) {
    const int cell = pair % 4 * 2;
    if (left + pair / 4 * kTileSide >= tile.columns) return;
    const float* values = sums[pair / 4].cell + cell;
    *reinterpret_cast<float2*>(
        sum_at<Half>(own_top + Accumulator::row(cell), Accumulator::column(cell)) +
        (left / kTileSide + pair / 4) * kLargeTile * kStripColumns) = {values[0], values[1]};
  });
}

template <Read kLeft, Read kRight>
__device__ __forceinline__ void multiply_as(const Product<Half>& product, const Tile& tile) {
  const int columns = tile.rows > kSmallTile ? tile.columns : tile.columns / 2;
  if (columns <= 32) return multiply_in_stages<kLeft, kRight, 2>(product, tile);
  if (columns <= 64) return multiply_in_stages<kLeft, kRight, 4>(product, tile);
  multiply_in_stages<kLeft, kRight, 8>(product, tile);
}

// Both overloads are barriers before they touch shared memory, and after. Where the tile ends
// within a strip, the strip's further rows have undefined sums.
__device__ __forceinline__ void multiply(Product<Half> product, Tile tile) {
  __syncthreads();
  product.form = ptx::uniform(product.form);
  product.depth = ptx::uniform(product.depth);
  product.a.rows = ptx::uniform(product.a.rows);
  product.b.rows = ptx::uniform(product.b.rows);
  tile.rows = ptx::uniform(tile.rows);
  tile.columns = ptx::uniform(tile.columns);
  if (product.form == Form::kAB) {
    multiply_as<Read::kLeft, Read::kRight>(product, tile);
  } else if (product.form == Form::kABt) {
    multiply_as<Read::kLeft, Read::kRightTransposed>(product, tile);
  } else {
    multiply_as<Read::kLeftTransposed, Read::kRight>(product, tile);
  }
  __syncthreads();
}

// It takes a float32 operand through registers into shared memory, as [term][row or column].
class FloatLoader {
 public:
  static constexpr int kTerms = 16;
  static constexpr int kStride = kSmallTile + 4;
  static constexpr int kFloats = kTerms * kStride;

  __device__ FloatLoader(const Matrix<float>& matrix, bool down, int first, int extent)
      : down_(down), advance_(kTerms * (down ? 8 : matrix.rows)) {
    const int rows = down ? kTerms : kSmallTile;
    const int row = BlockTeam::rank() / 2 % rows;
    const int column = BlockTeam::rank() / 2 / rows * 8 + BlockTeam::rank() % 2 * 4;
    term_ = down ? row : column;
    own_ = down ? column : row;
    if (own_ < extent)
      from_ = down ? matrix.at(row, first + column) : matrix.at(first + row, column);
  }

  __device__ __forceinline__ void fetch() {
    if (from_ == nullptr) return;
    fetched_ = four_at(from_, 0);
    from_ += advance_;
  }

  // place(index) gives the position of a row or column.
  template <class Place>
  __device__ __forceinline__ void store(float* to, Place place) const {
    unrolled<4>([&](int i) {
      to[(down_ ? term_ : term_ + i) * kStride + place(down_ ? own_ + i : own_)] = fetched_.at[i];
    });
  }

 private:
  const float* from_ = nullptr;
  bool down_;
  int advance_, term_, own_;
  Four fetched_{};
};

// Each warp computes a strip.
__device__ __forceinline__ void multiply(const Product<float>& product, const Tile& tile) {
  FloatLoader a(product.a, product.form == Form::kAtB, tile.top, tile.rows);
  FloatLoader b(product.b, product.form != Form::kABt, tile.left, tile.columns);
  const auto beside_lanes_others = [](int row) { return (row & 32) + row % 8 * 4 + row / 8 % 4; };
  const Strip strip{warp_index() % 2 * kStripRows, warp_index() / 2 * kStripColumns};
  Cells sums{};
  a.fetch();
  b.fetch();
  __syncthreads();
#pragma unroll 1
  for (int k = 0; k < product.depth; k += FloatLoader::kTerms) {
    float* of_a = sum_at<float>(0, kSmallTile) + k / FloatLoader::kTerms % 2 * 2 * a.kFloats;
    float* of_b = of_a + FloatLoader::kFloats;
    a.store(of_a, beside_lanes_others);
    b.store(of_b, [](int column) { return column; });
    __syncthreads();
    if (k + FloatLoader::kTerms < product.depth) {
      a.fetch();
      b.fetch();
    }
    if (strip.top >= tile.rows || strip.left >= tile.columns) continue;
    unrolled<FloatLoader::kTerms>([&](int term) {
      const Four rows = four_at(of_a, term * a.kStride + beside_lanes_others(strip.row(0)));
      const Four columns = four_at(of_b, term * b.kStride + strip.column());
      for_each_cell([&](int j, int i) { sums.row[j].at[i] += rows.at[j] * columns.at[i]; });
    });
  }
  unrolled<4>(
      [&](int j) { four_at(sum_at<float>(strip.row(j), strip.column()), 0) = sums.row[j]; });
  __syncthreads();
}

}  // namespace lockstep::kernels::cuda::layerwise
