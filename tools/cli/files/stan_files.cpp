// This file writes a posterior's draws as CmdStan's CSV files.
#include <fstream>

#include "base/version.hpp"
#include "tools/cli/files/exporting.hpp"
#include "tools/cli/files/saving.hpp"
#include "tools/cli/files/table_writer.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kGenerator = "# generator = lockstep";

// The first chain's file is `path` itself, and the others get the suffixes _2, _3 and so on.
fs::path file_of_chain(fs::path path, size_t index) {
  if (index == 0) return path;
  return path.replace_filename(
      fmt::format("{}_{}{}", path.stem().string(), index + 1, path.extension().string()));
}

void require_replaceable(const fs::path& path, std::string_view mark, size_t index) {
  std::string start(mark.size(), ' ');
  std::ifstream(path).read(start.data(), std::ssize(start));
  if (std::error_code absent; fs::exists(path, absent) && start != mark) {
    refuse("chain {} would overwrite {}, which is no earlier export. Choose another name.",
           index + 1, path.string());
  }
}

// Readers take the layout from the comments that CmdStan writes, or from its JSON file beside them.
constexpr int kStanMajorVersion = 2;
constexpr int kStanMinorVersion = 36;

fs::path config_of(fs::path path) {
  return path.replace_filename(path.stem().string() + "_config.json");
}

Json stan_config(const fs::path& file, size_t index, size_t draws) {
  const Json sample{{"num_samples", draws},
                    {"num_warmup", 0},
                    {"save_warmup", false},
                    {"thin", 1},
                    {"algorithm",
                     {{"value", "hmc"},
                      {"hmc", {{"engine", {{"value", "nuts"}, {"nuts", {{"max_depth", 31}}}}}}}}},
                    {"num_chains", 1}};
  return {{"generator", "lockstep " + version()},
          {"stan_major_version", std::to_string(kStanMajorVersion)},
          {"stan_minor_version", std::to_string(kStanMinorVersion)},
          {"stan_patch_version", "0"},
          {"model_name", "lockstep"},
          {"method", {{"value", "sample"}, {"sample", sample}}},
          {"id", index + 1},
          {"output", {{"file", file.filename().string()}}}};
}

// Adds the depth of a NUTS tree with as many steps. Our HMC builds no tree, but readers expect one.
Table with_tree_depth(Table chain) {
  const auto steps = std::ranges::find(chain.columns, "n_leapfrog__", &Column::name);
  Column depths{"treedepth__"};
  for (const double count : steps->numbers) {
    depths.numbers.push_back(std::ceil(std::log2(count + 1)));
  }
  chain.columns.insert(steps, std::move(depths));
  return chain;
}

void write_chain(const Table& chain, size_t index, FILE* file) {
  fmt::print(
      file,
      "{} {}\n# stan_version_major = {}\n# stan_version_minor = {}\n# stan_version_patch = 0\n"
      "# model = lockstep\n# method = sample\n#   sample\n"
      "#     num_samples = {}\n#     num_warmup = 0\n#     save_warmup = 0\n#     thin = 1\n"
      "#     algorithm = hmc\n#       max_depth = 31\n#       metric = unit_e\n# id = {}\n",
      kGenerator, version(), kStanMajorVersion, kStanMinorVersion, chain.rows(), index + 1);
  write_csv(chain, file,
            fmt::format(
                "# Adaptation terminated\n# Step size = {}\n# No free parameters for unit metric\n",
                chain.column("stepsize__").numbers[0]));
  fmt::print(file,
             "# \n#  Elapsed Time: 0 seconds (Warm-up)\n#                0 seconds (Sampling)\n#   "
             "             0 seconds (Total)\n# \n");
}

}  // namespace

Names save_stan_files(const std::vector<Table>& chains, const fs::path& path) {
  std::error_code absent;
  if (fs::exists(path, absent) && !fs::is_regular_file(path, absent)) {
    refuse(
        "each chain takes a file, named after {}, which is not one. Give a name such as fit.csv.",
        path.string());
  }
  if (const fs::path stale = file_of_chain(path, chains.size()); fs::exists(stale, absent)) {
    refuse("{} would pass for one more of these {}. Remove it, or choose another name.",
           stale.string(), counted(chains.size(), "chain"));
  }
  for (size_t i = 0; i < chains.size(); ++i) {
    if (i > 0) require_replaceable(file_of_chain(path, i), kGenerator, i);
    require_replaceable(config_of(file_of_chain(path, i)), R"({"generator":"lockstep)", i);
  }
  Names files;
  for (size_t i = 0; i < chains.size(); ++i) {
    files.push_back(file_of_chain(path, i).string());
    save_stream(files.back(),
                [&](FILE* file) { write_chain(with_tree_depth(chains[i]), i, file); });
    save_text(config_of(files.back()), dump(stan_config(files.back(), i, chains[i].rows())) + "\n");
  }
  return files;
}

}  // namespace lockstep::cli
