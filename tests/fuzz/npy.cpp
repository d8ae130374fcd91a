// This target reads an .npy file, alone and inside a sound archive.
#include "tests/fuzz/reading.hpp"

namespace lockstep::fuzz {

Names seeds() {
  const std::string data(96, '\1');
  return {test::npy_file("'<f4'", "(2, 3)", data), test::npy_file("'>i2'", "(2, 2, 2)", data, true),
          test::npy_file(
              "[('a', '<f2', (2,)), ('', '|V4'), ('s', '<U2'), ('b', '|S3'), ('t', '<M8[ms]')]",
              "(2,)", data)};
}

void exercise(std::string_view bytes) {
  read_table({scratch_file("table", bytes)});
  const std::string array(bytes);
  read_table({scratch_file("table", test::zip_file({{"x.npy", array}, {"y.npy", array}}))});
}

}  // namespace lockstep::fuzz
