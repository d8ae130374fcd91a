// A TrialTable holds a study's trials as columns.
#pragma once

#include <map>
#include <unordered_map>

#include "results/records.hpp"

namespace lockstep::results {

// Its columns are trial, generation, parent, state, score, seconds and reason, and then the
// hyperparameters and the metrics. A name that is taken gets "parameter_" or "metric_" in front.
struct TrialTable {
  // A list of widths is followed by two columns with these suffixes, for its length and its mean.
  static constexpr const char* kLayers = ".layers";
  static constexpr const char* kWidth = ".width";

  Table table;
  std::map<std::string, std::string> parameters, metrics;  // They map names to column names.

  static TrialTable of(const std::vector<Trial>& trials);

  size_t rows() const { return table.rows(); }
  // These two return null if no trial has the name.
  const Column* parameter(const std::string& name) const;
  const Column* metric(const std::string& name) const;

  int64_t number(size_t row) const { return static_cast<int64_t>(table.columns[0].numbers[row]); }
  TrialState state(size_t row) const {
    return static_cast<TrialState>(table.columns[3].codes[row]);
  }
  // Returns NaN if the trial has no score.
  double score(size_t row) const { return table.columns[4].numbers[row]; }

  std::vector<size_t> rows_in(TrialState wanted) const;
  // Complete trials come first, and those without a score last. Ties go to the earliest.
  void sort_best_first(std::vector<size_t>& chosen, engine::Direction direction) const;
  // Returns those of the rows that none of the others dominates, best first.
  std::vector<size_t> pareto_rows(std::span<const size_t> chosen,
                                  const engine::Objectives& objectives) const;
};

// Makes the levels of a text column distinct, and sorts them so that [8] comes before [16].
Column in_natural_order(Column column);

// Returns a column's numbers, or the codes of its text, with NaN where a value is missing.
std::vector<double> coordinates_of(const Column& column);

// A StoredTrial is a trial as the database holds it, with its JSON not yet parsed.
struct StoredTrial {
  Trial fields;  // It lacks the configuration and the metrics.
  std::string_view config, metrics;

  // Returns the same text as dump(Trial::json()).
  std::string json() const;
};

class TrialTableBuilder {
 public:
  TrialTableBuilder();

  // Throws InputError if its JSON is damaged.
  void add(const StoredTrial& trial);
  TrialTable finish() &&;

 private:
  // This builds a column for each key of some JSON objects, in the order of first appearance.
  class JsonColumns {
   public:
    void add(std::string_view json, size_t row);
    // Moves the columns into the table, and returns the names that they got there.
    std::map<std::string, std::string> move_onto(Table& table, const std::string& prefix);

   private:
    struct Member {
      std::string name;
      bool is_network;  // If so, its values are lists of widths.
      Column column;
      std::unordered_map<std::string, int> codes;  // [text]
      std::vector<search::Layers> networks;        // [code]

      void set_text(const std::string& text, size_t row);
    };

    std::vector<Member> members_;
  };

  Table fields_;
  JsonColumns parameters_, metrics_;
};

}  // namespace lockstep::results
