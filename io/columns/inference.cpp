#include "io/columns/inference.hpp"

#include <set>

#include "io/columns/date.hpp"
#include "io/columns/quantity.hpp"

namespace lockstep::io {
namespace {

constexpr size_t kFewValues = 20;

// Counts some of a column's cells, and the different texts among them.
struct TextCount {
  size_t cells = 0, levels = 0;

  void add(TextCount more) {
    cells += more.cells;
    levels += more.levels;
  }
};

class TypeInference {
 public:
  TypeInference(const ColumnSurvey& survey, const ColumnFacts& facts)
      : survey_(survey),
        facts_(facts),
        counts_(survey.column.levels.size(), survey.is_cut_short ? 1 : 0) {
    for (const int code : survey.column.codes) {
      if (code != Column::kMissing) ++counts_[code];
    }
    for (size_t level = 0; level < counts_.size(); ++level) classify(level);
    choose_unit();
  }

  ColumnSchema schema() const {
    const ColumnType type = facts_.type ? *facts_.type : infer_type();
    if (type == ColumnType::kNumber) return {type, unit_};
    return {type, type == ColumnType::kDate ? date_order() : ""};
  }

 private:
  struct Unit {
    std::string spelling;
    TextCount count;
    bool is_symbol;
  };

  void classify(size_t level) {
    const std::string& text = survey_.column.levels[level];
    const TextCount count{counts_[level], 1};
    if (is_absent(text) || parse_boolean(text)) return;
    if (!facts_.has_first_edition_cells && is_date(text)) {
      date_levels_.push_back(level);
      dates_ += count.cells;
      return;
    }
    std::optional<Quantity> quantity = parse_quantity(text, survey_.decimal);
    if (!quantity) quantity = parse_quantity(text, survey_.decimal == '.' ? ',' : '.');
    if (!quantity || (facts_.has_first_edition_cells && !quantity->has_symbol())) {
      words_.add(count);
      return;
    }
    units_
        .try_emplace(std::string(singular(quantity->unit)),
                     Unit{quantity->unit, {}, quantity->has_symbol()})
        .first->second.count.add(count);
    is_measured_ |=
        quantity->value != std::floor(quantity->value) || text.find(' ') != std::string::npos;
  }

  // Numbers with letters after them may be codes, such as seats. They count as words unless they
  // are the majority and agree in their unit, or are many and are written as measurements are.
  void choose_unit() {
    TextCount lettered;
    size_t commonest = 0;
    for (const auto& [name, unit] : units_) {
      (unit.is_symbol ? amounts_ : lettered).add(unit.count);
      if (name.empty() || unit.count.cells <= commonest) continue;
      commonest = unit.count.cells;
      unit_ = unit.spelling;
    }
    const bool is_one_unit = commonest == lettered.cells;
    const bool are_amounts = lettered.cells > survey_.numbers + words_.cells &&
                             (is_one_unit || (is_measured_ && lettered.levels > kFewValues &&
                                              units_.size() <= kFewValues));
    (are_amounts ? amounts_ : words_).add(lettered);
    if (!are_amounts && !Quantity{0, unit_}.has_symbol()) unit_.clear();
  }

  bool has_fractions() const {
    return std::ranges::any_of(survey_.column.numbers,
                               [](double value) { return value > std::floor(value); });
  }

  bool has_more_numbers_than(size_t count) const {
    std::set<double> values;
    return std::ranges::any_of(survey_.column.numbers, [&](double value) {
      if (!std::isnan(value)) values.insert(value);
      return values.size() > count;
    });
  }

  bool is_categorical() const {
    constexpr size_t kManyWords = 10;
    const size_t others = survey_.numbers + survey_.dates + amounts_.cells + dates_;
    if (facts_.has_first_edition_cells) return facts_.is_declared_text || words_.cells > others;
    if (words_.cells > others) return true;
    if (survey_.dates + dates_ > survey_.numbers + amounts_.cells) return false;
    const size_t levels = words_.levels + amounts_.levels;
    if (words_.cells > words_.levels && levels <= kFewValues &&
        !has_more_numbers_than(kFewValues - levels)) {
      return true;
    }
    if (amounts_.cells > words_.cells) return false;
    // A program's texts are codes, unless they are plainly measurements.
    if (facts_.is_declared_text && survey_.booleans == 0) {
      return !has_fractions() || !has_more_numbers_than(std::max(survey_.numbers / 2, kFewValues));
    }
    const bool has_many_words = words_.levels >= kManyWords && kManyWords * words_.cells >= others;
    return (has_many_words && !has_fractions()) ||
           (survey_.padded > 0 && words_.cells == 0 &&
            (!has_fractions() || 100 * survey_.padded >= others));
  }

