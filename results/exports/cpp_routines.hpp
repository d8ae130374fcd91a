// This part of an exported header is the same for every model.
#pragma once

namespace lockstep::results {

// It comes after the pools, and before the constants that cpp_tables.cpp writes.
constexpr const char* kCppRoutines = R"text(
template <class T>
std::vector<T> unpack() {
  std::vector<T> values(Pool<T>::kCount);
  const auto character = [](std::size_t i) { return Pool<T>::kLines[i / kLineLength][i % kLineLength]; };
  if constexpr (std::is_same_v<T, char>) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = character(i);
  } else {
    const char* alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned digits[256] = {};
    for (unsigned i = 0; i < 64; ++i) digits[static_cast<unsigned char>(alphabet[i])] = i;
    std::size_t next = 0;
    unsigned bits = 0;
    int held = 0;
    for (T& value : values) {
      std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t> word = 0;
      for (std::size_t byte = 0; byte < sizeof word; ++byte) {
        for (; held < 8; held += 6) bits = bits << 6 | digits[static_cast<unsigned char>(character(next++))];
        held -= 8;
        word |= decltype(word){bits >> held & 255} << (8 * byte);
      }
      std::memcpy(&value, &word, sizeof value);
    }
  }
  return values;
}

// An Array is a range of its type's pool.
template <class T>
struct Array {
  std::size_t start, size;

  const T* begin() const {
    static const std::vector<T> pool = unpack<T>();
    return pool.data() + start;
  }
  const T* end() const { return begin() + size; }
  T operator[](std::size_t i) const { return begin()[i]; }
  // The values must rise. It returns `size` for one that is not among them.
  std::size_t find(T value) const {
    const T* found = std::lower_bound(begin(), end(), value);
    return found != end() && *found == value ? static_cast<std::size_t>(found - begin()) : size;
  }
};

template <class T>
struct List {
  const T* items;
  std::size_t size;

  const T* begin() const { return items; }
  const T* end() const { return items + size; }
};

// This works under -ffast-math too.
inline bool is_missing(double value, bool has_sentinels) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  if ((bits << 1) > (std::uint64_t{0x7FF} << 53)) return true;
  return has_sentinels && std::find(kSentinels.begin(), kSentinels.end(), value) != kSentinels.end();
}

inline double as_float(double value) { return static_cast<double>(static_cast<float>(value)); }

// A Vocabulary holds the sorted texts that the model knows in one column. A text's id is its
// position, and any other text has the id size().
struct Vocabulary {
  Array<char> characters;
  Array<std::int32_t> starts;  // The last is the end of the last text.

  std::size_t size() const { return starts.size - 1; }
  std::string_view text_at(std::size_t id) const {
    return {characters.begin() + starts[id], static_cast<std::size_t>(starts[id + 1] - starts[id])};
  }
  std::size_t find(std::string_view text) const {
    std::size_t low = 0;
    for (std::size_t high = size(); low < high;) {
      const std::size_t middle = (low + high) / 2;
      if (text_at(middle) < text) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low < size() && text_at(low) == text ? low : size();
  }
  // A text may have blanks around it, and the whole number 3 may be written as 03 or 3.0.
  std::size_t id_of(std::string_view text) const {
    if (const std::size_t id = find(text); id < size()) return id;
    while (!text.empty() && text.front() == ' ') text.remove_prefix(1);
    while (!text.empty() && text.back() == ' ') text.remove_suffix(1);
    if (const std::size_t id = find(text); id < size() || text.empty()) return id;
    const std::size_t sign = text.front() == '-' ? 1 : 0;
    if (text.size() > sign + 2 && text.substr(text.size() - 2) == ".0") text.remove_suffix(2);
    if (text.find_first_not_of("0123456789", sign) != text.npos) return size();
    while (text.size() > 1 && text.front() == '0') text.remove_prefix(1);
    return find(text);
  }
};

// It has each category's id in its vocabulary.
using Ids = std::vector<std::size_t>;

// Returns a position from 0 at the first point to size - 1 at the last.
template <class Points>
double position_among(const Points& points, double value) {
  const auto above = std::upper_bound(points.begin(), points.end(), value);
  if (above == points.begin()) return 0;
  const auto whole = static_cast<double>(above - points.begin() - 1);
  return above == points.end() ? whole : whole + (value - above[-1]) / (*above - above[-1]);
}

// Returns the value at such a position, in one column of a table that is [point][column].
inline double value_at(double position, Array<double> table, std::size_t column = 0, std::size_t columns = 1) {
  const auto below = static_cast<std::size_t>(position);
  const std::size_t index = below * columns + column;
  const double fraction = position - static_cast<double>(below);
  return fraction > 0 ? table[index] + (table[index + columns] - table[index]) * fraction : table[index];
}

struct NumberMap {
  std::size_t column, first_input;
  double offset, unit, low, high;
  bool clips_smoothly, marks_missing, has_sentinels;
  Array<double> knots, scores, edges;
  Array<float> bin_means;
};

// The inputs start as 0.
inline void encode_number(double value, const NumberMap& map, double* inputs) {
  if (is_missing(value, map.has_sentinels)) {
    if (map.marks_missing) inputs[1 + map.bin_means.size] = 1;
    return;
  }
  const double scaled = map.unit > 0 ? (value - map.offset) / map.unit : 0;
  inputs[0] = std::clamp(scaled, map.low, map.high);
  if (map.clips_smoothly) inputs[0] /= std::hypot(1.0, inputs[0] / kSmoothLimit);
  if (map.knots.size > 0) inputs[0] = value_at(position_among(map.knots, scaled), map.scores);
  const double position = position_among(map.edges, scaled);
  for (std::size_t bin = 0; bin < map.bin_means.size; ++bin) {
    inputs[1 + bin] = std::clamp(position - static_cast<double>(bin), 0.0, 1.0) - static_cast<double>(map.bin_means[bin]);
  }
}

// A code is a level's position. The next code is for other texts, and the last for a missing value.
struct CategoryMap {
  std::size_t column;
  std::size_t first, count;   // These are its one-hot inputs, or its rows of an embedding's table.
  Array<std::int32_t> codes;  // [id]

