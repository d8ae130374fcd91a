// This file looks for signs that events are not what their owner thinks. Each gives only a warning,
// since any may be intended.
#pragma once

#include "studies/config/data_section.hpp"

namespace lockstep::studies {

void warn_of_suspect_events(const engine::Events& events, const DataSpec& spec, const Warn& warn);

}  // namespace lockstep::studies
