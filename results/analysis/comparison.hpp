// Studies or trials side by side.
#pragma once

#include "results/records.hpp"

namespace lockstep {

// A column for each, with a heading. Settings that all share are left out.
struct Comparison {
  std::vector<Names> rows;
  Names cautions;  // where their scores do not measure the same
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

}  // namespace lockstep
