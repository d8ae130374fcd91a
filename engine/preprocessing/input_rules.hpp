// Encoding has two steps. The host reads each row's sources: its numbers, and the codes for which
// it must look up a text or a key. Rules then turn those into inputs, on the host or on a GPU.
#pragma once

#include <deque>

#include "engine/preprocessing/preprocessing.hpp"
#include "kernels/common/encoding/rules.hpp"

namespace lockstep::engine {

// These are laid out as an EncodingJob reads them.
struct RowSources {
  size_t rows = 0;
  std::vector<double> numbers;
  std::vector<float> codes;
};

// It has the rules of some preprocessings, which must outlive it. Each writes a set of inputs.
class InputRules {
 public:
  // Sets with the same numeric features share their numbers.
  struct Set {
    const Preprocessing* preprocessing;
    int first_number, first_code;
    bool owns_numbers;
  };

  explicit InputRules(const std::vector<const Preprocessing*>& preprocessings);

  std::span<const Set> sets() const { return sets_; }
  size_t source_bytes_per_row() const { return numbers_ * sizeof(double) + codes_ * sizeof(float); }
  void resize(RowSources& sources, size_t rows) const;
  kernels::EncodingJob job(const RowSources& sources,
                           std::span<const kernels::InputSet> inputs) const;

 private:
  void add(const Preprocessing& preprocessing);

  std::vector<Set> sets_;
  std::vector<kernels::InputRule> rules_;
  std::vector<double> tables_;
  int numbers_ = 0, codes_ = 0;  // A row has so many.
};

// It reads one set's sources from a table, whose columns it matches by name.
class SourceReader {
 public:
  // `held_out` is as in Preprocessing::apply.
  SourceReader(const InputRules::Set& set, const Table& table, std::span<const float> held_out);

  // Writes these rows of the table to the sources, from their row `first` on.
  void read(size_t begin, size_t end, RowSources& sources, size_t first) const;
  void read_statistics(size_t begin, size_t end, float* to, size_t stride) const;

 private:
  InputRules::Set set_;
  std::span<const float> held_out_;
  std::vector<const Column*> columns_;  // [feature]
  std::deque<Column> calendar_;
  std::vector<LevelMap> levels_;  // [feature of the table]
  std::vector<KeyCoder> coders_;  // [key column]
};

}  // namespace lockstep::engine
