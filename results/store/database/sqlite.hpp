// These classes own SQLite's handles, and turn its errors into exceptions that name the file.
// SQLiteCpp's exceptions lack errno, by which a full disk is told from a missing lock.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace lockstep::results::sqlite {

using Blob = std::vector<uint8_t>;
using Cell = std::variant<std::monostate, int64_t, double, std::string, Blob>;

class Statement {
 public:
  explicit Statement(sqlite3_stmt* handle);

  // Rewinds, and binds the parameters in order. An empty optional is NULL.
  template <class... Values>
  Statement& with(const Values&... values) {
    rewind();
    if constexpr (sizeof...(values) > 0) {
      int index = 0;
      (bind(++index, values), ...);
    }
    return *this;
  }

  // Does the same with cells, such as those of another statement's row.
  Statement& with_cells(std::span<const Cell> cells);

  // Moves to the next row, if there is one.
  bool step();
  // Steps to the end.
  void run();

  int columns() const;
  std::string name(int column) const;
  bool is_null(int column) const;
  int64_t integer(int column) const;
  double real(int column) const;
  std::string text(int column) const;
  // The view is valid until the next step.
  std::string_view view(int column) const;
  Blob blob(int column) const;
  Cell cell(int column) const;

 private:
  void rewind();
  void bind(int index, int64_t value);
  void bind(int index, double value);
  void bind(int index, std::string_view value);
  void bind(int index, std::span<const uint8_t> value);

  template <class T>
  void bind(int index, const std::optional<T>& value) {
    if (value) bind(index, *value);
  }

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

// Only one thread at a time may use a connection and its statements.
class Connection {
 public:
  Connection(const std::filesystem::path& path, bool create);
  // Reads a file that nothing is writing, without locks and without making files beside it.
  static Connection immutable(const std::filesystem::path& path);

  // Runs any number of statements without parameters.
  void execute(const std::string& script);
  // Retries while the database is busy, which SQLite does not do for this setting.
  void set_journal_mode(const std::string& mode);
  // Throws InputError unless the text is exactly one statement.
  Statement prepare(std::string_view sql);
  // Makes the connection refuse any statement that does more than read.
  void make_query_only();
  // Ends a query-only connection's transaction, so that it holds no lock between statements.
  void end_snapshot();
  void keep_while_open(std::shared_ptr<const void> resource) { resource_ = std::move(resource); }

  template <class... Values>
  Statement query(std::string_view sql, const Values&... values) {
    Statement statement = prepare(sql);
    statement.with(values...);
    return statement;
  }

  // Returns the first cell of the first row, which must exist.
  template <class... Values>
  int64_t integer(std::string_view sql, const Values&... values) {
    Statement statement = query(sql, values...);
    statement.step();
    const int64_t value = statement.integer(0);
    statement.run();
    return value;
  }

 private:
  friend class Transaction;

  Connection(const std::filesystem::path& path, int flags, const char* query);

  std::shared_ptr<const void> resource_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

// A transaction holds the write lock, and rolls back unless it is committed.
class Transaction {
 public:
  explicit Transaction(Connection& connection);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  void commit();

 private:
  Connection& connection_;
};

}  // namespace lockstep::results::sqlite
