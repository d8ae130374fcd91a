// These functions create a lockstep database's tables, and migrate those of earlier versions.
#pragma once

#include "results/store/database/sqlite.hpp"

namespace lockstep::results {

constexpr int64_t kSchemaVersion = 2;

// Returns 0 for an empty database. Throws InputError for another program's file, or a newer one.
int64_t schema_version(sqlite::Connection& db, const std::filesystem::path& path);

// Creates the tables, or migrates them, in one transaction.
void update_schema(sqlite::Connection& db, const std::filesystem::path& path);

// Lets this connection read a database of version 1 as one of today's, without changing the file.
void add_views_of_version_1(sqlite::Connection& db);

}  // namespace lockstep::results
