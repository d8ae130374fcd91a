#include "tools/cli/files/saving.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <memory>

#include "base/error.hpp"
#include "base/system/write_error.hpp"
#include "results/store/database/database.hpp"
#include "results/store/reader.hpp"
#include "studies/stored/stored_study.hpp"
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

// Returns the end of a chain of links, which need not exist, or nothing for a link under /proc.
std::optional<fs::path> resolve_links(fs::path path) {
  constexpr int kMaxLinks = 40;
  std::error_code absent;
  for (int followed = 0; fs::is_symlink(path, absent); ++followed) {
    if (followed == kMaxLinks) fail_to_write(path, ELOOP);
    const fs::path folder = fs::canonical(fs::absolute(path).parent_path());
    if (folder.string().starts_with("/proc/")) return std::nullopt;
    path = folder / fs::read_symlink(path);
  }
  return path;
}

// Returns the name of a study in the database that reads its events from `file`, if there is one.
std::optional<std::string> study_that_reads(const fs::path& file, const fs::path& database) {
  std::error_code absent;
  if (database.extension() != ".db" || !fs::is_regular_file(database, absent) ||
      !is_database(database)) {
    return std::nullopt;
  }
  try {
    results::sqlite::Connection db = results::open_for_reading(database);
    for (const std::string& name : results::study_names(db)) {
      for (const std::string& events : studies::files_of(results::StudyReader(db, name).study())) {
        if (fs::equivalent(file, events, absent)) return name;
      }
    }
  } catch (const InputError&) {
    return std::nullopt;  // The database belongs to another program.
  }
  return std::nullopt;
}

bool have_same_bytes(const fs::path& one, const fs::path& other) {
  std::ifstream first(one, std::ios::binary);
  std::ifstream second(other, std::ios::binary);
  using Bytes = std::istreambuf_iterator<char>;
  return std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

void protect_nearby_studies(const fs::path& file, const fs::path& replacement) {
  std::error_code absent;
  for (const fs::path& folder : {fs::path("."), fs::absolute(file).parent_path()}) {
    for (const fs::path& database : fs::directory_iterator(folder, absent)) {
      const std::optional<std::string> study = study_that_reads(file, database);
      if (!study || have_same_bytes(file, replacement)) continue;
      refuse(
          "{} holds the events of study {} in {}, and is left as it is. Choose another name, or "
          "remove it first.",
          file.string(), quote(*study), database.lexically_normal().string());
    }
  }
}

}  // namespace

bool is_written_in_place(const fs::path& path) {
  std::error_code absent;
  return (fs::exists(path, absent) && !fs::is_regular_file(path, absent)) || !resolve_links(path);
}

void save_atomically(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  std::error_code absent;
  const fs::file_status status = fs::status(path, absent);
  if (fs::is_regular_file(status) && is_database(path)) {
    refuse("{} is a database, and is left as it is. Choose another name.", path.string());
  }
  if (fs::exists(status) && access(path.c_str(), W_OK) != 0) fail_to_write(path, errno);
  try {
    if (is_written_in_place(path)) {
      write(path);
      return;
    }
    const fs::path file = resolve_links(path).value_or(path);
    const TempFile temporary(fmt::format("{}.{}.tmp", file.string(), getpid()));
    write(temporary.path());
    if (fs::exists(status)) {
      protect_nearby_studies(file, temporary.path());
      fs::permissions(temporary.path(), status.permissions(), absent);
    }
    fs::rename(temporary.path(), file);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::broken_pipe) throw;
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
  save_atomically(path, [&](const fs::path& name) {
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
