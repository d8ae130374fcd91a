#include "engine/preprocessing/input_rules.hpp"

#include "base/error.hpp"
#include "engine/data/calendar.hpp"

namespace lockstep::engine {
namespace {

bool have_equal_numbers(const Preprocessing& a, const Preprocessing& b) {
  const auto is_alike = [](const Feature& one, const Feature& other) {
    return one.name == other.name && one.is_text == other.is_text &&
           one.is_calendar == other.is_calendar;
  };
  return std::ranges::equal(a.features, b.features, is_alike);
}

}  // namespace

InputRules::InputRules(const std::vector<const Preprocessing*>& preprocessings) {
  for (const Preprocessing* preprocessing : preprocessings) add(*preprocessing);
}

// A set's codes are one for each text, and then its statistics.
void InputRules::add(const Preprocessing& preprocessing) {
  using enum kernels::InputRule::Kind;
  const auto owner = std::ranges::find_if(sets_, [&](const Set& earlier) {
    return have_equal_numbers(*earlier.preprocessing, preprocessing);
  });
  const bool owns_numbers = owner == sets_.end();
  int number = owns_numbers ? numbers_ : owner->first_number;
  const auto set = static_cast<int>(sets_.size());
  sets_.push_back({&preprocessing, number, codes_, owns_numbers});
  int input = 0;
  int index = preprocessing.layout().dense;
  for (const Feature& feature : preprocessing.features) {
    const auto count = static_cast<int>(feature.inputs());
    if (feature.is_indexed) {
      rules_.push_back({kCopy, codes_++, set, index++, 1});
    } else if (feature.is_text) {
      rules_.push_back({kOneHot, codes_++, set, input, count});
    } else {
      rules_.push_back({feature.marks_missing ? kMarkedNumber : kNumber, number++, set, input,
                        count, feature.map.flatten(tables_)});
    }
    input += count;
  }
  numbers_ = std::max(numbers_, number);
  if (const auto count = static_cast<int>(preprocessing.statistics_inputs()); count > 0) {
    rules_.push_back({kCopy, codes_, set, input, count});
    codes_ += count;
  }
}

void InputRules::resize(RowSources& sources, size_t rows) const {
  sources.rows = rows;
  sources.numbers.resize(rows * numbers_);
  sources.codes.resize(rows * codes_);
}

kernels::EncodingJob InputRules::job(const RowSources& sources,
                                     std::span<const kernels::InputSet> inputs) const {
  return {.rules = rules_.data(),
          .tables = tables_.data(),
          .sets = inputs.data(),
          .numbers = sources.numbers.data(),
          .codes = sources.codes.data(),
          .table_size = tables_.size(),
          .rule_count = static_cast<int>(rules_.size()),
          .set_count = static_cast<int>(sets_.size()),
          .number_count = numbers_,
          .code_count = codes_,
          .rows = static_cast<int>(sources.rows)};
}

SourceReader::SourceReader(const InputRules::Set& set, const Table& table,
                           std::span<const float> held_out)
    : set_(set), held_out_(held_out) {
  const Preprocessing& preprocessing = *set.preprocessing;
  if (!held_out.empty() && held_out.size() != table.rows() * preprocessing.statistics_inputs()) {
    throw std::logic_error("these target statistics belong to other rows or another preprocessing");
  }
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

void SourceReader::read(size_t begin, size_t end, RowSources& sources, size_t first) const {
  const std::vector<Feature>& features = set_.preprocessing->features;
  const size_t numbers = sources.numbers.size() / sources.rows;
  const size_t codes = sources.codes.size() / sources.rows;
  size_t number = first * numbers + set_.first_number;
  size_t code = first * codes + set_.first_code;
  size_t first_level = 0;  // Indexed texts share a table.
  for (size_t i = 0; i < features.size(); ++i) {
    if (features[i].is_text) {
      const size_t offset = features[i].is_indexed ? first_level : 0;
      for (size_t row = begin; row < end; ++row) {
        sources.codes[code + (row - begin) * codes] = static_cast<float>(offset + levels_[i][row]);
      }
      first_level += features[i].table_rows();
      ++code;
    } else if (set_.owns_numbers) {
      const Numbers& column = columns_[i]->numbers;
      for (size_t row = begin; row < end; ++row) {
        sources.numbers[number + (row - begin) * numbers] = column[row];
      }
      ++number;
    }
  }
  if (set_.preprocessing->statistics_inputs() > 0) {
    read_statistics(begin, end, &sources.codes[code], codes);
  }
}

void SourceReader::read_statistics(size_t begin, size_t end, float* to, size_t stride) const {
  const TargetStatistics& statistics = *set_.preprocessing->statistics;
  if (!held_out_.empty()) {
    const size_t width = statistics.inputs();
    for (size_t row = begin; row < end; ++row) {
      std::copy_n(&held_out_[row * width], width, to + (row - begin) * stride);
    }
    return;
  }
  std::vector<std::vector<uint32_t>> codes;
  codes.reserve(coders_.size());
  for (const KeyCoder& coder : coders_) codes.push_back(coder.codes(begin, end));
  const std::vector<std::span<const uint32_t>> views(codes.begin(), codes.end());
  for (const KeyTable& table : statistics.tables) {
    statistics.look_up(table, views, to, stride);
    to += statistics.inputs_per_table();
  }
}

}  // namespace lockstep::engine