  std::size_t code(const Ids& ids) const { return static_cast<std::size_t>(codes[ids[column]]); }
};

// Its codes are those of a CategoryMap, with positions among `numbers` if it has no `codes`.
struct KeyColumn {
  std::size_t column;
  std::int64_t radix;
  bool has_sentinels;
  Array<std::int32_t> codes;
  Array<float> numbers;

  std::int64_t code(const double* cells, const Ids& ids) const {
    if (codes.size > 0) return codes[ids[column]];
    if (is_missing(cells[column], has_sentinels)) return radix - 1;
    constexpr auto kLargest = static_cast<double>(std::numeric_limits<float>::max());
    return static_cast<std::int64_t>(numbers.find(static_cast<float>(std::clamp(cells[column], -kLargest, kLargest))));
  }
};

struct KeyTable {
  Array<std::int32_t> columns;
  Array<std::int64_t> keys;
  Array<float> inputs;  // [key, and then any other][input]
};

// Target statistics describe the training rows that share one, two or three cells with an event.
struct Statistics {
  std::size_t inputs_per_table;
  List<KeyColumn> columns;
  List<KeyTable> tables;
};

inline void append_statistics(const Statistics& statistics, const double* cells, const Ids& ids,
                              std::vector<double>& inputs) {
  std::vector<std::int64_t> codes;
  for (const KeyColumn& column : statistics.columns) codes.push_back(column.code(cells, ids));
  for (const KeyTable& table : statistics.tables) {
    std::int64_t key = 0;
    for (const std::int32_t column : table.columns) {
      key = key * statistics.columns.items[column].radix + codes[static_cast<std::size_t>(column)];
    }
    const float* row = table.inputs.begin() + table.keys.find(key) * statistics.inputs_per_table;
    inputs.insert(inputs.end(), row, row + statistics.inputs_per_table);
  }
}

struct Preprocessing {
  std::size_t inputs;  // Those of the statistics follow.
  List<NumberMap> numbers;
  List<CategoryMap> one_hot, indexed;
  Statistics statistics;
  Array<double> whitening;         // [number][number], or empty
  Array<double> whitening_bounds;  // [number][low, high]
};

inline void decorrelate(const Preprocessing& preprocessing, std::vector<double>& inputs) {
  const double* matrix = preprocessing.whitening.begin();
  const double* bounds = preprocessing.whitening_bounds.begin();
  std::vector<double> sums(preprocessing.numbers.size);
  for (const NumberMap& map : preprocessing.numbers) {
    for (double& sum : sums) sum += as_float(inputs[map.first_input]) * *matrix++;
  }
  for (const NumberMap& map : preprocessing.numbers) {
    inputs[map.first_input] = std::clamp(sums[map.column], bounds[2 * map.column], bounds[2 * map.column + 1]);
  }
}

struct Inputs {
  std::vector<double> dense;
  std::vector<std::size_t> indices;  // These are rows of an embedding's table.
};

inline Inputs encode(const Preprocessing& preprocessing, const double* cells, const Ids& ids) {
  Inputs inputs{std::vector<double>(preprocessing.inputs), {}};
  for (const NumberMap& map : preprocessing.numbers) encode_number(cells[map.column], map, &inputs.dense[map.first_input]);
  if (preprocessing.whitening.size > 0) decorrelate(preprocessing, inputs.dense);
  for (const CategoryMap& map : preprocessing.one_hot) {
    if (const std::size_t code = map.code(ids); code < map.count) inputs.dense[map.first + code] = 1;
  }
  for (const CategoryMap& map : preprocessing.indexed) inputs.indices.push_back(map.first + map.code(ids));
  append_statistics(preprocessing.statistics, cells, ids, inputs.dense);
  return inputs;
}

struct Embedding {
  std::size_t frequencies_per_number, width;
  Array<std::int32_t> continuous;    // These dense inputs get periodic inputs.
  Array<float> frequencies, phases;  // [continuous number][frequency]
  Array<float> table;                // [index][width]
};

// Returns sin(2 pi (f x + p)) for each frequency, the dense inputs, and each category's vector.
// A high frequency magnifies the rounding of x and of the angle, so both are rounded as in lockstep.
inline std::vector<double> embed(const Embedding& embedding, const Inputs& inputs) {
  std::vector<double> values;
  for (std::size_t i = 0; i < embedding.frequencies.size; ++i) {
    const auto input = static_cast<std::size_t>(embedding.continuous[i / embedding.frequencies_per_number]);
    const double turns = as_float(static_cast<double>(embedding.frequencies[i]) * as_float(inputs.dense[input]) +
                                  static_cast<double>(embedding.phases[i]));
    values.push_back(std::sin(6.283185307179586 * (turns - std::round(turns))));
  }
  values.insert(values.end(), inputs.dense.begin(), inputs.dense.end());
  for (const std::size_t index : inputs.indices) {
    const float* row = embedding.table.begin() + index * embedding.width;
    values.insert(values.end(), row, row + embedding.width);
  }
  return values;
}

inline double linear(double z) { return z; }
inline double sigmoid(double z) { return 0.5 + 0.5 * std::tanh(z / 2); }
inline double tanh(double z) { return std::tanh(z); }
inline double radial(double z) { return std::exp(-z * z / 2); }
inline double relu(double z) { return std::max(z, 0.0); }
inline double selu(double z) { return z > 0 ? 1.0507009873554805 * z : 1.7580993408473766 * std::expm1(z); }
inline double silu(double z) { return z * sigmoid(z); }

// A neuron adds up one of these of each input, times its weight.
inline double sum(double x) { return x; }
inline double sqsum(double x) { return x * x; }
inline double abssum(double x) { return std::abs(x); }

struct Networks {
  std::size_t count;
  // Each network contributes the first fraction, or the second to an event of its own fold.
  double fraction, fraction_in_fold;
  int fold;
  bool is_spread;  // If set, they predict how wide the intervals are.
  bool is_positive;
  double (*activation)(double);
  double (*term)(double);
  Embedding embedding;
  Array<std::int32_t> widths;
  Array<float> weights;    // [network][layer][input, and then the biases][output]
  Array<double> scalings;  // [output][offset, unit]
  double link_shift;       // A positive prediction is the softplus of its output plus this.
};

inline void add_predictions(const Networks& networks, const std::vector<double>& inputs, double fraction,
                            Prediction& total) {
  const float* weight = networks.weights.begin();
  std::vector<double> values;
  std::vector<double> sums;
  for (std::size_t network = 0; network < networks.count; ++network) {
    values = inputs;
    for (std::size_t layer = 1; layer < networks.widths.size; ++layer) {
      for (double& value : values) value = networks.term(layer > 1 ? networks.activation(value) : value);
      values.push_back(1);
      sums.assign(static_cast<std::size_t>(networks.widths[layer]), 0);
      for (const double value : values) {
        for (double& one : sums) one += value * static_cast<double>(*weight++);
      }
      values.swap(sums);
    }
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (networks.is_positive) {
        const double z = std::max(values[k] + networks.link_shift, -30.0);
        values[k] = std::max(z, 0.0) + std::log1p(std::exp(-std::abs(z)));
      }
      values[k] = networks.scalings[2 * k] + networks.scalings[2 * k + 1] * values[k];
    }
    double divisor = 1;
    if (kHasClasses) {
      if (values.size() == 1) values.insert(kSignal == 0 ? values.end() : values.begin(), 0);
      const double top = *std::max_element(values.begin(), values.end());
      for (double& value : values) value = std::exp(value - top);
      divisor = std::accumulate(values.begin(), values.end(), 0.0);
    }
    for (std::size_t k = 0; k < total.size(); ++k) total[k] += fraction * values[k] / divisor;
  }
}

