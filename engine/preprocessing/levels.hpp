// This file holds the texts that a column had in training, and finds a cell's text among them.
#pragma once

#include <memory>

#include "base/json.hpp"
#include "base/table/table.hpp"

namespace lockstep::engine {

// Levels are a sorted list of texts that never changes. Equal lists share their memory, because a
// column may have a million, and every model of a search holds a copy of its preprocessing.
class Levels {
 public:
  Levels() = default;
  explicit Levels(Names sorted);
  // A long list is stored as bytes: each text follows its length, a little-endian uint32.
  static Levels from_json(const Json& json);
  Json json() const;

  const Names& names() const;
  size_t size() const { return names().size(); }
  bool empty() const { return list_ == nullptr; }
  Names::const_iterator begin() const { return names().begin(); }
  Names::const_iterator end() const { return names().end(); }
  bool operator==(const Levels&) const = default;

  // A text that is not among them matches the one level that equals it as a number, as 3.0 does 3.
  // For any other, it returns size().
  uint32_t find(const std::string& level) const;

 private:
  struct List;
  std::shared_ptr<const List> list_;
};

// A LevelMap gives each cell of a column what Levels::find does, or size() + 1 if it is missing.
// Its work follows the column's rows, however many levels either side has.
class LevelMap {
 public:
  // Both must outlive it.
  LevelMap(const Levels& levels, const Column& column);

  uint32_t operator[](size_t row) const {
    const int code = column_.codes[row];
    if (code == Column::kMissing) return missing_;
    return positions_.empty() ? levels_.find(column_.levels[code]) : positions_[code];
  }

 private:
  const Levels& levels_;
  const Column& column_;
  uint32_t missing_;
  std::vector<uint32_t> positions_;  // [code] It is empty if there are more codes than rows.
};

}  // namespace lockstep::engine
