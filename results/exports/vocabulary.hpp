// A Vocabulary numbers the texts that any network of a model knows in one column. An export thus
// holds each text once and searches for a cell once, however many lists of levels the model has.
#pragma once

#include <span>

#include "engine/data/encoding.hpp"

namespace lockstep::results {

// A text's id is its position in texts(). Every other text has the id texts().size().
class Vocabulary {
 public:
  // Empty text and each of `missing` mean a missing value, unless one of the lists has it. A
  // level that is a number also brings its shortest spelling.
  Vocabulary(std::span<const engine::Levels> lists, Names missing);

  const Names& texts() const { return texts_; }
  // Returns each id's code under one of the lists. That is what Levels::find gives, or
  // levels.size() + 1 for a missing value.
  std::vector<int32_t> codes(const engine::Levels& levels) const;

 private:
  Names texts_, missing_;  // Both are sorted.
};

}  // namespace lockstep::results
