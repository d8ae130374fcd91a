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

// A tile's sums lie a column of strips at a time. Swapping halves of rows avoids bank conflicts.
template <class T>
__device__ __forceinline__ float* sum_at(const Tile& tile, int row, int column) {
  const unsigned strip = column / static_cast<unsigned>(kStripColumns);
  return shared_at<float>(kWorkArea<T>) + (strip * whole_strips(tile.rows) + row) * kStripColumns +
         ((column & (kStripColumns - 1)) ^ (row & 2) * 4);
}

template <class T, class AnyStrip>
__device__ __forceinline__ Cells sums_of(const Tile& tile, AnyStrip strip) {
  Cells cells;
  unrolled<4>([&](int j) {
    cells.row[j] = four_at(sum_at<T>(tile, strip.row(j) - tile.top, strip.column() - tile.left), 0);
  });
  return cells;
}

constexpr int kStages = 4;
constexpr int kWarpgroups = layerwise_warps(true) / kWarpgroupWarps;

// This says how the float16 operands of a tile pass through the stages in shared memory. Each
// warpgroup has 64 rows of the sums, and those that the rows leave over split the columns.
struct Staging {
  static constexpr int kMaxStrips = 8;
  static constexpr int kMaxTerms = 128;

  int rows, columns;  // A stage has room for so many.
  int terms;          // It has so many of them for each sum.
  int strips;         // A warpgroup's sums have so many across.

  __device__ static Staging of(int height, int width, int area_bytes) {
    const int rows = padded_side(height);
    const int columns = padded_side(width);
    int terms = kMaxTerms;
    while (kStages * (rows + columns) * terms * static_cast<int>(sizeof(Half)) > area_bytes) {
      terms /= 2;
    }
    const int each = width * rows / (kWarpgroups * kSmallTile);
    return {rows, columns, terms, 2 * divide_up(each, 2 * kTileSide)};
  }

  __device__ int bytes_of(int side) const { return side * terms * static_cast<int>(sizeof(Half)); }
};

// It copies an operand's part of each stage to a panel in shared memory. The terms run down the
// operand or along it. Only rows and columns that exist are copied: the panel's others reach no sum
// that is used.
template <bool kDown>
class StageLoader {
 public:
  // The tile takes `extent` rows or columns from `first` on, of the `side` that the panel has.
  __device__ __forceinline__ StageLoader(const Matrix<Half>& matrix, int first, int extent,
                                         int side, int terms) {
    const int rows = kDown ? terms : side;
    const int bits = __popc(rows - 1);
    const int rank = ptx::opaque(BlockTeam::rank());
    const int row = rank & (rows - 1);
    const int column = 8 * (rank >> bits);
    piece_bytes = rows * kPieceRowBytes;
    from_ = kDown ? matrix.at(row, first + column) : matrix.at(first + row, column);
    column_step_ = 8 * kThreads<Half> >> bits;
    from_step_ = column_step_ * matrix.rows;
    advance_ = terms * (kDown ? 8 : matrix.rows);
    term_ = kDown ? row : column;
    extent_left_ = extent - (kDown ? column : row);
  }

  __device__ __forceinline__ void load(uint32_t panel, int terms) {
    constexpr int kMaxCopies = 4;
    const int rows = kDown ? terms - term_ : extent_left_;
    const int columns = rows <= 0 ? 0 : kDown ? extent_left_ : terms - term_;
    const uint32_t to = panel + ptx::opaque(BlockTeam::rank()) * kPieceRowBytes;
    const Half* from = from_;
    unrolled<kMaxCopies>([&](int i) {
      if (i * column_step_ < columns) {
        ptx::copy_async_past_l1(to + i * kThreads<Half> * kPieceRowBytes, from);
      }
      from += from_step_;
    });
    from_ += advance_;
  }

  int piece_bytes;

 private:
  const Half* from_;
  int column_step_, from_step_, advance_;
  int term_, extent_left_;
};

