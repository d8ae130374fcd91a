#include "base/system/companion_files.hpp"

#include <dlfcn.h>

#include <sstream>
#include <vector>

namespace lockstep::inline base {

std::optional<std::filesystem::path> find_companion(std::string_view name) {
  namespace fs = std::filesystem;
  std::error_code absent;
  std::vector folders{fs::read_symlink("/proc/self/exe", absent).parent_path()};
  if (Dl_info module{}; dladdr(reinterpret_cast<void*>(&find_companion), &module) != 0) {
    folders.insert(folders.begin(), fs::path(module.dli_fname).parent_path());
  }
  const char* path = std::getenv("PATH");
  std::istringstream listed(path == nullptr ? "" : path);
  for (std::string folder; std::getline(listed, folder, ':');) folders.emplace_back(folder);
  for (const fs::path& folder : folders) {
    for (const fs::path& file : {folder / name, folder / "../lib/lockstep" / name}) {
      if (folder.is_absolute() && fs::is_regular_file(file, absent)) return file;
    }
  }
  return std::nullopt;
}

}  // namespace lockstep::inline base
