// This file chooses the search of `lockstep tune`, and shares out its time.
#pragma once

#include "studies/study.hpp"

namespace lockstep::studies {

struct SearchRequest {
  std::optional<double> seconds;  // This limits the whole command.
  std::optional<int64_t> trials;
  bool is_for_tmva = false;
  bool is_amount = false;  // If set, no prediction should be negative.
  const Node& given;       // These keys of the study are set already.
  // Unless this is empty, the method is that of this stored study, whose space is given.
  std::string stored_definition;
};

// Returns the keys of the space that are set, as an object.
Json given_space(const Node& root);

// An override can remove keys from the planned space. This removes them from growth and presets.
void restrict_to_space(const Json& space, Json& search);

// Returns keys of a study file, for a study that has only its events so far. The budget changes
// none of the trials, unless the user has chosen the method, population, pruning or folds.
Json plan_search(const Study& study, const kernels::Device& device, const SearchRequest& request);

}  // namespace lockstep::studies
