// An edition fixes the rules by which a study's events are split and trained on. A stored study
// keeps its edition, so that it can resume. docs/reference/studies.md lists the differences.
#pragma once

namespace lockstep::engine {

enum class Edition { kFirst = 1, kSecond = 2 };

constexpr Edition kLatestEdition = Edition::kSecond;

}  // namespace lockstep::engine
