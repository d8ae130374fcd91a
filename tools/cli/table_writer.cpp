#include "tools/cli/table_writer.hpp"

#include <unistd.h>

#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/json.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

std::string csv_cell(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos && !text.starts_with('#')) return text;
  std::string cell = "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

bool is_database(const fs::path& path) {
  constexpr std::string_view kSignature = "SQLite format 3";
  std::string start(kSignature.size(), ' ');
  std::ifstream(path).read(start.data(), std::ssize(start));
  return start == kSignature;
}

void write_csv_file(const Table& table, const fs::path& file_name, const std::string& shown,
                    const std::string& preamble) {
  std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(file_name.c_str(), "w"), std::fclose);
  if (!file) refuse("cannot write {}: {}.", shown, std::strerror(errno));
  fmt::print(file.get(), "{}", preamble);
  write_csv(table, file.get());
  if (std::fclose(file.release()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + shown);
  }
}

}  // namespace

void write_csv(const Table& table, FILE* to) {
  const auto write_line = [&](auto text_of) {
    std::string line;
    for (const Column& column : table.columns) line += csv_cell(text_of(column)) + ',';
    line.back() = '\n';
    fmt::print(to, "{}", line);
  };
  write_line([](const Column& column) { return column.name; });
  for (size_t row = 0; row < table.rows(); ++row) {
    write_line([&](const Column& column) { return column.text(row); });
  }
}

void write_json_rows(const Table& table, FILE* to) {
  fmt::print(to, "[");
  for (size_t row = 0; row < table.rows(); ++row) {
    Json object;
    for (const Column& column : table.columns) {
      object[column.name] = column.is_text ? Json(column.text(row)) : Json(column.numbers[row]);
    }
    fmt::print(to, "{}{}", row == 0 ? "" : ",\n", dump(object));
  }
  fmt::print(to, "]\n");
}

void save_csv(const Table& table, const fs::path& path, const std::string& preamble) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(path, error);
  if (fs::is_regular_file(path, error) && is_database(path)) {
    refuse("{} is a database, and is left as it is. Choose another name.", path.string());
  }
  // Renaming would replace a link, a pipe or a device instead of writing to it.
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    write_csv_file(table, path, path.string(), preamble);
    return;
  }
  const fs::path temporary = fmt::format("{}.{}.tmp", path.string(), getpid());
  try {
    write_csv_file(table, temporary, path.string(), preamble);
    fs::rename(temporary, path);
  } catch (...) {
    fs::remove(temporary, error);
    throw;
  }
}

}  // namespace lockstep::cli
