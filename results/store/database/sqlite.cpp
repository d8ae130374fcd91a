#include "results/store/database/sqlite.hpp"

#include <sqlite3.h>

#include <cstring>

#include "base/error.hpp"
#include "base/system/stopwatch.hpp"
#include "base/system/write_error.hpp"
#include "results/store/database/file_system.hpp"

namespace lockstep::results::sqlite {
namespace {

constexpr int kBusyMilliseconds = 60000;

[[noreturn]] void fail(sqlite3* db) {
  const char* name = sqlite3_db_filename(db, "main");
  const std::string file = name == nullptr ? "" : name;
  const std::string cause = sqlite3_errmsg(db);
  const int system_error = sqlite3_system_errno(db);
  switch (sqlite3_errcode(db)) {
    case SQLITE_AUTH: refuse("this database is open for reading only, so use SELECT.");
    case SQLITE_NOTADB: refuse("{} is not a lockstep database.", file);
    case SQLITE_CORRUPT:
      refuse("{} is damaged: {}. Restore it from a copy, or try sqlite3's .recover.", file, cause);
    case SQLITE_FULL: fail_to_write(file, ENOSPC);
    case SQLITE_NOMEM: throw std::bad_alloc();
    case SQLITE_BUSY:
      throw std::runtime_error(fmt::format(
          "another program has kept {} locked for {} s. Close it, and run the command again.", file,
          kBusyMilliseconds / 1000));
    case SQLITE_IOERR:
      if (system_error == ENOSYS) fail_without_locks(file);
      if (is_out_of_space(system_error)) fail_to_write(file, system_error);
      throw std::runtime_error(fmt::format(
          "{}: {}. See that its disk works and has room, and run the command again.", file, cause));
    case SQLITE_CANTOPEN:
      if (is_out_of_space(system_error)) fail_to_write(file, system_error);
      [[fallthrough]];
    case SQLITE_ERROR:
    case SQLITE_READONLY: refuse("{}: {}.", file, cause);
    default: throw std::runtime_error(fmt::format("{}: {}.", file, cause));
  }
}

void check(sqlite3* db, int status) {
  if (status != SQLITE_OK) fail(db);
}

int authorise_reading(void* /*context*/, int action, const char* name, const char* detail,
                      const char* /*database*/, const char* /*trigger*/) {
  // The first use of a table-valued function, such as json_each, asks to update the schema table.
  // Nothing can really write it while query_only is set.
  const bool declares_function = action == SQLITE_UPDATE && std::strcmp(name, "sqlite_master") == 0;
  const bool describes = action == SQLITE_PRAGMA && sqlite3_stricmp(name, "table_info") == 0;
  const bool computes = action == SQLITE_FUNCTION && std::strcmp(detail, "load_extension") != 0 &&
                        std::strcmp(detail, "fts3_tokenizer") != 0;  // Both run foreign code.
  const bool reads = action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE;
  return reads || computes || declares_function || describes ? SQLITE_OK : SQLITE_DENY;
}

// The URI has the absolute path, so that no name is taken for ":memory:".
std::string uri_of(const std::filesystem::path& path) {
  std::string uri = "file://";
  for (const unsigned char byte : std::filesystem::absolute(path).string()) {
    uri += byte == '/' ? "/" : fmt::format("%{:02x}", byte);
  }
  return uri;
}

}  // namespace

Statement::Statement(sqlite3_stmt* handle) : handle_(handle, sqlite3_finalize) {}

Statement& Statement::with_cells(std::span<const Cell> cells) {
  rewind();
  for (int index = 0; const Cell& cell : cells) {
    ++index;
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (!std::is_same_v<T, std::monostate>) this->bind(index, value);
        },
        cell);
  }
  return *this;
}

bool Statement::step() {
  const int status = sqlite3_step(handle_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) fail(sqlite3_db_handle(handle_.get()));
  return status == SQLITE_ROW;
}

void Statement::run() {
  while (step()) {
  }
}

int Statement::columns() const { return sqlite3_column_count(handle_.get()); }
std::string Statement::name(int column) const { return sqlite3_column_name(handle_.get(), column); }
int64_t Statement::integer(int column) const { return sqlite3_column_int64(handle_.get(), column); }
double Statement::real(int column) const { return sqlite3_column_double(handle_.get(), column); }

bool Statement::is_null(int column) const {
  return sqlite3_column_type(handle_.get(), column) == SQLITE_NULL;
}

std::string Statement::text(int column) const { return std::string(view(column)); }

std::string_view Statement::view(int column) const {
  const auto* start = reinterpret_cast<const char*>(sqlite3_column_text(handle_.get(), column));
  return {start, start + sqlite3_column_bytes(handle_.get(), column)};
}

