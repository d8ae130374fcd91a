// This target reads a pfile, alone and as the labels of another.
#include "tests/fuzz/reading.hpp"

namespace lockstep::fuzz {

Names seeds() {
  return {test::pfile_file({{1, 2, 0}, {3, 4, 1}}, 1), test::pfile_file({{0.5, 0.5}, {1, 0}}, 0)};
}

void exercise(std::string_view bytes) {
  const std::filesystem::path path = scratch_file("table", bytes);
  read_table({path});
  static const std::filesystem::path first = scratch_file("first", seeds().front());
  read_table({.path = first, .labels = path});
}

}  // namespace lockstep::fuzz
