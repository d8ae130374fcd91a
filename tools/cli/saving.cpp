#include "tools/cli/saving.hpp"

#include <unistd.h>

#include <fstream>
#include <memory>

#include "base/error.hpp"
#include "base/write_error.hpp"
#include "tools/cli/interrupt.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

bool is_database(const fs::path& path) {
  constexpr std::string_view kSignature = "SQLite format 3";
  std::string start(kSignature.size(), ' ');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return start == kSignature;
}

}  // namespace

void save_whole(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  std::error_code absent;
  const fs::file_status status = fs::symlink_status(path, absent);
  if (fs::is_regular_file(path, absent) && is_database(path)) {
    refuse("{} is a database, and is left as it is. Choose another name.", path.string());
  }
  if (fs::exists(status) && access(path.c_str(), W_OK) != 0 && errno != ENOENT) {
    fail_to_write(path, errno);
  }
  try {
    // Renaming would replace a link, a pipe or a device instead of writing to it.
    if (fs::exists(status) && !fs::is_regular_file(status)) {
      write(path);
      return;
    }
    const PassingFile temporary(fmt::format("{}.{}.tmp", path.string(), getpid()));
    write(temporary.path());
    if (fs::exists(status)) fs::permissions(temporary.path(), status.permissions(), absent);
    fs::rename(temporary.path(), path);
  } catch (const std::system_error& error) {
    fail_to_write(path, error.code().value());
  }
}

void protect_events(const fs::path& output, std::string_view result, const Names& files) {
  std::error_code absent;
  for (const std::string& file : files) {
    if (fs::is_regular_file(output, absent) && fs::equivalent(output, file, absent)) {
      refuse("the {} would overwrite the events in {}. Choose another name.", result, file);
    }
  }
}

void save_stream(const fs::path& path, const std::function<void(FILE*)>& write) {
  save_whole(path, [&](const fs::path& name) {
    std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(name.c_str(), "w"), std::fclose);
    if (file) write(file.get());
    if (!file || std::ferror(file.get()) != 0 || std::fclose(file.release()) != 0) {
      throw std::system_error(errno, std::generic_category());
    }
  });
}

void save_text(const fs::path& path, std::string_view content) {
  save_stream(path, [&](FILE* file) { std::fwrite(content.data(), 1, content.size(), file); });
}

}  // namespace lockstep::cli
