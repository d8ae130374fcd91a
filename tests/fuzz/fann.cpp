// This target reads FANN's and PROBEN1's files, and detects the text format.
#include "tests/fuzz/reading.hpp"

namespace lockstep::fuzz {

Names seeds() {
  return {"2 2 1\n1 2\n1\n3,5 4\n-1\n", "1 3 3\n1 2 3\n0 1 0\n",
          "bool_in=1\nreal_in=1\nbool_out=2\nreal_out=0\ntraining_examples=1\nvalidation_examples="
          "1\ntest_examples=0\n1 0.5 0 1\n0 2 1 0\n"};
}

void exercise(std::string_view bytes) { read_table({scratch_file("table", bytes)}); }

}  // namespace lockstep::fuzz
