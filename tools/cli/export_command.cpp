// `export`: a stored model or a study's trials, in another program's format.
#include <nlohmann/json.hpp>

#include "results/database.hpp"
#include "results/exports/model_files.hpp"
#include "results/exports/optuna.hpp"
#include "studies/predict.hpp"
#include "studies/stored_study.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/output.hpp"
#include "tools/cli/saving.hpp"
#include "tools/cli/stan_files.hpp"
#include "tools/cli/table_writer.hpp"

namespace lockstep::cli {
namespace {

// What was written, for --json and in words.
struct Exported {
  Json facts;
  std::string words;
};

Exported export_trials(const StudyReader& reader, const Arguments& arguments,
                       const std::string& path) {
  if (arguments.trial) {
    refuse("--trial: --format {} holds all trials. Leave the flag out.", arguments.format);
  }
  const TrialTable trials = reader.table();
  if (trials.rows() == 0) refuse("study {} has no trial yet.", quote(reader.study().name));
  if (arguments.format == "csv") {
    save_csv(trials.table, path);
  } else {
    if (std::error_code absent;
        std::filesystem::is_symlink(path, absent) || std::filesystem::is_other(path, absent)) {
      refuse("a database must be a file of its own, and {} is a link, a pipe or a device.", path);
    }
    save_whole(path, [&](const std::filesystem::path& name) {
      write_optuna_database(reader, reader.trials(), name);
    });
  }
  return {{{"files", {path}}, {"trials", trials.rows()}},
          fmt::format("{} to {}", counted(trials.rows(), "trial"), path)};
}

Exported export_draws(const Model& model, const std::string& path) {
  constexpr size_t kFilesShown = 4;
  const std::vector<Table> chains = model.draws();
  const Names files = save_stan_files(chains, path);
  return {{{"files", files}, {"draws", chains.front().rows()}},
          fmt::format("{} of {}, a file for each: {}", counted(chains.size(), "chain"),
                      counted(chains.front().rows(), "draw"), join(files, kFilesShown))};
}

std::string network_file(const Model& model, const std::string& format,
                         const std::filesystem::path& path) {
  if (format == "onnx") return onnx_file(model, print_warning);
  if (format == "tmva") return tmva_weight_file(model, print_warning);
  return cpp_header(model, path.stem().string());
}

Exported export_networks(const Model& model, const std::string& format, const std::string& path) {
  const std::string content = network_file(model, format, path);
  save_stream(path, [&](FILE* file) { std::fwrite(content.data(), 1, content.size(), file); });
  const size_t networks = count_networks(model.networks());
  if (format == "tmva" && !path.ends_with(".xml")) {
    print_warning("TMVA reads this file only if its name ends in .xml.");
  }
  return {{{"files", {path}}, {"networks", networks}},
          fmt::format("{} to {}", counted(networks, "network"), path)};
}

Exported export_as_asked(const Arguments& arguments) {
  sqlite::Connection db = open_for_reading(arguments.database);
  const StudyReader reader(db, arguments.study);
  const std::string& format = arguments.format;
  const std::string path = arguments.output.value_or("");
  protect_events(path, "export", files_of(reader.study()));
  protect_events(path, "export", arguments.moved_data);
  if (format == "csv" || format == "optuna") return export_trials(reader, arguments, path);
  const std::unique_ptr<Model> model = chosen_model(reader, arguments.model(), print_warning);
  return format == "stan-csv" ? export_draws(*model, path) : export_networks(*model, format, path);
}

}  // namespace

int export_model(const Arguments& arguments) {
  const Exported exported = export_as_asked(arguments);
  if (arguments.json) {
    print_json(exported.facts);
  } else {
    fmt::print(stderr, "Wrote {}.\n", exported.words);
  }
  return kSuccess;
}

}  // namespace lockstep::cli
