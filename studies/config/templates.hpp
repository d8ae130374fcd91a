// This file fills the templates of a fit from their samples.
#pragma once

#include "base/node.hpp"

namespace lockstep::studies {

// Replaces each template's `path` and its companions by the `counts` of its histogram, so that the
// stored study and its model need that file no more.
void fill_templates(Node& root, const Warn& warn);

}  // namespace lockstep::studies
