#include "tests/support/reading.hpp"

namespace lockstep::test {
namespace {

using testing::ElementsAre;

class Expressions : public ReaderTest {
 protected:
  Names read_with(const Names& columns, const Names& cuts = {}) {
    const std::string path = workspace_.write(
        "in.csv",
        "a,b,a-b,jet "
        "pt,kind,day\n2,3,10,1,mu,2024-03-01\n-4,,20,2,e,2024-03-03\n0,-999,30,3,,2024-03-05\n");
    return read(Reading{
        .address = {path}, .options = {.missing = {"-999"}}, .columns = columns, .cuts = cuts});
  }

  std::string values_of(const std::string& text) {
    return read_with({text})[0].substr(text.size() + 2);
  }
  std::string error_of(const std::string& text) {
    return refusal([&] { read_with({text}); });
  }
};

TEST_F(Expressions, OperatorsBindAsInMathematics) {
  for (const auto& [text, values] : std::vector<std::pair<std::string, std::string>>{
           {"1 + a * 3", "7 -11 1"},
           {"-a^2", "-4 -16 0"},
           {"2 ** 3 ** 2 + 0 * a", "512 512 512"},
           {"a - 1 - 1", "0 -6 -2"},
           {"a / 4 / 2", "0.25 -0.5 0"},
           {"2^-a", "0.25 16 1"},
           {"(a + 7) % 4", "1 3 3"},
           {"a > 0 ? 5 : a < 0 ? 6 : 7", "5 6 7"},
           {"a > 0 || a < 0 && a > 1", "1 0 0"},
           {"not a == 2", "0 1 1"},
           {"!a", "0 0 1"},
           {"TMath::Abs(a) + max(a, 1e0)", "4 5 1"},
           {"round(10 * delta_phi(a, -2))", "-23 -20 20"}}) {
    EXPECT_EQ(values_of(text), values) << text;
  }
}

TEST_F(Expressions, ANameWithAHyphenIsTheColumnIfThereIsOne) {
  EXPECT_EQ(values_of("a-b"), "10 20 30");
  EXPECT_EQ(values_of("2*a-b"), "20 40 60");
  EXPECT_EQ(values_of("a - b"), "-1 _ _");
  EXPECT_EQ(values_of("b-a"), "1 _ _");
  EXPECT_EQ(values_of("`jet pt` * 2"), "2 4 6");
}

TEST_F(Expressions, MissingCellsAndSentinelsGiveMissingResults) {
  EXPECT_EQ(values_of("b + 1"), "4 _ _");
  EXPECT_EQ(values_of("alt(b, a)"), "3 -4 0");
  EXPECT_EQ(values_of("missing(b) || b > 5"), "0 1 1");
  EXPECT_THAT(workspace_.warnings(), testing::IsEmpty());
  EXPECT_EQ(values_of("sqrt(a + 2) > 1"), "1 _ 1");
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"has no result in 1 row"})));
  EXPECT_THAT(error_of("1 / a"), says({"line 4", "1 / a", "not finite"}));
}

TEST_F(Expressions, TextAndDatesAreCompared) {
  EXPECT_EQ(values_of("kind == 'mu'"), "1 0 _");
  EXPECT_EQ(values_of("\"mu\" != kind"), "0 1 _");
  EXPECT_EQ(values_of("day - '2024-03-02'"), "-1 1 3");
  EXPECT_THAT(error_of("kind + 1"), says({"line 2", "\"mu\" is not a number"}));
}

TEST_F(Expressions, ACutKeepsItsRowsAndTheirLines) {
  EXPECT_THAT(read_with({"kind", "8 / a"}, {"a != 0", "a < 1"}),
              ElementsAre("kind: 'e'", "8 / a: -2"));
  EXPECT_THAT(refusal([&] { read_with({"1 / a"}, {"a != -4"}); }), says({"line 4"}));
  EXPECT_THAT(read_with({"a"}, {"b > 0"}), ElementsAre("a: 2"));
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"left out 2 rows", "cut lacks a value"})));
}

TEST_F(Expressions, ErrorsAreNamed) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"knd", "Did you mean \"kind\""},
           {"2 * zeta + 1", "no column \"zeta\""},
           {"sqr(a + b)", "Did you mean \"sqrt\""},
           {"a = 1", "== for ="},
           {"a > 1 & b", "&& for &"},
           {"0 < a < 1", "a < b && b < c"},
           {"(a + 1", "needs \")\""},
           {"a * 2 +", "at its end"},
           {"a[0]", "no array"},
           {"pow(a)", "does not take 1 argument"},
           {std::string(200, '(') + "a", "nested more than 100"},
           {"a" + std::string(10000, ' '), "10,000 characters"}}) {
    EXPECT_THAT(error_of(text), says({message}));
  }
}

}  // namespace
}  // namespace lockstep::test
