// This file decides whether a target of numbers holds classes or a quantity.
#pragma once

#include "base/error.hpp"
#include "engine/data/edition.hpp"
#include "engine/data/events.hpp"

namespace lockstep::studies {

// Only the rows that `is_used` marks decide. docs/reference/studies.md states the rules.
engine::Task guess_task(const Column& target, std::span<const Column> features,
                        const std::vector<bool>& is_used, engine::Edition edition,
                        const Warn& warn);

}  // namespace lockstep::studies
