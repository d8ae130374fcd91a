// This target reads ARFF, dense and sparse.
#include "tests/fuzz/reading.hpp"

namespace lockstep::fuzz {

Names seeds() {
  const std::string header =
      "% note\n@relation r\n@attribute 'a x' real\n@attribute c {u, 'v w'}\n@attribute s "
      "string\n@attribute d date \"yyyy-MM-dd\"\n@data\n";
  return {header + "1.5,u,'it\\'s',2024-03-01\n?,\"v w\",t,?, {2}\n",
          header + "{0 1, 2 t}\n{}, {0.5}\n"};
}

void exercise(std::string_view bytes) {
  read_table({scratch_file("table", bytes)}, {.format = "arff"});
}

}  // namespace lockstep::fuzz
