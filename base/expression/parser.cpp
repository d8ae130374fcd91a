#include <charconv>
#include <numbers>

#include "base/expression/syntax.hpp"

namespace lockstep::expressions {
namespace {

constexpr size_t kMaxExpressionLength = 10000;
constexpr int kMaxExpressionDepth = 100;

bool is_digit_char(char c) { return c >= '0' && c <= '9'; }

bool is_name_char(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || byte > 127 || c == '_' || c == '.' || c == '$';
}

struct Infix {
  std::string_view spelling, operation;
  int precedence;
};

constexpr int kComparisonPrecedence = 3;
constexpr int kSignPrecedence = 7;
// If two operators start alike, the longer comes first.
constexpr std::array<Infix, 18> kInfixes{{{"||", "||", 1},
                                          {"or", "||", 1},
                                          {"&&", "&&", 2},
                                          {"and", "&&", 2},
                                          {"==", "==", kComparisonPrecedence},
                                          {"!=", "!=", kComparisonPrecedence},
                                          {"<=", "<=", kComparisonPrecedence},
                                          {">=", ">=", kComparisonPrecedence},
                                          {"<", "<", kComparisonPrecedence},
                                          {">", ">", kComparisonPrecedence},
                                          {"+", "+", 5},
                                          {"-", "-", 5},
                                          {"**", "pow", 8},
                                          {"^", "pow", 8},
                                          {"*", "*", 6},
                                          {"/", "/", 6},
                                          {"%", "%", 6},
                                          {"=", "", kComparisonPrecedence}}};

class ExpressionParser {
 public:
  ExpressionParser(const std::string& text, const Scope& scope) : text_(text), scope_(scope) {}

  std::vector<Step> parse() {
    if (text_.size() > kMaxExpressionLength) {
      fail(fmt::format("it is longer than {} characters", with_commas(kMaxExpressionLength)));
    }
    const size_t last = scope_.has(text_) ? whole_column() : number_from(conditional());
    if (!rest().empty()) fail_here("an operator");
    if (steps_[last].is_array) {
      refuse("{}: {} has an array for each row. Take an element, as in x[0], or sum(x) or size(x).",
             scope_.owner, quote(text_));
    }
    return std::move(steps_);
  }

 private:
  // Holds a step, or else text in quotes, which is no number until it is compared with a column.
  struct Operand {
    size_t step = 0;
    std::optional<std::string> text;
  };

  [[noreturn]] void fail(const std::string& cause) const {
    refuse("{} has no {} {}, and as an expression {}.", scope_.owner, scope_.noun, quote(text_),
           cause);
  }

  [[noreturn]] void fail_here(std::string_view wanted) {
    const std::string_view found = rest();
    // Words with blanks between them are meant as a name.
    if (std::ranges::all_of(text_,
                            [](char c) { return is_name_char(c) || c == ' ' || c == ','; })) {
      throw InputError(scope_.explain_absence(text_));
    }
    if (found.starts_with('&') || found.starts_with('|')) fail("it needs && for & and || for |");
    fail(fmt::format("it needs {} {}", wanted,
                     found.empty() ? "at its end" : "before " + quote(found)));
  }

  std::string_view rest() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return std::string_view(text_).substr(at_);
  }

  bool peek(std::string_view token) {
    const std::string_view ahead = rest();
    const bool runs_on = is_name_char(token.back()) && ahead.size() > token.size() &&
                         is_name_char(ahead[token.size()]);
    return ahead.starts_with(token) && !runs_on;
  }

  bool accept(std::string_view token) {
    if (!peek(token)) return false;
    at_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail_here(quote(token));
  }

  size_t add(Step step) {
    steps_.push_back(std::move(step));
    return steps_.size() - 1;
  }

  size_t number_from(const Operand& operand) {
    if (!operand.text) return operand.step;
    const std::optional<double> days = scope_.number_of(*operand.text);
    if (!days) {
      fail(fmt::format("{} can only be compared with a column, by == or !=", quote(*operand.text)));
    }
    return add({.kind = Step::Kind::kNumber, .number = *days});
  }

  size_t apply(const Operation* operation, std::vector<size_t> operands) {
    const bool is_array =
        std::ranges::any_of(operands, [&](size_t step) { return steps_[step].is_array; });
    return add({.kind = Step::Kind::kApply,
                .operation = operation,
                .operands = std::move(operands),
                .is_array = is_array});
  }

  size_t apply(std::string_view name, const std::vector<size_t>& operands) {
    return apply(find_operation(name, operands.size()), operands);
  }

  size_t column(const std::string& name) { return add(scope_.step_of(name)); }

  size_t whole_column() {
    at_ = text_.size();
    return column(text_);
  }

  Operand conditional() {
    Operand condition = binary(1);
    if (!accept("?")) return condition;
    descend();
    std::vector operands{number_from(condition), number_from(conditional())};
    expect(":");
    operands.push_back(number_from(conditional()));
    --depth_;
    return {apply("?", operands)};
  }

  void descend() {
    if (++depth_ <= kMaxExpressionDepth) return;
    fail(fmt::format("it is nested more than {} deep", kMaxExpressionDepth));
  }

  // Parses the operators of at least this precedence, by precedence climbing.
  Operand binary(int min_precedence) {
    descend();
    Operand left = unary();
    for (bool compared = false;;) {
      const auto* const infix =
          std::ranges::find_if(kInfixes, [&](const Infix& one) { return peek(one.spelling); });
      if (infix == kInfixes.end() || infix->precedence < min_precedence) break;
      if (infix->operation.empty()) fail("it needs == for =");
      if (compared && infix->precedence == kComparisonPrecedence) {
        fail("a < b < c must be a < b && b < c");
      }
      compared = infix->precedence == kComparisonPrecedence;
      at_ += infix->spelling.size();
      const Operand right =
          binary(infix->precedence > kSignPrecedence ? infix->precedence : infix->precedence + 1);
      left = {combine(infix->operation, left, right)};
    }
    --depth_;
    return left;
  }

