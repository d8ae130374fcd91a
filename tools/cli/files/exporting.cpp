#include "tools/cli/files/exporting.hpp"

#include "engine/calibration/calibration.hpp"
#include "results/exports/model_files.hpp"
#include "results/exports/optuna.hpp"
#include "studies/stored/stored_study.hpp"
#include "tools/cli/files/saving.hpp"
#include "tools/cli/files/table_writer.hpp"

namespace lockstep::cli {
namespace {

ExportResult export_draws(const engine::Model& model, const std::string& path) {
  constexpr size_t kFilesShown = 4;
  const std::vector<Table> chains = engine::model_as<engine::PosteriorSample>(model).draws();
  const Names files = save_stan_files(chains, path);
  return {{{"files", files}, {"draws", chains.front().rows()}},
          fmt::format("{} of {}, a file for each: {}", counted(chains.size(), "chain"),
                      counted(chains.front().rows(), "draw"), join(files, kFilesShown))};
}

ExportResult export_toys(const engine::Model& model, const std::string& path) {
  const Table toys = engine::model_as<engine::ToyResults>(model).toys();
  save_csv(toys, path);
  return {{{"files", {path}}, {"toys", toys.rows()}},
          fmt::format("{} to {}", counted(toys.rows(), "toy"), path)};
}

std::string network_file(const engine::Model& model, const results::ExportOptions& options,
                         const std::string& format, const std::filesystem::path& path,
                         const Warn& warn) {
  if (format == "onnx") return results::onnx_file(model, options, warn);
  if (format == "tmva") return results::tmva_weight_file(model, options, warn);
  return results::cpp_header(model, options, path.stem().string());
}

ExportResult export_networks(const engine::Model& model, const results::StudyRecord& study,
                             const std::string& format, const std::string& path,
                             std::vector<double> levels, const Warn& warn) {
  if (levels.empty() && format != "tmva" && engine::Calibration::of(model).intervals) {
    levels = {0.05, 0.95};
  }
  const Json split = Json::parse(study.definition).at("data").value("split", Json::object());
  const results::ExportOptions options{
      studies::missing_values_of(study), std::move(levels),
      split.contains("event_number") ? split.value("folds", 0) : 0};
  const std::string content = network_file(model, options, format, path, warn);
  save_text(path, content);
  const size_t networks =
      engine::count_networks(engine::model_as<engine::NetworkExport>(model).networks());
  if (format == "tmva" && !path.ends_with(".xml")) {
    warn("TMVA reads this file only if its name ends in .xml.");
  }
  return {{{"files", {path}}, {"networks", networks}},
          fmt::format("{} to {}", counted(networks, "network"), path)};
}

}  // namespace

const Names& trial_formats() {
  static const Names formats{"optuna", "csv"};
  return formats;
}

ExportResult export_model_file(const engine::Model& model, const results::StudyRecord& study,
                               const std::string& format, const std::string& path,
                               const std::vector<double>& levels, const Warn& warn) {
  const Names formats{"onnx", "cpp", "tmva", "stan-csv", "toys"};
  if (!contains(formats, format)) {
    refuse("a model has no format {}. {}", quote(format), suggest(format, formats));
  }
  protect_events(path, "export", studies::files_of(study));
  std::ranges::for_each(model.warnings(), warn);
  if (format == "toys") return export_toys(model, path);
  return format == "stan-csv" ? export_draws(model, path)
                              : export_networks(model, study, format, path, levels, warn);
}

ExportResult export_trials(const results::StudyReader& reader, const std::string& format,
                           const std::string& path) {
  protect_events(path, "export", studies::files_of(reader.study()));
  const results::TrialTable trials = reader.table();
  if (trials.rows() == 0) refuse("study {} has no trial yet.", quote(reader.study().name));
  if (format == "csv") {
    reader.end_snapshot();
    save_csv(trials.table, path);
  } else {
    if (is_written_in_place(path)) {
      refuse("a database must be a file of its own, and {} is a pipe or a device.", path);
    }
    save_atomically(path, [&](const std::filesystem::path& name) {
      results::write_optuna_database(reader, reader.trials(), name);
    });
  }
  return {{{"files", {path}}, {"trials", trials.rows()}},
          fmt::format("{} to {}", counted(trials.rows(), "trial"), path)};
}

}  // namespace lockstep::cli
