// This is the one header that a C++ program needs to run a study and use its model. It is installed
// as <lockstep/lockstep.hpp>.
#pragma once

#include <filesystem>

#include "lockstep/engine/devices.hpp"
#include "results/records.hpp"

namespace lockstep {

using engine::value_of;
using results::StudySummary;

void warn_on_stderr(const std::string& message);

struct RunOptions {
  std::filesystem::path database = "lockstep.db";
  Names overrides;  // Each is KEY=VALUE, as --set takes it.
  DeviceChoice device;
  // Once it is raised, the run stores what has ended and returns. Running it again resumes it.
  const kernels::StopSignal* stop = nullptr;
  Warn warn = warn_on_stderr;
};

// These throw InputError for a bad study, table or database, and std::runtime_error for the rest.

// Runs a study file, or resumes it.
StudySummary run_study_file(const std::filesystem::path& path, const RunOptions& options = {});
// Runs the text of a study file, with these events in place of data.path.
StudySummary run_study_on(const Table& events, const std::string& yaml,
                          const RunOptions& options = {});

struct PredictOptions {
  std::filesystem::path database = "lockstep.db";
  std::optional<std::string> study;  // The default is the study that ran last.
  std::optional<int64_t> trial;      // The default is the final model.
  Warn warn = warn_on_stderr;
  std::optional<int64_t> result;  // This is a number from `lockstep results`.
  std::string device = "auto";    // A GPU predicts only large tables.
};

// Returns what `lockstep predict` would write for these events.
Table predict_table(const Table& events, const PredictOptions& options = {});

}  // namespace lockstep
