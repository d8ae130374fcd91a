#include "base/text/text.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "base/hash.hpp"

namespace lockstep {
namespace {

TEST(Numbers, AreReadWholeOrNotAtAll) {
  EXPECT_EQ(parse_number("+1.5e2"), 150);
  EXPECT_EQ(parse_number("-.5"), -0.5);
  EXPECT_EQ(parse_number("1e-999"), 0);
  EXPECT_EQ(parse_number("-1e999"), -HUGE_VAL);
  for (const char* text : {"", "9a", "1e", "0x10", "1 2", "+-1", "1,5", "-", "+"}) {
    EXPECT_EQ(parse_number(text), std::nullopt) << text;
  }
}

TEST(Numbers, WholeOnesMayHaveAnExponent) {
  EXPECT_EQ(parse_integer("1e3"), 1000);
  EXPECT_EQ(parse_integer("010"), 10);
  EXPECT_EQ(parse_integer("9007199254740993"), 9007199254740993);
  EXPECT_EQ(parse_integer("1.5"), std::nullopt);
  EXPECT_EQ(parse_integer("1e30"), std::nullopt);
}

TEST(Suggestions, NameTheNearestOrListTheChoices) {
  const Names names{"learning_rate", "epochs", "Label"};
  EXPECT_EQ(suggest("lerning_rate", names), R"(Did you mean "learning_rate"?)");
  EXPECT_EQ(suggest("epcohs", names), R"(Did you mean "epochs"?)");
  EXPECT_EQ(suggest("LABEL", names), R"(Did you mean "Label"?)");
  EXPECT_EQ(suggest("x", names), "Choose from: learning_rate, epochs, Label.");
}

TEST(Messages, CountAndQuote) {
  EXPECT_EQ(counted(1, "row"), "1 row");
  EXPECT_EQ(counted(1004310, "row"), "1,004,310 rows");
  EXPECT_EQ(quote("a\nb"), R"("a\x0ab")");
  EXPECT_EQ(quote(std::string(500, 'x')), '"' + std::string(60, 'x') + "...\"");
}

TEST(Messages, ShowControlCharactersAndLeaveOthers) {
  EXPECT_EQ(escape_controls("\x1b[2J\x7f\u009b\u00A0\u00E9\n"),
            "\\x1b[2J\\x7f\\x9b\u00A0\u00E9\\x0a");
  EXPECT_EQ(escape_controls("a\n\rb", "\n"), "a\n\\x0db");
  EXPECT_EQ(quote(std::string(59, 'x') + "\u00E9y"), '"' + std::string(59, 'x') + "\u00E9...\"");
}

// Stored studies resume only while this holds.
TEST(Hash, IsXxh3) {
  Hash hash;
  hash.add(std::string());
  EXPECT_EQ(hash.hex(), "2d06800538d394c2");
}

}  // namespace
}  // namespace lockstep
