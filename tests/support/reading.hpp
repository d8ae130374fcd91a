// This file reads data files for tests, and shows their columns as text.
#pragma once

#include "io/open.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {

// Shows each column as "name: cell cell ...", with text in quotes and _ where a value is missing.
Names shown(const Table& table);

struct Reading {
  io::TableAddress address;
  io::ReadOptions options;
  Names expected;
  Names columns;  // If it is empty, all columns are read.
  Names cuts;

  Names read(const Warn& warn) const;
};

class ReaderTest : public testing::Test {
 protected:
  // Wherever the file is cut into blocks, the columns, warnings and refusals must be the same.
  Names read(const Reading& reading);
  // Reads a file called in.csv with this content, whatever its format.
  Names read(const std::string& content, const io::ReadOptions& options = {},
             const Names& expected = {});
  std::string refused(const std::string& content, const io::ReadOptions& options = {});

  Workspace workspace_;
};

}  // namespace lockstep::test
