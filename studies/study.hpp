// A study that is ready to run: every name resolved, every default filled in, the events loaded.
#pragma once

#include "engine/family.hpp"
#include "search/budget.hpp"
#include "search/controller.hpp"
#include "studies/file/data_section.hpp"

namespace lockstep {

struct Study {
  std::string name;
  const Family* family = nullptr;
  Config settings;  // the family's

  DataSpec data;
  Events events;
  size_t file_columns = 0;  // of the first data file, used or not

  Space space;
  MetricInfo objective;
  const Method* method = nullptr;
  SearchSettings search;
  Budget budget;
  int64_t keep_models = 10;

  // The configurations that the method can reach, or kContinuous.
  double space_size() const {
    return (method->ends_by_itself ? space.on_grid(search.points) : space).size();
  }
};

}  // namespace lockstep
