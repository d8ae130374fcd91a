// This header describes a Gaussian mixture's fit as plain data that every back end reads.
//
// Everything is in standardised units. Dimensions are padded to quads of four, and a matrix is
// handled in blocks of four by four.
#pragma once

#include "kernels/common/portable.hpp"

namespace lockstep::kernels {

constexpr int kMaxGmmDimensions = 64;
constexpr int kMaxGmmComponents = 256;
constexpr int kQuad = 4;
constexpr int kBlockCells = kQuad * kQuad;
constexpr double kGmmRoundingError = 1e-6;  // Float32 sums can lose this fraction of a variance.

enum class Covariance : int { kFull, kTied, kDiagonal, kSpherical };

struct GmmShape {
  int dimensions, components;
  Covariance covariance;

  LOCKSTEP_PORTABLE int quads() const { return divide_up(dimensions, kQuad); }
  LOCKSTEP_PORTABLE int padded() const { return quads() * kQuad; }
  LOCKSTEP_PORTABLE bool is_dense() const { return covariance <= Covariance::kTied; }
  // Blocks form a lower triangle, row by row. Without correlations only the diagonal ones are kept.
  LOCKSTEP_PORTABLE int block_of(int row, int column) const {
    return is_dense() ? row * (row + 1) / 2 + column : row;
  }
  LOCKSTEP_PORTABLE int blocks() const { return block_of(quads() - 1, quads() - 1) + 1; }
  LOCKSTEP_PORTABLE int first_column(int row) const { return is_dense() ? 0 : row; }
  // Returns the index of element (i, j) among the blocks' cells, for j up to i.
  LOCKSTEP_PORTABLE int cell_of(int i, int j) const {
    return block_of(i / kQuad, j / kQuad) * kBlockCells + i % kQuad * kQuad + j % kQuad;
  }

  // A component's state is its weight, mean and covariance, in doubles.
  LOCKSTEP_PORTABLE int matrix_size() const { return blocks() * kBlockCells; }
  LOCKSTEP_PORTABLE int state_size() const { return 1 + dimensions + matrix_size(); }
  // Passes read its table of floats: a matrix W, an offset b, the centre of its moments, and a quad
  // with a constant c. Its weight times its density is 2^(c - |W x + b|^2).
  LOCKSTEP_PORTABLE int offset_index() const { return matrix_size(); }
  LOCKSTEP_PORTABLE int centre_index() const { return offset_index() + padded(); }
  LOCKSTEP_PORTABLE int constant_index() const { return centre_index() + padded(); }
  LOCKSTEP_PORTABLE int table_size() const { return constant_index() + kQuad; }
  // A pass sums each component's second moments in blocks, and then the log likelihood. The unused
  // cells of a diagonal block hold its first moments and the weight.
  LOCKSTEP_PORTABLE int sums() const { return components * matrix_size() + 1; }
  LOCKSTEP_PORTABLE static int first_moment_cell(int i) { return i < 3 ? i + 1 : 6; }
  static constexpr int kWeightCell = 7;
};

struct GmmEvents {
  static constexpr int kPadding = 512;  // Every back end's tile size divides this.

  // This is [padded dimension, and then the weights][stride]. The padding is zero.
  const float* columns;
  int count;

  LOCKSTEP_PORTABLE int stride() const { return round_up(greater(count, 1), kPadding); }

  // Parts follow from the sizes alone, and their sums are added in order.
  LOCKSTEP_PORTABLE int part_size(const GmmShape& shape) const {
    constexpr int kMinPart = 2048;
    constexpr int kMaxParts = 256;
    constexpr int kMaxSumsOfParts = 1 << 22;
    const int max_parts = lesser(kMaxParts, greater(kMaxSumsOfParts / shape.sums(), 1));
    return round_up(divide_up(stride(), max_parts), kMinPart);
  }
  LOCKSTEP_PORTABLE int parts(const GmmShape& shape) const {
    return divide_up(stride(), part_size(shape));
  }
};

enum class GmmStatus : int { kRunning, kConverged, kEmptyComponent, kSingular };

struct GmmProgress {
  double log_likelihood;  // This is the last pass's mean over the events.
  int passes;
  bool has_updated;  // An M-step followed that pass. A paused job repeats the pass to resume.
  GmmStatus status;

  LOCKSTEP_PORTABLE bool repeats() const { return passes > 0 && !has_updated; }
};

// The pointers point into the device's memory.
struct GmmJob {
  GmmShape shape;
  GmmEvents events;
  double total_weight;
  bool scores_only;  // If it is set, the job takes one pass and changes only the progress.
  int until_pass;
  double tolerance;
  // Each variance grows by its regulariser, or by kGmmRoundingError of itself if that is more.
  const double* regularisers;
  const double* units;  // A spherical covariance is spherical in the data's units.
  GmmProgress* progress;
  double* state;    // [component][state_size]
  double* scratch;  // [part][sums], and then [component][matrix_size]
  float* table;     // [component][table_size], zero at first

  LOCKSTEP_PORTABLE bool needs_pass(const GmmProgress& now) const {
    return now.status == GmmStatus::kRunning && now.passes < until_pass;
  }
  LOCKSTEP_PORTABLE bool needs_pass() const { return needs_pass(*progress); }
  // Returns whether an M-step follows the coming pass. None follows the last one.
  LOCKSTEP_PORTABLE bool needs_moments() const {
    return !scores_only && progress->passes + (progress->repeats() ? 0 : 1) < until_pass;
  }
  LOCKSTEP_PORTABLE size_t scratch_size() const {
    return static_cast<size_t>(events.parts(shape) + 1) * shape.sums();
  }
};

}  // namespace lockstep::kernels