  size_t combine(std::string_view operation, const Operand& left, const Operand& right) {
    const auto& [words, other] = left.text ? std::tie(left, right) : std::tie(right, left);
    if (words.text && !other.text && !scope_.number_of(*words.text) &&
        (operation == "==" || operation == "!=")) {
      if (Step& step = steps_[other.step]; step.kind == Step::Kind::kColumn && !step.is_array) {
        step.kind = Step::Kind::kMatch;
        step.text = *words.text;
        return operation == "==" ? other.step : apply("!", {other.step});
      }
    }
    return apply(operation, {number_from(left), number_from(right)});
  }

  Operand unary() {
    if (accept("not")) return {apply("!", {number_from(binary(kComparisonPrecedence))})};
    if (accept("!")) return {apply("!", {number_from(binary(kSignPrecedence))})};
    if (accept("-")) return {apply("-", {number_from(binary(kSignPrecedence))})};
    if (accept("+")) return binary(kSignPrecedence);
    Operand operand = primary();
    while (accept("[")) {
      const size_t array = number_from(operand);
      const size_t index = number_from(conditional());
      expect("]");
      if (!steps_[array].is_array) fail("[ ] follows what is no array");
      if (steps_[index].is_array) {
        fail("an index is an array. To select elements, multiply, as in sum(x * (x > 30))");
      }
      operand = {add({.kind = Step::Kind::kElement, .operands = {array, index}})};
    }
    return operand;
  }

  Operand primary() {
    if (accept("(")) {
      Operand inner = conditional();
      expect(")");
      return inner;
    }
    if (accept("`")) return {column(up_to('`'))};
    if (accept("\"")) return {.text = up_to('"')};
    if (accept("'")) return {.text = up_to('\'')};
    const std::string_view ahead = rest();
    if (ahead.empty() || !is_name_char(ahead[0])) fail_here("a " + scope_.noun + " or a number");
    if (is_digit_char(ahead[0]) || ahead[0] == '.') {
      double number = 0;
      const auto [end, error] = std::from_chars(ahead.data(), ahead.data() + ahead.size(), number);
      const size_t length = end - ahead.data();
      if (error == std::errc() && (length == ahead.size() || !is_name_char(ahead[length]))) {
        at_ += length;
        return {add({.kind = Step::Kind::kNumber, .number = number})};
      }
    }
    return {named()};
  }

  std::string up_to(char mark) {
    const size_t start = at_;
    at_ = std::min(text_.find(mark, at_), text_.size());
    std::string inside = text_.substr(start, at_ - start);
    expect({&mark, 1});
    return inside;
  }

  size_t end_of_name(size_t from) const {
    while (from < text_.size() && is_name_char(text_[from])) ++from;
    return from;
  }

  size_t named() {
    if (!accept("TMath::")) accept("std::");
    const size_t start = at_;
    at_ = end_of_name(start);
    const std::string word = text_.substr(start, at_ - start);
    // A hyphen belongs to the name if the file has such a column.
    std::string name = word;
    for (size_t end = at_; end < text_.size() && text_[end] == '-';) {
      end = end_of_name(end + 1);
      if (!scope_.has(std::string_view(text_).substr(start, end - start))) continue;
      name = text_.substr(start, end - start);
      at_ = end;
    }
    if (accept("(")) return call(name);
    if (scope_.has(name)) return column(name);
    for (const auto& [constant, value] :
         {std::pair{"pi", std::numbers::pi}, {"true", 1.0}, {"false", 0.0}}) {
      if (word == constant) return add({.kind = Step::Kind::kNumber, .number = value});
    }
    if (word == text_ || nearest(text_, scope_.names())) {
      throw InputError(scope_.explain_absence(text_));
    }
    refuse("{} It is named in {}.", scope_.explain_absence(word), quote(text_));
  }

  size_t call(const std::string& spelling) {
    std::string name = lower(spelling);
    if (name.ends_with('$')) name.pop_back();
    if (!contains(function_names(), name)) {
      if (nearest(text_, scope_.names())) throw InputError(scope_.explain_absence(text_));
      refuse("{}: there is no such {}, and no function {}. {}", quote(text_), scope_.noun,
             quote(spelling), suggest(name, function_names()));
    }
    std::vector<size_t> operands;
    while (!accept(")")) {
      if (!operands.empty() && !accept(",")) fail_here("\")\"");
      operands.push_back(number_from(conditional()));
    }
    if (const Operation* operation = find_operation(name, operands.size())) {
      return apply(operation, operands);
    }
    const Reduction* reduction = find_reduction(name);
    if (reduction == nullptr || operands.size() != 1) {
      fail(fmt::format("{} does not take {}", spelling, counted(operands.size(), "argument")));
    }
    if (!steps_[operands[0]].is_array) fail(fmt::format("{} needs an array", spelling));
    return add({.kind = Step::Kind::kReduce, .reduction = reduction, .operands = operands});
  }

  const std::string& text_;
  const Scope& scope_;
  size_t at_ = 0;
  int depth_ = 0;
  std::vector<Step> steps_;
};

}  // namespace

std::vector<Step> parse(const std::string& text, const Scope& scope) {
  return ExpressionParser(text, scope).parse();
}

}  // namespace lockstep::expressions
