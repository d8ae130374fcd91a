// A Plot is the data that one figure shows. The report draws it.
#pragma once

#include <optional>

#include "base/json.hpp"
#include "base/table/table.hpp"

namespace lockstep::engine {

struct Series {
  enum class Kind {
    kLine,
    kGuide,    // A guide is a dashed line to compare with.
    kOutline,  // In a histogram's outline, x has the bins' edges: one value more than y.
    kPoints,
    kBars,   // A bar runs from 0 to x, at the category y.
    kCells,  // A cell lies at the categories x and y.
    kRug,    // A rug marks the x axis where y is NaN.
  };

  Kind kind;
  std::string name;  // The legend shows it. Series of one name have one colour.
  std::vector<double> x, y;
  // Each of these is empty, or has a value for each point.
  std::vector<double> errors;  // They apply to y, or to a bar's length.
  std::vector<double> shades;  // They colour the points in place of the name.
  Names labels;                // They show on hover.
  bool is_below = false;       // If set, the series is in the lower panel.

  void add(double at, double value) {
    x.push_back(at);
    y.push_back(value);
  }
};

struct Plot {
  struct Axis {
    std::string label;
    bool is_log = false;
    Names categories;  // If there are any, values are their indices.
    // It defaults to the data's. Values outside are marked at its ends.
    std::optional<Extent> range;
    bool may_be_log = false;   // If set, the reader may switch to a log scale.
    bool is_reversed = false;  // If set, low shades are the dark ones.

    Json json() const;
  };

  std::string section, title;
  std::string choice;  // Plots of one title share a frame, and the reader picks one by this.
  std::string note;
  Axis x, y, shade, below;
  std::vector<Series> series;

  // Numbers keep the digits that a plot can show. One that is not finite becomes null.
  Json json() const;
};

using Plots = std::vector<Plot>;

Json plots_json(const Plots& plots);

// A family asks for a plot of its trials with this. It is made if they have both columns.
struct TrialView {
  std::string title;
  Plot::Axis x, y;  // Their labels name a hyperparameter or a metric.
  // If not empty, a line for each value of this hyperparameter joins the lowest y at each x.
  std::string lines;
};

// Returns up to `max_rows` of the rows below `count`, evenly spaced.
std::vector<size_t> evenly_spaced(size_t count, size_t max_rows);

}  // namespace lockstep::engine
