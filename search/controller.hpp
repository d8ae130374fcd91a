// Controllers: ask for a generation of configurations, and tell what they scored.
#pragma once

#include "search/outcome.hpp"
#include "search/space/space.hpp"

namespace lockstep {

struct Proposal {
  Config config;
  std::optional<int64_t> parent;  // the trial that it was derived from
};

// What a controller proposes follows from its settings and the generations that it has been told.
// A study therefore resumes by telling a new controller the stored ones.
class Controller {
 public:
  virtual ~Controller() = default;

  // Up to `count` configurations that it has not seen. Empty when there are none left.
  virtual std::vector<Proposal> ask(int count) = 0;
  // One whole generation, in the order of its trials.
  virtual void tell(std::span<const Outcome> generation) = 0;
};

// See bracket.hpp.
enum class Pruning { kNone, kHalving, kHyperband, kBreeding };

struct SearchSettings {
  uint64_t seed = 0;
  int population = 0;
  int points = 5;         // of a grid, along a range without a step
  int restart_after = 3;  // generations of a climb without a better trial

  Pruning pruning = Pruning::kNone;
  int rounds = 3;
  int factor = 3;  // of halving: one in this many survives, and trains this much more
  bool prunes_over_events = false;
};

struct Method {
  std::string name;
  int default_population;
  bool ends_by_itself;  // and so needs no budget
  Names own_settings;   // the keys under `search` that only this method reads
  std::string help;
  std::unique_ptr<Controller> (*make)(const Space&, const SearchSettings&);
  Pruning pruning = Pruning::kNone;  // that it always has
};

constexpr const char* kDefaultMethod = "tpe";

const std::vector<Method>& methods();

std::unique_ptr<Controller> make_grid(const Space& space, const SearchSettings& settings);
std::unique_ptr<Controller> make_random(const Space& space, const SearchSettings& settings);
std::unique_ptr<Controller> make_sobol(const Space& space, const SearchSettings& settings);
std::unique_ptr<Controller> make_tpe(const Space& space, const SearchSettings& settings);
std::unique_ptr<Controller> make_hill_climb(const Space& space, const SearchSettings& settings);

}  // namespace lockstep
