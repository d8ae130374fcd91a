// A TunePlan turns a table and a few command-line options into a whole study.
#pragma once

#include "studies/config/study_file.hpp"
#include "studies/start.hpp"

namespace lockstep::studies {

struct TuneRequest {
  // A Flag is a command-line option, with the key of the study file that it sets.
  struct Flag {
    std::string key, flag;
    Names values;
  };

  std::string data;
  std::vector<Flag> flags;
  std::optional<double> seconds;  // This limits the whole command.
  std::optional<int64_t> trials;
  Names overrides;  // Each is KEY=VALUE, and wins over everything else.
  bool is_for_tmva = false;
  std::optional<OwnMetric> metric;
  size_t ranks = 1;  // So many processes share the trials.
};

// Returns the request as a study file, before anything is known of its table.
Node requested_keys(const TuneRequest& request);

// The default name is the stem of the table's file.
std::string default_name_of(const TuneRequest& request);

// The study follows from the request, the table and the kind, size and number of the devices, and
// from nothing that is timed.
class TunePlan {
 public:
  // Reads the table. Throws InputError for any error in it or in the request.
  TunePlan(TuneRequest request, const ResumeState& earlier, const Warn& warn);

  // Call this once.
  Study complete(const kernels::Device& device, size_t devices, const Warn& warn);
  // Takes the first of NAME, NAME-2, ... that is free among the `stored` studies, or is this very
  // study. A name that the request gave stays.
  void choose_name(Study& study, std::span<const results::StudyRecord> stored, const Warn& warn);
  // After complete(), this returns a study file for `folder` that `run` would take the same way.
  std::string study_file(const std::filesystem::path& folder) const;

 private:
  void suggest(std::string_view key, const Json& value);
  void apply_overrides();
  void suggest_split();
  void suggest_regression(const Study& study, const std::string& objective);
  void suggest_search(const Study& study, const kernels::Device& device, size_t devices,
                      bool is_amount);

  TuneRequest request_;
  Node root_;
  std::shared_ptr<const engine::Family> family_;
  std::string
      first_edition_;  // This is the definition of such a stored study, if this resumes one.
  RawDataset raw_;
};

}  // namespace lockstep::studies