Blob Statement::blob(int column) const {
  const auto* start = static_cast<const uint8_t*>(sqlite3_column_blob(handle_.get(), column));
  return {start, start + sqlite3_column_bytes(handle_.get(), column)};
}

Cell Statement::cell(int column) const {
  switch (sqlite3_column_type(handle_.get(), column)) {
    case SQLITE_INTEGER: return integer(column);
    case SQLITE_FLOAT: return real(column);
    case SQLITE_TEXT: return text(column);
    case SQLITE_BLOB: return blob(column);
    default: return {};
  }
}

void Statement::rewind() {
  sqlite3_reset(handle_.get());
  sqlite3_clear_bindings(handle_.get());
}

void Statement::bind(int index, int64_t value) {
  check(sqlite3_db_handle(handle_.get()), sqlite3_bind_int64(handle_.get(), index, value));
}

void Statement::bind(int index, double value) {
  check(sqlite3_db_handle(handle_.get()), sqlite3_bind_double(handle_.get(), index, value));
}

void Statement::bind(int index, std::string_view value) {
  check(sqlite3_db_handle(handle_.get()),
        sqlite3_bind_text64(handle_.get(), index, value.data(), value.size(), SQLITE_TRANSIENT,
                            SQLITE_UTF8));
}

void Statement::bind(int index, std::span<const uint8_t> value) {
  check(sqlite3_db_handle(handle_.get()),
        sqlite3_bind_blob64(handle_.get(), index, value.data(), value.size(), SQLITE_TRANSIENT));
}

Connection::Connection(const std::filesystem::path& path, bool create)
    : Connection(path, create ? SQLITE_OPEN_CREATE : 0, "") {}

Connection Connection::immutable(const std::filesystem::path& path) {
  return {path, 0, "?mode=ro&immutable=1"};
}

Connection::Connection(const std::filesystem::path& path, int flags, const char* query)
    : handle_(nullptr, sqlite3_close_v2) {
  // Readers too ask for write access, or they could not tidy away the WAL's files when they close.
  flags |= SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_URI;
  sqlite3* db = nullptr;
  const int status = sqlite3_open_v2((uri_of(path) + query).c_str(), &db, flags, nullptr);
  handle_.reset(db);
  if (status != SQLITE_OK) {
    const int error = sqlite3_system_errno(db);
    if (is_out_of_space(error)) fail_to_write(path, error);
    refuse("cannot open {}: {}.", path.string(), std::strerror(error));
  }
  sqlite3_busy_timeout(db, kBusyMilliseconds);
}

void Connection::execute(const std::string& script) {
  check(handle_.get(), sqlite3_exec(handle_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

void Connection::set_journal_mode(const std::string& mode) {
  constexpr int kPauseMilliseconds = 5;
  const std::string pragma = "PRAGMA journal_mode = " + mode;
  const Stopwatch clock;
  int status = SQLITE_OK;
  while ((status = sqlite3_exec(handle_.get(), pragma.c_str(), nullptr, nullptr, nullptr)) ==
             SQLITE_BUSY &&
         clock.seconds() * 1000 < kBusyMilliseconds) {
    sqlite3_sleep(kPauseMilliseconds);
  }
  check(handle_.get(), status);
}

Statement Connection::prepare(std::string_view sql) {
  const auto first_of = [&](std::string_view& rest) {
    sqlite3_stmt* handle = nullptr;
    const char* end = nullptr;
    check(handle_.get(), sqlite3_prepare_v2(handle_.get(), rest.data(),
                                            static_cast<int>(rest.size()), &handle, &end));
    rest.remove_prefix(end - rest.data());
    return handle == nullptr ? std::nullopt : std::optional<Statement>(handle);
  };
  std::optional<Statement> statement = first_of(sql);
  if (!statement || first_of(sql)) refuse("give exactly one SQL statement.");
  return std::move(*statement);
}

void Connection::make_query_only() {
  execute("PRAGMA query_only = 1");
  check(handle_.get(), sqlite3_set_authorizer(handle_.get(), authorise_reading, nullptr));
}

void Connection::end_snapshot() {
  if (sqlite3_get_autocommit(handle_.get()) != 0) return;
  check(handle_.get(), sqlite3_set_authorizer(handle_.get(), nullptr, nullptr));
  execute("COMMIT");
  make_query_only();
}

Transaction::Transaction(Connection& connection) : connection_(connection) {
  connection_.execute("BEGIN IMMEDIATE");
}

Transaction::~Transaction() {
  sqlite3* db = connection_.handle_.get();
  if (sqlite3_get_autocommit(db) == 0) sqlite3_exec(db, "ROLLBACK", nullptr, nullptr, nullptr);
}

void Transaction::commit() { connection_.execute("COMMIT"); }

}  // namespace lockstep::results::sqlite
