// This target reads delimited text, encoded or compressed. The first byte chooses the options.
#include "tests/fuzz/reading.hpp"

namespace lockstep::fuzz {

Names seeds() {
  const std::string text =
      "x,y,kind\n1.5,2024-03-01T12:30+01:00,\"a,\"\"é\"\"\"\r\n# note\n\n-999,NA,b\n";
  return {"@" + text,
          "A" + test::gzip_file(text, 2),
          "B" + test::encoded(text, "UTF-16"),
          "D" + test::encoded(text, "ISO-8859-1"),
          "@Title;;\n;;\nx;y;\n1,5;None;\n2;3;\n",
          "H# x y\n1 2\n3\t4\n",
          "Psep=|\n1|2\n",
          "`x\n1\n\n2%\n",
          R"(@day;at;price;mass;zip;kids;ok
13/01/24;Mar 1st, 2024 9:30 PM +01:00;($1,352.08);2 kg;007;3+;true
01/02/24;2024-03;$5;1e3 kg;é;3+;no
)"};
}

void exercise(std::string_view bytes) {
  if (bytes.empty()) return;
  const auto has_bit = [&](int bit) { return (bytes[0] >> bit & 1) != 0; };
  io::ReadOptions options{.missing = {"-999"}, .format = "csv", .keeps_empty_rows = has_bit(5)};
  if (has_bit(0)) options.header = has_bit(1);
  if (has_bit(2)) options.decimal = ',';
  if (has_bit(2)) options.encoding = "ISO-8859-1";
  if (has_bit(7)) options.skip_lines = 2;
  if (!has_bit(6)) options.delimiter = has_bit(4) ? ' ' : 'e';
  read_table({scratch_file("table", bytes.substr(1))}, options, has_bit(3) ? Names{"y"} : Names());
}

}  // namespace lockstep::fuzz
