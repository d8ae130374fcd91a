// Walks an epoch in batches, and each batch in chunks that fit a network's activation buffers.
#pragma once

#include "kernels/common/portable.hpp"

namespace lockstep::kernels {

template <int kRows>
struct Chunk {
  int start, batch_start, batch_end;  // positions in the epoch

  LOCKSTEP_PORTABLE static Chunk first(int events, int batch_size) {
    return {0, 0, lesser(batch_size, events)};
  }

  LOCKSTEP_PORTABLE Chunk next(int events, int batch_size) const {
    if (!ends_batch()) return {start + kRows, batch_start, batch_end};
    return {batch_end, batch_end, batch_end + lesser(batch_size, events - batch_end)};
  }

  // 0 past the end of the epoch.
  LOCKSTEP_PORTABLE int rows() const { return lesser(kRows, batch_end - start); }
  LOCKSTEP_PORTABLE int batch_rows() const { return batch_end - batch_start; }
  LOCKSTEP_PORTABLE bool starts_batch() const { return start == batch_start; }
  LOCKSTEP_PORTABLE bool ends_batch() const { return batch_end - start <= kRows; }
};

}  // namespace lockstep::kernels