template <Read kLeft, Read kRight, int kStrips>
__device__ __forceinline__ void multiply_in_stages(const Product<Half>& product, const Tile& tile,
                                                   const Staging& staging) {
  const int step = staging.terms;
  StageLoader<kSumsRows<kLeft>> a(product.a, tile.top, tile.rows, staging.rows, step);
  StageLoader<kSumsRows<kRight>> b(product.b, tile.left, tile.columns, staging.columns, step);
  const uint32_t start = ptx::shared_address() + kWorkArea<Half>;
  const int a_bytes = staging.bytes_of(staging.rows);
  const int stage_bytes = a_bytes + staging.bytes_of(staging.columns);
  const auto load = [&](unsigned index) {
    const uint32_t address = start + index % kStages * stage_bytes;
    const int terms = lesser(product.depth - static_cast<int>(index) * step, step);
    if (terms > 0) {
      a.load(address, terms);
      b.load(address + a_bytes, terms);
    }
    ptx::commit_copies();
  };
#pragma unroll 1
  for (int index = 0; index < kStages - 1; ++index) load(index);

  const int position = ptx::uniform(warp_index() / kWarpgroupWarps) * kSmallTile;
  const int top = position & (staging.rows - 1);
  const int left = (position >> __popc(staging.rows - 1)) * kStrips * kTileSide;
  const bool has_sums = top < tile.rows && left < tile.columns;
  const SharedTile of_a = operand_at<kLeft>(SharedTile{start, a.piece_bytes}, 0, top / kTileSide);
  const SharedTile of_b =
      operand_at<kRight>(SharedTile{start + a_bytes, b.piece_bytes}, 0, left / kTileSide);
  const int own_top = top + warp_index() % kWarpgroupWarps * kTileSide;
  Accumulator sums[kStrips];
  clear(sums);
  unsigned index = 0;
#pragma unroll 1
  for (int terms = product.depth; terms > 0; terms -= step, ++index) {
    ptx::wait_for_copies_but<kStages - 2>();
    sync_tiles();
    const int offset = index % kStages * stage_bytes;
    if (has_sums) {
      start_warpgroup_gemm<kLeft, kRight>(sums, {of_a.address + offset, of_a.piece_bytes},
                                          {of_b.address + offset, of_b.piece_bytes},
                                          lesser(terms, step) / kTileSide, own_top < tile.rows);
    }
    load(index + kStages - 1);
    finish_warpgroup_gemm(sums);
  }
  __syncthreads();

  if (own_top >= tile.rows) return;
  const int strip_floats = whole_strips(tile.rows) * kStripColumns;
  unrolled<4 * kStrips>([&](int pair) {
    const int cell = pair % 4 * 2;
    if (left + pair / 4 * kTileSide >= tile.columns) return;
    const float* values = sums[pair / 4].cell + cell;
    *reinterpret_cast<float2*>(
        sum_at<Half>(tile, own_top + Accumulator::row(cell), Accumulator::column(cell)) +
        (left / kTileSide + pair / 4) * strip_floats) = {values[0], values[1]};
  });
}

template <Read kLeft, Read kRight>
__device__ __forceinline__ void multiply_as(const Product<Half>& product, const Tile& tile,
                                            const Staging& staging) {
  if (staging.strips == 2) return multiply_in_stages<kLeft, kRight, 2>(product, tile, staging);
  if (staging.strips == 4) return multiply_in_stages<kLeft, kRight, 4>(product, tile, staging);
  if (staging.strips == 6) return multiply_in_stages<kLeft, kRight, 6>(product, tile, staging);
  multiply_in_stages<kLeft, kRight, Staging::kMaxStrips>(product, tile, staging);
}

// Both overloads are barriers before they touch shared memory, and after. Where the tile ends
// within a strip, the strip's further rows have undefined sums.
__device__ __forceinline__ void multiply(Product<Half> product, Tile tile, Staging staging) {
  product.form = ptx::uniform(product.form);
  product.depth = ptx::uniform(product.depth);
  tile.rows = ptx::uniform(tile.rows);
  tile.columns = ptx::uniform(tile.columns);
  staging = {ptx::uniform(staging.rows), ptx::uniform(staging.columns), ptx::uniform(staging.terms),
             ptx::uniform(staging.strips)};
  __syncthreads();
  if (product.form == Form::kAB) {
    multiply_as<Read::kLeft, Read::kRight>(product, tile, staging);
  } else if (product.form == Form::kABt) {
    multiply_as<Read::kLeft, Read::kRightTransposed>(product, tile, staging);
  } else {
    multiply_as<Read::kLeftTransposed, Read::kRight>(product, tile, staging);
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
__device__ __forceinline__ void multiply(const Product<float>& product, const Tile& tile,
                                         const Staging& /*staging*/) {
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
    float* of_a = shared_at<float>(kWorkArea<float>) + kSmallTile * kSmallTile +
                  k / FloatLoader::kTerms % 2 * 2 * a.kFloats;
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
  if (strip.top < tile.rows) {
    unrolled<4>([&](int j) {
      four_at(sum_at<float>(tile, strip.row(j), strip.column()), 0) = sums.row[j];
    });
  }
  __syncthreads();
}

}  // namespace lockstep::kernels::cuda::layerwise
