// This target reads the zip archive around NumPy's arrays.
#include "tests/fuzz/reading.hpp"

namespace lockstep::fuzz {

Names seeds() {
  const std::string array = test::npy_file("'|u1'", "(2,)", "ab");
  return {test::zip_file({{"x.npy", array}, {"y.npy", array}}),
          test::zip_file({{"x_train.npy", array}, {"test_x.npy", array}}, true),
          test::zip_file({{"x.npy", array}}).insert(30, "PK\x06\x06PK\x06\x07")};
}

void exercise(std::string_view bytes) {
  const std::filesystem::path path = scratch_file("table", bytes);
  read_table({path}, {}, {"x"});
  read_table({path, "train"});
}

}  // namespace lockstep::fuzz
