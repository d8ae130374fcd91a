// What a plot shows, as data. The report draws it.
#pragma once

#include <optional>

#include "base/json.hpp"
#include "base/table/table.hpp"

namespace lockstep {

struct Series {
  enum class Kind {
    kLine,
    kGuide,    // a dashed line to compare with
    kOutline,  // of a histogram: x has the bins' edges, and so one value more than y
    kPoints,
    kBars,   // from 0 to x, at the category y
    kCells,  // at the categories x and y
    kRug,    // strokes on the x axis, for values whose y is NaN
  };

  Kind kind;
  std::string name;  // in the legend; those of one name have one colour
  std::vector<double> x, y;
  // Each of these is empty, or has a value for each point.
  std::vector<double> errors;  // of y, or of a bar's length
  std::vector<double> shades;  // which colour it in place of its name
  Names labels;                // shown on hover
  bool is_below = false;       // in the lower panel

  void add(double at, double value) {
    x.push_back(at);
    y.push_back(value);
  }
};

struct Plot {
  struct Axis {
    std::string label;
    bool is_log = false;
    Names categories;             // if any, values are their indices
    std::optional<Extent> range;  // by default that of the values; others are marked at its ends
    bool may_be_log = false;      // at the reader's wish
    bool is_reversed = false;     // of shades: whether low values are the dark ones

    Json json() const;
  };

  std::string section, title;
  std::string choice;  // plots of one title share a frame, and the reader picks one by this
  std::string note;
  Axis x, y, shade, below;
  std::vector<Series> series;

  // With the digits that a plot can show. What is not finite is null.
  Json json() const;
};

using Plots = std::vector<Plot>;

Json plots_json(const Plots& plots);

// A family's wish for a plot of its trials. It is made if they have these two columns.
struct TrialView {
  std::string title;
  Plot::Axis x, y;  // whose labels name a hyperparameter or a metric
  // If not empty, a line for each value of this hyperparameter joins the lowest y at each x.
  std::string lines;
};

// Up to `most` of the rows below `count`, evenly spaced.
std::vector<size_t> evenly_spaced(size_t count, size_t most);

}  // namespace lockstep
