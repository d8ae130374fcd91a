// This target reads tables in JSON.
#include "tests/fuzz/reading.hpp"

namespace lockstep::fuzz {

Names seeds() {
  return {R"({"N": 2, "x": [1.5, null], "c": ["a", true], "m": [[1, 2], [3, 4]], "z": [1]})",
          R"([{"x": 1e3, "c": "a"}, {"c": {"d": 1}}])", "[[1, 2], [3, 18446744073709551615]]"};
}

void exercise(std::string_view bytes) {
  read_table({scratch_file("table", bytes)}, {.format = "json"}, {"x"});
}

}  // namespace lockstep::fuzz
