// A posterior's draws as CmdStan's CSV files.
#pragma once

#include <filesystem>

#include "base/table/table.hpp"

namespace lockstep::cli {

// One for each chain, named after `path`. Returns their names.
Names save_stan_files(const std::vector<Table>& chains, const std::filesystem::path& path);

}  // namespace lockstep::cli
