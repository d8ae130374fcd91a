// A Chunk walks an epoch in batches, and each batch in pieces that fit the activation buffers.
#pragma once

#include "kernels/common/portable.hpp"

namespace lockstep::kernels {

struct Chunk {
  int start, batch_start, batch_end;  // These are positions in the epoch.
  int max_rows;

  // `position` starts a batch, and the walk ends at `end`.
  LOCKSTEP_PORTABLE static Chunk at(int position, int end, int batch_size, int rows) {
    return {position, position, position + lesser(batch_size, end - position), rows};
  }

  LOCKSTEP_PORTABLE Chunk next(int end, int batch_size) const {
    if (ends_batch()) return at(batch_end, end, batch_size, max_rows);
    return {start + max_rows, batch_start, batch_end, max_rows};
  }

  // Returns 0 past the end of the epoch.
  LOCKSTEP_PORTABLE int rows() const { return lesser(max_rows, batch_end - start); }
  LOCKSTEP_PORTABLE int batch_rows() const { return batch_end - batch_start; }
  LOCKSTEP_PORTABLE bool starts_batch() const { return start == batch_start; }
  LOCKSTEP_PORTABLE bool ends_batch() const { return batch_end - start <= max_rows; }
};

}  // namespace lockstep::kernels
