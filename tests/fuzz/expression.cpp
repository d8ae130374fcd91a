// This target evaluates an expression as a column and as a cut, over numbers, text and arrays.
#include <cmath>

#include "io/columns/rows.hpp"
#include "tests/fuzz/target.hpp"

namespace lockstep::fuzz {
namespace {

class ThreeRows final : public io::TableFile {
 public:
  ThreeRows() : io::TableFile("rows") {
    add_columns({"x", "b-tag", "day"});
    add_column({"kind", io::FileColumn::Kind::kCategories});
    add_column({"jets", io::FileColumn::Kind::kArrays});
    add_column({"pair", io::FileColumn::Kind::kArrays});
  }

  size_t max_rows() const override { return 3; }
  size_t block_count() const override { return 1; }

  io::Block read(size_t /*block*/, std::span<const size_t> positions) const override {
    const std::vector<io::Cells> all{{.numbers = {0, -2.5, NAN}},
                                     {.texts = {"1e300", "NA", "3"}},
                                     {.texts = {"2024-03-01", "", "true"}},
                                     {.texts = {"mu", "", "e"}},
                                     {.numbers = {1, NAN, 3}, .ends = {0, 1, 3}},
                                     {.numbers = {1, 2, 3, 4, 5, 6}, .ends = {2, 4, 6}}};
    io::Block block;
    block.number_rows(0, max_rows());
    for (const size_t position : positions) block.columns.push_back(all[position]);
    return block;
  }
};

}  // namespace

Names seeds() {
  return {
      "TMath::Abs(x) ** -2 + b-tag % 3 >= 1.5e0",
      "kind == 'mu' or not missing(`x`) ? pi : day - \"2024-03-01\"",
      "sum(jets * (jets > x)) / Length$(pair) && alt(jets[size(pair) - 3], atan2(1, max(pair)))"};
}

void exercise(std::string_view bytes) {
  const std::string text(bytes);
  io::RowSource source{std::make_shared<ThreeRows>()};
  require(
      io::read_rows({&source, 1}, {{.name = text}}, {.missing = {"3"}}, ignore).table.rows() == 3,
      "each row has a value");
  source.cuts = {text, text};
  io::read_rows({&source, 1}, {{.name = text}, {.name = "sum(jets)"}}, {}, ignore);
}

}  // namespace lockstep::fuzz
