// A Workspace is a temporary folder with a study in it.
#pragma once

#include <gmock/gmock.h>

#include <atomic>

#include "lockstep/engine/devices.hpp"
#include "studies/study.hpp"
#include "tests/support/backends.hpp"

namespace lockstep::test {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Returns the message of the InputError that `action` throws, or a note that there was none.
std::string refusal(const std::function<void()>& action);

// Matches text that holds every one of these.
testing::Matcher<const std::string&> says(const Names& parts);

// Returns LOCKSTEP_SHARED, or ../shared, which has the data and studies that some tests read.
std::filesystem::path shared_folder();

// Returns CSV text. `row` gives each line from its number.
std::string table(const std::string& header, int rows, const std::function<std::string(int)>& row);

// A Countdown is raised once it has been polled this often.
class Countdown final : public kernels::StopSignal {
 public:
  explicit Countdown(int polls) : left_(polls) {}
  bool raised() const override { return left_-- <= 0; }

 private:
  mutable std::atomic<int> left_;
};

class Workspace {
 public:
  // The folder starts with toy events in events.csv, and a study.yaml that searches tiny networks.
  Workspace();
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  std::string path(const std::string& name) const { return folder_ / name; }
  std::string write(const std::string& name, const std::string& content) const;
  std::string read(const std::string& name) const;

  studies::Study load(const Names& overrides = {});
  // Returns the message with which load() refuses these overrides.
  std::string load_error(const Names& overrides) {
    return refusal([&] { load(overrides); });
  }
  // Replaces both files with a study of this table. `data` holds keys besides the path.
  studies::Study load_table(const std::string& csv, const std::string& data = "target: y");

  results::StudySummary run(const studies::Study& study, kernels::Device& device,
                            const std::string& database,
                            const kernels::StopSignal& interrupt = kernels::NeverStop());
  // Runs study.yaml on the CPU.
  results::StudySummary run(const Names& overrides = {}, const std::string& database = "study.db");

  // Returns each row's cells, joined with "|".
  Names query(const std::string& sql, const std::string& database = "study.db") const;
  // Returns everything about the trials that must repeat.
  Names history(const std::string& database = "study.db") const;

  const Names& warnings() const { return warnings_; }
  Warn collect_warnings();

 private:
  std::filesystem::path folder_;
  Names warnings_;
};

class StudyTest : public testing::Test {
 protected:
  Workspace workspace_;
};

class StudyOnEachBackend : public OnEachBackend {
 protected:
  Workspace workspace_;
};

// Returns one back end of the GPU and the CPU's fastest, for families with a single precision.
inline auto one_backend_per_device() {
  return testing::Values(gpu_backends().front(), fastest_backends().back());
}

}  // namespace lockstep::test