// A Part has the networks that share one preprocessing.
struct Part {
  Preprocessing preprocessing;
  List<Networks> networks;
};

// It is a date's distance in days from the middle of a period, or the period's whole days before it.
struct CalendarPart {
  std::size_t column;
  double period, shift;  // in seconds
  bool is_wave;

  double of(double days) const {
    if (is_missing(days, false)) return days;
    const double seconds = std::floor(days * 86400 + 0.5) + shift;
    const double within = seconds - period * std::floor(seconds / period);
    return is_wave ? std::abs(within - period / 2) / 86400 : std::floor(within / 86400);
  }
};

// An event's logit becomes its quantile among the background at the same last number, and that a logit again.
struct Independence {
  struct Background {
    Array<double> knots, quantiles;  // The second is [knot][level].
    Array<double> if_missing;  // [level]
  } of_mean, of_fold;
  Array<double> logits;  // [level]
};

inline void make_independent(const Independence& independence, int fold, double condition, Prediction& probabilities) {
  const Independence::Background& background = fold < 0 ? independence.of_mean : independence.of_fold;
  std::vector<double> row(background.if_missing.begin(), background.if_missing.end());
  for (std::size_t j = 0; j < row.size() && !is_missing(condition, true); ++j) {
    row[j] = value_at(position_among(background.knots, condition), background.quantiles, j, row.size());
  }
  double others = 0;
  for (std::size_t k = 0; k < probabilities.size(); ++k) {
    probabilities[k] = std::max(probabilities[k], 1e-300);
    if (k != kSignal) others += probabilities[k];
  }
  const double own = std::log(probabilities[kSignal]) - std::log(others);
  const double logit = value_at(position_among(row, own), independence.logits) + own - std::clamp(own, row.front(), row.back());
  for (double& value : probabilities) value = value / others / (1 + std::exp(logit));
  probabilities[kSignal] = 1 / (1 + std::exp(-logit));
}

