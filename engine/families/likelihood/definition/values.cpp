#include "engine/families/likelihood/definition/values.hpp"

namespace lockstep::engine::likelihood {
namespace {

void check_number(const Node& use, double value, ValueRole role) {
  if (role == ValueRole::kPositive && value <= 0) {
    use.fail("this must be above 0, and is {}.", value);
  }
  if (role == ValueRole::kFraction && (value < 0 || value > 1)) {
    use.fail("a fixed fraction is from 0 to 1, and this is {}.", value);
  }
}

void limit(const Node& use, FitParameter& parameter, ValueRole role) {
  if (parameter.is_fixed || (role == ValueRole::kPositive && parameter.value)) {
    check_number(use, parameter.start(), role);
  }
  if (role == ValueRole::kAny || parameter.is_fixed) return;
  if (std::isinf(parameter.low)) parameter.low = 0;
  if (role == ValueRole::kFraction && std::isinf(parameter.high)) parameter.high = 1;
  if ((role == ValueRole::kPositive && parameter.low < 0) || parameter.low >= parameter.high) {
    use.fail(
        "{} cannot take the values of its range here: a {}. Change its min or max.",
        parameter.name(),
        role == ValueRole::kPositive ? "width or a power is above 0" : "fraction is from 0 to 1");
  }
}

kernels::Operator operator_of(const expressions::Step& step, const Node& use) {
  // They are in the order of kernels::Operator.
  static const Names binary{"+", "-", "*", "/", "pow", "min", "max", "hypot", "atan2"};
  static const Names unary{"-", "abs", "sqrt", "exp", "log", "sin", "cos", "tan", "atan", "tanh"};
  std::string_view name = step.operation == nullptr ? "==" : step.operation->name;
  if (name == "power") name = "pow";
  if (name == "fabs") name = "abs";
  const bool is_unary = step.operands.size() == 1;
  const Names& known = is_unary ? unary : binary;
  if (!contains(known, name)) {
    use.fail("a fit cannot take {} in a formula. It takes arithmetic, powers, {}, {}.", quote(name),
             join(Names(binary.begin() + 5, binary.end())),
             join(Names(unary.begin() + 1, unary.end())));
  }
  return static_cast<kernels::Operator>(std::ranges::find(known, name) - known.begin() +
                                        (is_unary ? std::ssize(binary) : 0));
}

}  // namespace

void require_capacity(const Node& node, size_t count, size_t max_count, std::string_view what) {
  if (count > max_count) node.fail("with this, the model has more than {} {}.", max_count, what);
}

ValueReader::ValueReader(Description& description)
    : Scope("the model", "parameter"), description_(description) {
  description.formula.value_count = static_cast<int>(description.parameters.size());
  names_.reserve(description.parameters.size() + description.derived.size());
  for (const FitParameter& parameter : description.parameters) names_.push_back(parameter.name());
  for (const DerivedParameter& parameter : description.derived) names_.push_back(parameter.name);
}

int ValueReader::value_of(const Node& use, ValueRole role) {
  if (parse_number(use.scalar())) {
    check_number(use, use.number(), role);
    return value_of(use.number(), use);
  }
  const std::vector<expressions::Step> steps = parse(use);
  std::vector<int> values;
  for (const expressions::Step& step : steps) {
    if (step.kind == expressions::Step::Kind::kNumber) {
      values.push_back(value_of(step.number, use));
    } else if (step.kind == expressions::Step::Kind::kColumn) {
      values.push_back(named_value(step.position, use, steps.size() == 1 ? role : ValueRole::kAny));
    } else {
      values.push_back(derived_value(step, values, use));
    }
  }
  return values.back();
}

int ValueReader::value_of(double number, const Node& use) {
  kernels::Formula& formula = description_.formula;
  require_capacity(use, formula.value_count + 1, kernels::kMaxValues, "parameters and numbers");
  formula.values[formula.value_count] = number;
  return formula.value_count++;
}

// The last step adds 0, so that there always is one.
kernels::SlotRange ValueReader::read_expression(const Node& use, const std::string& observable,
                                                std::vector<int>& arguments) {
  const size_t parameters = names_.size();
  names_.insert(names_.end(), {observable, "x"});
  const std::vector<expressions::Step> steps = parse(use);
  names_.resize(parameters);
  const int first = shape_steps_;
  const auto add_step = [&](kernels::Operator operation, int left, int right) {
    require_capacity(use, shape_steps_ - first + 1, kernels::kMaxShapeSteps,
                     "operations in one expression");
    require_capacity(use, shape_steps_ + 1, std::size(description_.formula.shape_steps),
                     "operations in its PDFs");
    description_.formula.shape_steps[shape_steps_] = {operation, left, right};
    return kernels::Shape::kFirstStep + shape_steps_++ - first;
  };
  std::vector<int> operands;
  for (const expressions::Step& step : steps) {
    if (step.kind == expressions::Step::Kind::kNumber) {
      operands.push_back(-1 - value_of(step.number, use));
    } else if (step.kind != expressions::Step::Kind::kColumn) {
      const kernels::Operator operation = operator_of(step, use);
      operands.push_back(
          add_step(operation, operands[step.operands.front()], operands[step.operands.back()]));
    } else if (step.position >= parameters) {
      operands.push_back(kernels::Shape::kX);
    } else {
      const int value = named_value(step.position, use, ValueRole::kAny);
      if (std::ranges::count(arguments, value) == 0) arguments.push_back(value);
      require_capacity(use, arguments.size(), kernels::kMaxArguments, "parameters in one PDF");
      operands.push_back(static_cast<int>(std::ranges::find(arguments, value) - arguments.begin()));
    }
  }
  add_step(kernels::Operator::kAdd, operands.back(), -1 - value_of(0, use));
  return {first, shape_steps_ - first};
}

std::vector<int> ValueReader::observables_in(const Node& use) {
  if (parse_number(use.scalar())) return {};
  const size_t parameters = names_.size();
  std::ranges::copy(description_.observable_names(), std::back_inserter(names_));
  std::vector<int> found;
  for (const expressions::Step& step : parse(use)) {
    if (step.kind == expressions::Step::Kind::kColumn && step.position >= parameters) {
      found.push_back(static_cast<int>(step.position - parameters));
    }
  }
  names_.resize(parameters);
  return found;
}

std::vector<expressions::Step> ValueReader::parse(const Node& use) const {
  const std::string& text = use.scalar();
  try {
    return expressions::parse(text, *this);
  } catch (const InputError& error) {
    use.fail("{}", error.what());
  }
}

void ValueReader::read_unused_formulas() {
  marks_uses_ = false;
  for (size_t i = 0; i < description_.derived.size(); ++i) {
    named_value(description_.parameters.size() + i, description_.derived[i].formula,
                ValueRole::kAny);
  }
}

expressions::Step ValueReader::step_of(const std::string& name) const {
  if (!has(name)) throw InputError(explain_absence(name));
  return {.kind = expressions::Step::Kind::kColumn,
          .position = static_cast<size_t>(std::ranges::find(names_, name) - names_.begin())};
}

std::string ValueReader::explain_absence(const std::string& name) const {
  if (contains(description_.observable_names(), name)) {
    return fmt::format(
        "{} is an observable, which only the arguments of a PDF with a name can follow.",
        quote(name));
  }
  return fmt::format("{} is not declared under parameters. {}", quote(name), suggest(name, names_));
}

int ValueReader::named_value(size_t position, const Node& use, ValueRole role) {
  if (position < description_.parameters.size()) {
    description_.parameters[position].is_used |= marks_uses_;
    limit(use, description_.parameters[position], role);
    return static_cast<int>(position);
  }
  DerivedParameter& parameter = description_.derived[position - description_.parameters.size()];
  if (parameter.value >= 0) return parameter.value;
  if (contains(open_, parameter.name)) {
    use.fail("{} is defined by itself, through {}.", parameter.name, join(open_));
  }
  open_.push_back(parameter.name);
  parameter.value = value_of(parameter.formula, role);
  open_.pop_back();
  return parameter.value;
}

int ValueReader::derived_value(const expressions::Step& step, std::span<const int> earlier,
                               const Node& use) {
  kernels::Formula& formula = description_.formula;
  const kernels::Operator operation = operator_of(step, use);
  require_capacity(use, formula.derived_count + 1, kernels::kMaxDerived,
                   "operations in its formulas");
  formula.derived[formula.derived_count] = {operation, earlier[step.operands.front()],
                                            earlier[step.operands.back()]};
  return kernels::kMaxValues + formula.derived_count++;
}

}  // namespace lockstep::engine::likelihood
