// A temporary folder with a study in it.
#pragma once

#include <gmock/gmock.h>

#include <atomic>

#include "results/records.hpp"
#include "studies/study.hpp"

namespace lockstep::test {

// The message of the InputError that `action` throws, or a note that there was none.
std::string refusal(const std::function<void()>& action);

// Matches text that holds every one of these.
testing::Matcher<const std::string&> says(const Names& parts);

// With the data and studies that some tests read: LOCKSTEP_SHARED, or ../shared.
std::filesystem::path shared_folder();

// CSV text. `row` gives each line from its number.
std::string table(const std::string& header, int rows, const std::function<std::string(int)>& row);

// Raised once it has been asked this often.
class Countdown final : public kernels::StopSignal {
 public:
  explicit Countdown(int questions) : left_(questions) {}
  bool raised() const override { return left_-- <= 0; }

 private:
  mutable std::atomic<int> left_;
};

class Workspace {
 public:
  // With events.csv, which holds toy events, and a study.yaml that climbs over tiny networks.
  Workspace();
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  std::string path(const std::string& name) const { return folder_ / name; }
  std::string write(const std::string& name, const std::string& content) const;
  std::string read(const std::string& name) const;

  Study load(const Names& overrides = {});
  // Replaces both files with a study of this table. `data` holds keys besides the path.
  Study load_table(const std::string& csv, const std::string& data = "target: y");

  StudySummary run(const Study& study, kernels::Device& device, const std::string& database,
                   const kernels::StopSignal& interrupt = kernels::NeverStop());
  // On the CPU.
  StudySummary run(const Names& overrides = {}, const std::string& database = "study.db");

  // Each row's cells, joined with "|".
  Names query(const std::string& sql, const std::string& database = "study.db") const;
  // Everything about the trials that must repeat.
  Names history(const std::string& database = "study.db") const;

  const Names& warnings() const { return warnings_; }
  Warn collect_warnings();

 private:
  std::filesystem::path folder_;
  Names warnings_;
};

}  // namespace lockstep::test