// A target's quantile is its prediction, plus its spread times the error at that prediction.
struct Intervals {
  Array<double> knots, errors;  // The second is [knot][level].
  bool is_whole, is_positive;
};

struct Model {
  List<CalendarPart> calendar;  // These follow the numbers that the networks read.
  List<Vocabulary> vocabularies;  // [category]
  List<Part> parts;
  Independence independence;
  List<Intervals> intervals;  // [target]
};

// Returns the prediction, or else the spreads. A negative fold takes all networks.
inline Prediction evaluate(const Model& model, const Event& event, int fold, bool of_spread) {
  const bool is_independent = model.independence.logits.size > 0;
  Ids ids;
  for (const std::string_view text : event.categories) ids.push_back(model.vocabularies.items[ids.size()].id_of(text));
  std::vector<double> cells(event.numbers.begin(), event.numbers.end());
  const double condition = is_independent ? cells.back() : 0;
  if (is_independent) cells.pop_back();
  for (const CalendarPart& part : model.calendar) cells.push_back(part.of(cells[part.column]));
  const auto takes_part = [&](const Networks& networks) {
    return networks.is_spread == of_spread && (fold < 0 || networks.fold == fold);
  };
  Prediction total{};
  bool has_networks = false;
  for (const Part& part : model.parts) {
    if (std::none_of(part.networks.begin(), part.networks.end(), takes_part)) continue;
    has_networks = true;
    const Inputs inputs = encode(part.preprocessing, cells.data(), ids);
    for (const Networks& networks : part.networks) {
      if (!takes_part(networks)) continue;
      add_predictions(networks, embed(networks.embedding, inputs), fold < 0 ? networks.fraction : networks.fraction_in_fold, total);
    }
  }
  if (!has_networks) total.fill(1);
  if (is_independent) make_independent(model.independence, fold, condition, total);
  return total;
}

inline Quantiles quantiles(const Model& model, const Event& event, int fold) {
  const Prediction prediction = evaluate(model, event, fold, false);
  const Prediction spread = evaluate(model, event, fold, true);
  Quantiles found{};
  for (std::size_t k = 0; k < model.intervals.size; ++k) {
    const Intervals& intervals = model.intervals.items[k];
    const double position = position_among(intervals.knots, prediction[k]);
    for (std::size_t level = 0; level != found.size(); ++level) {
      double value = prediction[k] + spread[k] * value_at(position, intervals.errors, level, found.size());
      if (intervals.is_whole) value = std::floor(value + 0.5);
      found[level][k] = intervals.is_positive ? std::max(value, 0.0) : value;
    }
  }
  return found;
}
)text";

}  // namespace lockstep::results