  // A quarter of the cells or more occur once, and those have three words on average, or are long.
  bool is_free_text() const {
    constexpr size_t kMinWords = 3;
    constexpr size_t kMinBytes = 40;
    size_t cells = survey_.numbers + survey_.dates;
    size_t unique = 0;
    size_t words = 0;
    size_t bytes = 0;
    for (size_t level = 0; level < counts_.size(); ++level) {
      cells += counts_[level];
      if (counts_[level] > 1) continue;
      ++unique;
      words += 1 + std::ranges::count(survey_.column.levels[level], ' ');
      bytes += survey_.column.levels[level].size();
    }
    return unique >= kFewValues && 4 * unique >= cells &&
           (words >= kMinWords * unique || bytes >= kMinBytes * unique);
  }

  ColumnType infer_type() const {
    if (!facts_.must_be_numeric && is_categorical()) {
      return is_free_text() ? ColumnType::kText : ColumnType::kCategory;
    }
    const size_t numbers = survey_.numbers + amounts_.cells;
    if (survey_.dates + dates_ > numbers + survey_.booleans) return ColumnType::kDate;
    return survey_.booleans > 0 && numbers == 0 ? ColumnType::kBoolean : ColumnType::kNumber;
  }

  // Returns each date in that order, or NaN.
  std::vector<double> dates_in(const std::string& order) const {
    std::vector<double> dates;
    dates.reserve(date_levels_.size());
    for (const size_t level : date_levels_) {
      dates.push_back(parse_date(survey_.column.levels[level], order).value_or(NAN));
    }
    return dates;
  }

  // The order that reads most dates wins. 31/03/24 could start with its year, but is not taken so
  // if that spreads the column over more time.
  std::string date_order() const {
    const auto needs_order = [&](size_t level) {
      return !parse_date(survey_.column.levels[level]);
    };
    if (std::ranges::none_of(date_levels_, needs_order)) return "";
    const auto read = [](const std::vector<double>& dates) {
      return std::ranges::count_if(dates, [](double day) { return !std::isnan(day); });
    };
    const auto span = [](const std::vector<double>& dates) {
      return extent_of(dates).high - extent_of(dates).low;
    };
    std::string best;
    std::string rival;
    std::vector<double> best_dates;
    for (const std::string& order : date_orders()) {
      std::vector<double> dates = dates_in(order);
      if (read(dates) > read(best_dates)) {
        best = order;
        best_dates = std::move(dates);
        rival.clear();
      } else if (read(dates) == read(best_dates) && rival.empty() &&
                 (order != "ymd" || span(dates) <= span(best_dates))) {
        rival = order;
      }
    }
    if (rival.empty() || read(best_dates) < std::ssize(date_levels_)) return best;
    const std::string& example =
        survey_.column.levels[*std::ranges::find_if(date_levels_, needs_order)];
    refuse(
        "column {0}: dates such as {1} could be in the order {2} or {3}. Give its type as \"date "
        "{2}\" or \"date {3}\", under data.types or with tune's --types.",
        quote(facts_.name), quote(example), best, rival);
  }

  const ColumnSurvey& survey_;
  const ColumnFacts& facts_;
  std::vector<size_t> counts_;  // [level]
  TextCount words_, amounts_;
  size_t dates_ = 0;  // It counts the cells of `date_levels_`.
  std::vector<size_t> date_levels_;
  std::map<std::string, Unit> units_;
  std::string unit_;
  bool is_measured_ = false;
};

}  // namespace

void ColumnSurvey::add_counts(const ColumnSurvey& later) {
  if (column.levels.empty() || !later.column.levels.empty()) decimal = later.decimal;
  numbers += later.numbers;
  dates += later.dates;
  booleans += later.booleans;
  padded += later.padded;
}

ColumnSchema infer_schema(const ColumnSurvey& survey, const ColumnFacts& facts) {
  return TypeInference(survey, facts).schema();
}

}  // namespace lockstep::io
