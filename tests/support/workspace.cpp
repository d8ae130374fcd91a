#include "tests/support/workspace.hpp"

#include <fstream>
#include <sstream>

#include "results/store/database/database.hpp"
#include "studies/config/study_file.hpp"
#include "studies/dataset/toy.hpp"
#include "studies/run/runner.hpp"
#include "tools/cli/files/table_writer.hpp"

namespace lockstep::test {
namespace {

constexpr const char* kStudy = R"(name: toy
seed: 3
data:
  path: events.csv
  target: label
  weight: weight
space:
  hidden: {layers: {min: 1, max: 2}, width: {min: 2, max: 12}}
  activation: [tanh, relu]
  learning_rate: {min: 1e-3, max: 1e-1, log: true}
  dropout: [0, 0.1]
  epochs: 3
search: {method: hill_climb, trials: 12, population: 6}
)";

}  // namespace

std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(nothing was refused)";
}

testing::Matcher<const std::string&> says(const Names& parts) {
  std::vector<testing::Matcher<const std::string&>> each;
  for (const std::string& part : parts) each.push_back(testing::HasSubstr(part));
  return testing::AllOfArray(each);
}

std::string table(const std::string& header, int rows, const std::function<std::string(int)>& row) {
  std::string text = header + "\n";
  for (int i = 0; i < rows; ++i) text += row(i) + "\n";
  return text;
}

std::filesystem::path shared_folder() {
  const char* named = std::getenv("LOCKSTEP_SHARED");
  return named == nullptr ? "../shared" : named;
}

Workspace::Workspace() {
  std::string pattern = std::filesystem::temp_directory_path() / "lockstep-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  folder_ = pattern;
  cli::save_csv(studies::generate_toy_events(300, 1), path("events.csv"));
  write("study.yaml", kStudy);
}

Workspace::~Workspace() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Workspace::write(const std::string& name, const std::string& content) const {
  std::ofstream(path(name), std::ios::binary) << content;
  return path(name);
}

std::string Workspace::read(const std::string& name) const {
  std::ostringstream content;
  content << std::ifstream(path(name), std::ios::binary).rdbuf();
  return content.str();
}

Warn Workspace::collect_warnings() {
  return [this](const std::string& message) { warnings_.push_back(message); };
}

studies::Study Workspace::load(const Names& overrides) {
  return studies::load_study(path("study.yaml"), overrides, collect_warnings());
}

studies::Study Workspace::load_table(const std::string& csv, const std::string& data) {
  write("events.csv", csv);
  write("study.yaml",
        "data: {path: events.csv, " + data + "}\nspace: {hidden: [4], epochs: 5, batch_size: 8}\n");
  warnings_.clear();
  return load();
}

results::StudySummary Workspace::run(const studies::Study& study, kernels::Device& device,
                                     const std::string& database,
                                     const kernels::StopSignal& interrupt) {
  studies::Profile profile;
  return studies::run_study(
      study, device, path(database),
      {interrupt, collect_warnings(), [](const studies::RunProgress&) {}, profile});
}

results::StudySummary Workspace::run(const Names& overrides, const std::string& database) {
  return run(load(overrides), *engine::open_device({"cpu", 2}, collect_warnings()), database);
}

Names Workspace::query(const std::string& sql, const std::string& database) const {
  results::sqlite::Connection db = results::open_for_reading(path(database));
  results::sqlite::Statement statement = db.prepare(sql);
  Names rows;
  while (statement.step()) {
    std::string& row = rows.emplace_back(statement.text(0));
    for (int i = 1; i < statement.columns(); ++i) row += "|" + statement.text(i);
  }
  return rows;
}

Names Workspace::history(const std::string& database) const {
  return query(
      "SELECT trial, generation, parent, state, score, config, metrics, "
      "(SELECT group_concat(series) FROM curve_rows WHERE trial = trials.trial), "
      "(SELECT hex(model) FROM models WHERE trial = trials.trial) FROM trials ORDER BY trial",
      database);
}

}  // namespace lockstep::test
