// A controller is asked for a generation of configurations, and is then told their scores. It is
// what Optuna calls a sampler. To add one, write it in samplers/ and list it in methods().
#pragma once

#include "search/growth.hpp"
#include "search/outcome.hpp"

namespace lockstep::search {

struct Proposal {
  Config config;
  std::optional<int64_t> parent;  // The configuration derives from this trial's.
};

// What a controller proposes follows from its settings and the generations that it has been told.
// A study therefore resumes by telling a new controller the stored ones.
class Controller {
 public:
  virtual ~Controller() = default;

  // Returns up to `count` configurations that it has not seen, and none once the space is
  // exhausted.
  virtual std::vector<Proposal> ask(int count) = 0;
  // Takes one whole generation, in the order of its trials.
  virtual void tell(std::span<const Outcome> generation) = 0;
  // If it does not, a generation can be told before it has trained, and the next proposed
  // meanwhile.
  virtual bool reads_scores() const { return true; }
};

// pruning/bracket.hpp describes these.
enum class Pruning { kNone, kHalving, kHyperband, kPbt };

struct SearchSettings {
  uint64_t seed = 0;
  int population = 0;
  int points = 5;         // A grid takes this many values from a range without a step.
  int restart_after = 3;  // A climb restarts after this many generations without a gain.
  double random_fraction =
      0;  // TPE draws this fraction of its later trials without regard to scores.

  Pruning pruning = Pruning::kNone;
  int rounds = 3;
  int factor = 3;  // Halving keeps one trial in this many, and trains it this many times as much.
  bool prunes_over_events = false;

  Growth growth;
};

struct Method {
  std::string name;
  int default_population;
  std::unique_ptr<Controller> (*make)(const Space&, const SearchSettings&);
  std::string help;
  Pruning pruning = Pruning::kNone;  // The method always prunes in this way.
  Names own_settings;                // Only this method reads these keys under `search`.
  bool is_exhaustive = false;        // If so, it needs no budget.
};

constexpr const char* kDefaultMethod = "tpe";

const std::vector<Method>& methods();
// This one proposes nothing. A study has it if its trials come from others.
const Method& merged_method();

std::unique_ptr<Controller> make_grid(const Space& space, const SearchSettings& settings);
std::unique_ptr<Controller> make_random(const Space& space, const SearchSettings& settings);
std::unique_ptr<Controller> make_sobol(const Space& space, const SearchSettings& settings);
std::unique_ptr<Controller> make_tpe(const Space& space, const SearchSettings& settings);
std::unique_ptr<Controller> make_hill_climb(const Space& space, const SearchSettings& settings);

}  // namespace lockstep::search
