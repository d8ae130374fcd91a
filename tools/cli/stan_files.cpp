#include "tools/cli/stan_files.hpp"

#include <fstream>

#include "base/error.hpp"
#include "base/version.hpp"
#include "tools/cli/table_writer.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kGenerator = "# generator = lockstep";

// The first chain has the name itself.
fs::path file_of_chain(fs::path path, size_t index) {
  if (index == 0) return path;
  return path.replace_filename(
      fmt::format("{}_{}{}", path.stem().string(), index + 1, path.extension().string()));
}

bool is_an_export(const fs::path& path) {
  std::string start(kGenerator.size(), ' ');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return start == kGenerator;
}

// Readers take the layout from the comments that CmdStan puts first.
std::string stan_comments(size_t index, size_t draws) {
  return fmt::format(
      "{} {}\n# model = lockstep\n# method = sample\n#   sample\n"
      "#     num_samples = {}\n#     num_warmup = 0\n#     save_warmup = 0\n#     thin = 1\n"
      "#     algorithm = hmc\n# id = {}\n",
      kGenerator, version(), draws, index + 1);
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
  for (size_t i = 1; i < chains.size(); ++i) {
    if (const fs::path file = file_of_chain(path, i);
        fs::exists(file, absent) && !is_an_export(file)) {
      refuse("chain {} would overwrite {}, which is no earlier export. Choose another name.", i + 1,
             file.string());
    }
  }
  Names files;
  for (size_t i = 0; i < chains.size(); ++i) {
    files.push_back(file_of_chain(path, i).string());
    save_csv(chains[i], files.back(), stan_comments(i, chains[i].rows()));
  }
  return files;
}

}  // namespace lockstep::cli
