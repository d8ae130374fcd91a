// A comparison shows studies or trials side by side.
#pragma once

#include "results/records.hpp"

namespace lockstep::results {

// Each study or trial has a column with a heading. Settings that all have in common are left out.
struct Comparison {
  std::vector<Names> rows;
  Names warnings;  // They say why the scores may not be comparable.
};

struct ComparedStudy {
  std::string heading;
  StudySummary summary;
};

struct ComparedTrial {
  std::string heading;
  StudyRecord study;
  Trial trial;
};

Comparison side_by_side(const std::vector<ComparedStudy>& studies);
Comparison side_by_side(const std::vector<ComparedTrial>& trials);

}  // namespace lockstep::results
