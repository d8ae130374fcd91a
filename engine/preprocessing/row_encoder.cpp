#include "engine/preprocessing/row_encoder.hpp"

#include <deque>

#include "base/error.hpp"
#include "base/system/parallel.hpp"
#include "engine/data/calendar.hpp"

namespace lockstep::engine {
namespace {

// A RowBlock is a range of rows, with their inputs. Those start as 0.
struct RowBlock {
  size_t begin, end;
  float* inputs;
  size_t stride;

  float* at(size_t row, size_t input) const { return inputs + (row - begin) * stride + input; }
};

class RowEncoder {
 public:
  RowEncoder(const Preprocessing& preprocessing, const Table& table,
             std::span<const float> held_out)
      : preprocessing_(preprocessing), held_out_(held_out) {
    for (const Feature& feature : preprocessing.table_features()) {
      // Looking each one up would take the square of their number.
      const size_t position = columns_.size();
      const bool is_in_order =
          position < table.columns.size() && table.columns[position].name == feature.name;
      const Column& column = is_in_order ? table.columns[position] : table.column(feature.name);
      if (column.is_text != feature.is_text) {
        refuse("column {} must hold {}, as it did in training.", quote(feature.name),
               feature.is_text ? "text" : "numbers");
      }
      columns_.push_back(&column);
      levels_.emplace_back(feature.levels, column);
    }
    for (size_t i = 0; columns_.size() < preprocessing.features.size(); ++i) {
      if (!preprocessing.features[i].is_date) continue;
      for (const CalendarPart& part : kCalendarParts) {
        columns_.push_back(&calendar_.emplace_back(part.of(*columns_[i])));
      }
    }
    if (preprocessing.statistics == nullptr || !held_out.empty()) return;
    for (const KeyColumn& key : preprocessing.statistics->columns) {
      coders_.emplace_back(key, *columns_[key.feature]);
    }
  }

  void encode(const RowBlock& block) const {
    const std::vector<Feature>& features = preprocessing_.features;
    size_t input = 0;
    for (size_t i = 0; i < features.size(); ++i) {
      if (!features[i].is_text) {
        encode_number(i, block, input);
      } else if (!features[i].is_indexed) {
        encode_one_hot(i, block, input);
      }
      input += features[i].inputs();
    }
    encode_statistics(block, input);
    input += preprocessing_.statistics_inputs();
    size_t first_level = 0;
    for (size_t i = 0; i < features.size(); ++i) {
      if (!features[i].is_indexed) continue;
      for (size_t row = block.begin; row < block.end; ++row) {
        *block.at(row, input) = static_cast<float>(first_level + levels_[i][row]);
      }
      ++input;
      first_level += features[i].table_rows();
    }
    preprocessing_.decorrelation.apply({block.inputs, block.at(block.end, 0)}, block.stride);
  }

 private:
  void encode_number(size_t index, const RowBlock& block, size_t input) const {
    const Feature& feature = preprocessing_.features[index];
    const Numbers& numbers = columns_[index]->numbers;
    for (size_t row = block.begin; row < block.end; ++row) {
      if (const double value = numbers[row]; !std::isnan(value)) {
        feature.map.apply(value, block.at(row, input));
      } else if (feature.marks_missing) {
        *block.at(row, input + feature.map.inputs()) = 1;
      }
    }
  }

  void encode_one_hot(size_t index, const RowBlock& block, size_t input) const {
    const size_t inputs = preprocessing_.features[index].inputs();
    for (size_t row = block.begin; row < block.end; ++row) {
      if (const size_t level = levels_[index][row]; level < inputs) {
        *block.at(row, input + level) = 1;
      }
    }
  }

  void encode_statistics(const RowBlock& block, size_t input) const {
    const size_t width = preprocessing_.statistics_inputs();
    if (width == 0) return;
    if (!held_out_.empty()) {
      for (size_t row = block.begin; row < block.end; ++row) {
        std::copy_n(&held_out_[row * width], width, block.at(row, input));
      }
      return;
    }
    std::vector<std::vector<uint32_t>> codes;
    codes.reserve(coders_.size());
    for (const KeyCoder& coder : coders_) codes.push_back(coder.codes(block.begin, block.end));
    const std::vector<std::span<const uint32_t>> views(codes.begin(), codes.end());
    const TargetStatistics& statistics = *preprocessing_.statistics;
    for (const KeyTable& table : statistics.tables) {
      statistics.look_up(table, views, block.at(block.begin, input), block.stride);
      input += statistics.inputs_per_table();
    }
  }

  const Preprocessing& preprocessing_;
  std::span<const float> held_out_;
  std::vector<const Column*> columns_;  // [feature]
  std::deque<Column> calendar_;
  std::vector<LevelMap> levels_;  // [feature of the table]
  std::vector<KeyCoder> coders_;  // [key column]
};

}  // namespace

// It encodes blocks of rows whose inputs fit the cache, a batch of blocks at a time. The table's
// memory may be released after each batch.
std::vector<float> encode_rows(const Preprocessing& preprocessing, const Table& table,
                               std::span<const float> held_out, std::span<PageReleaser> releasers) {
  constexpr size_t kBlockFloats = 1 << 15;
  constexpr size_t kMinBlockRows = 16;
  constexpr size_t kBlocksPerThread = 16;
  const size_t stride = preprocessing.inputs();
  std::vector<float> encoded;
  if (table.rows() * stride == 0) return encoded;
  if (!held_out.empty() && held_out.size() != table.rows() * preprocessing.statistics_inputs()) {
    throw std::logic_error("these target statistics belong to other rows or another preprocessing");
  }
  const RowEncoder encoder(preprocessing, table, held_out);
  encoded.reserve(table.rows() * stride);
  const size_t block_rows = std::max(kBlockFloats / stride, kMinBlockRows);
  const size_t batch = kBlocksPerThread * host_threads() * block_rows;
  for (size_t begin = 0; begin < table.rows(); begin += batch) {
    const size_t end = std::min(begin + batch, table.rows());
    encoded.resize(end * stride);
    in_parallel((end - begin + block_rows - 1) / block_rows, (end - begin) * stride * sizeof(float),
                [&](size_t i) {
                  const size_t first = begin + i * block_rows;
                  encoder.encode(
                      {first, std::min(first + block_rows, end), &encoded[first * stride], stride});
                });
    for (PageReleaser& releaser : releasers) releaser.release_before(end);
  }
  return encoded;
}

}  // namespace lockstep::engine
