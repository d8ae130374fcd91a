// A Shuffle gives an epoch's order of events as a function instead of a table, so that it needs no
// memory and any thread can ask for any position.
//
// Positions are laid on a grid of 2^bits columns. Feistel rounds, keyed by Philox, move the row by
// a hash of the column and the column by a hash of the row. Each round is a bijection of the grid;
// a result in the unused end of the last row goes round again.
#pragma once

#include "kernels/common/random/philox.hpp"

namespace lockstep::kernels {

struct Shuffle {
  Words keys;
  uint32_t count, rows, bits;

  LOCKSTEP_PORTABLE static Shuffle of_epoch(Key key, int epoch, int events) {
    const auto count = static_cast<uint32_t>(events);
    uint32_t bits = 1;
    while ((uint64_t{1} << (2 * bits)) < count) ++bits;
    return {draw(key, Stream::kShuffle, epoch), count, divide_up(count, 1U << bits), bits};
  }

  LOCKSTEP_PORTABLE int event_at(int position) const {
    auto cell = static_cast<uint32_t>(position);
    do {
      cell = move(cell);
    } while (cell >= count);
    return static_cast<int>(cell);
  }

  // Applies the rounds once. The result may lie past `count`.
  LOCKSTEP_PORTABLE uint32_t move(uint32_t cell) const {
    uint32_t row = cell >> bits;
    uint32_t column = cell - (row << bits);
    LOCKSTEP_UNROLL
    for (int round = 0; round < 3; ++round) {
      row += static_cast<uint32_t>(uint64_t{hash(column + keys.word[round])} * rows >> 32);
      row = lesser(row, row - rows);
      column ^= hash(row ^ keys.word[round + 1]) >> (32 - bits);
    }
    return row << bits | column;
  }

 private:
  LOCKSTEP_PORTABLE static uint32_t hash(uint32_t value) {
    value *= 0x9E3779B1U;
    return (value ^ value >> 15) * 0xD2511F53U;
  }
};

}  // namespace lockstep::kernels
