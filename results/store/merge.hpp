// These functions copy studies from one database to another, and join those that share a split.
#pragma once

#include "base/text/text.hpp"
#include "results/store/database/sqlite.hpp"

namespace lockstep::results {

struct CopiedStudy {
  enum class Change { kAdded, kExtended, kNone };

  std::string name;  // It has this name in the database that it went to.
  Change change;
};

// Copies a study whole. If an earlier state of it is there, that is brought up to date. Any other
// study of its name stays, and the copy takes the first free name of NAME-2, NAME-3, and so on.
CopiedStudy copy_study(sqlite::Connection& from, const std::string& name, sqlite::Connection& to,
                       const std::filesystem::path& database);

struct StudyGroup {
  Names members;
  std::string merged;  // This study has all their trials. It is empty if there is one member.
};

// Groups the studies that differ only in their seeds and their searches. A group of several gets a
// study of the method `method`, to which the trials that it lacks are added with their models.
std::vector<StudyGroup> join_studies(sqlite::Connection& db, const std::filesystem::path& database,
                                     const std::string& method);

}  // namespace lockstep::results
