// This file holds what the fuzz targets of the data formats share.
#pragma once

#include "io/open.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/file_makers.hpp"

namespace lockstep::fuzz {

// Reads every column twice, in blocks of two sizes. The two must agree.
void read_table(const io::TableAddress& address, io::ReadOptions options = {},
                const Names& expected = {});

}  // namespace lockstep::fuzz
