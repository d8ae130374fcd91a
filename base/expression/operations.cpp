// This file defines the operators and functions of expressions.
#include <cctype>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/expression/syntax.hpp"

namespace lockstep::expressions {
namespace {

using Operands = const double*;
using Elements = std::span<const double>;

double from_bool(bool holds) { return holds ? 1 : 0; }

// One false operand decides the result, even if the other is missing.
double both(Operands x) {
  if (x[0] == 0 || x[1] == 0) return 0;
  return std::isnan(x[0]) || std::isnan(x[1]) ? NAN : 1;
}

double either(Operands x) {
  if (std::abs(x[0]) > 0 || std::abs(x[1]) > 0) return 1;
  return std::isnan(x[0]) || std::isnan(x[1]) ? NAN : 0;
}

double choose(Operands x) {
  if (std::isnan(x[0])) return NAN;
  return x[0] != 0 ? x[1] : x[2];
}

const std::vector<Operation>& operations() {
  static const std::vector<Operation> all{
      {"+", 2, [](Operands x) { return x[0] + x[1]; }},
      {"-", 2, [](Operands x) { return x[0] - x[1]; }},
      {"-", 1, [](Operands x) { return -x[0]; }},
      {"*", 2, [](Operands x) { return x[0] * x[1]; }},
      {"/", 2, [](Operands x) { return x[0] / x[1]; }},
      {"%", 2, [](Operands x) { return std::fmod(x[0], x[1]); }},
      {"<", 2, [](Operands x) { return from_bool(x[0] < x[1]); }},
      {"<=", 2, [](Operands x) { return from_bool(x[0] <= x[1]); }},
      {">", 2, [](Operands x) { return from_bool(x[0] > x[1]); }},
      {">=", 2, [](Operands x) { return from_bool(x[0] >= x[1]); }},
      {"==", 2, [](Operands x) { return from_bool(x[0] == x[1]); }},
      {"!=", 2, [](Operands x) { return from_bool(x[0] != x[1]); }},
      {"!", 1, [](Operands x) { return from_bool(x[0] == 0); }},
      {"&&", 2, both, true},
      {"||", 2, either, true},
      {"?", 3, choose, true},
      {"abs", 1, [](Operands x) { return std::abs(x[0]); }},
      {"fabs", 1, [](Operands x) { return std::abs(x[0]); }},
      {"sqrt", 1, [](Operands x) { return std::sqrt(x[0]); }},
      {"exp", 1, [](Operands x) { return std::exp(x[0]); }},
      {"log", 1, [](Operands x) { return std::log(x[0]); }},
      {"log2", 1, [](Operands x) { return std::log2(x[0]); }},
      {"log10", 1, [](Operands x) { return std::log10(x[0]); }},
      {"log1p", 1, [](Operands x) { return std::log1p(x[0]); }},
      {"pow", 2, [](Operands x) { return std::pow(x[0], x[1]); }},
      {"power", 2, [](Operands x) { return std::pow(x[0], x[1]); }},
      {"hypot", 2, [](Operands x) { return std::hypot(x[0], x[1]); }},
      {"sin", 1, [](Operands x) { return std::sin(x[0]); }},
      {"cos", 1, [](Operands x) { return std::cos(x[0]); }},
      {"tan", 1, [](Operands x) { return std::tan(x[0]); }},
      {"asin", 1, [](Operands x) { return std::asin(x[0]); }},
      {"acos", 1, [](Operands x) { return std::acos(x[0]); }},
      {"atan", 1, [](Operands x) { return std::atan(x[0]); }},
      {"atan2", 2, [](Operands x) { return std::atan2(x[0], x[1]); }},
      {"sinh", 1, [](Operands x) { return std::sinh(x[0]); }},
      {"cosh", 1, [](Operands x) { return std::cosh(x[0]); }},
      {"tanh", 1, [](Operands x) { return std::tanh(x[0]); }},
      {"asinh", 1, [](Operands x) { return std::asinh(x[0]); }},
      {"acosh", 1, [](Operands x) { return std::acosh(x[0]); }},
      {"atanh", 1, [](Operands x) { return std::atanh(x[0]); }},
      {"floor", 1, [](Operands x) { return std::floor(x[0]); }},
      {"ceil", 1, [](Operands x) { return std::ceil(x[0]); }},
      {"round", 1, [](Operands x) { return std::round(x[0]); }},
      {"min", 2, [](Operands x) { return std::min(x[0], x[1]); }},
      {"max", 2, [](Operands x) { return std::max(x[0], x[1]); }},
      {"pi", 0, [](Operands) { return std::numbers::pi; }},
      {"delta_phi", 2,
       [](Operands x) { return std::remainder(x[0] - x[1], 2 * std::numbers::pi); }},
      {"missing", 1, [](Operands x) { return from_bool(std::isnan(x[0])); }, true},
      {"alt", 2, [](Operands x) { return std::isnan(x[0]) ? x[1] : x[0]; }, true},
  };
  return all;
}

double total_of(Elements x) { return std::accumulate(x.begin(), x.end(), 0.0); }
double length_of(Elements x) { return static_cast<double>(x.size()); }
bool has_any_missing(Elements x) {
  return x.empty() || std::ranges::any_of(x, [](double one) { return std::isnan(one); });
}

const std::vector<Reduction>& reductions() {
  static const std::vector<Reduction> all{
      {"size", length_of},
      {"length", length_of},
      {"sum", total_of},
      {"mean", [](Elements x) { return x.empty() ? NAN : total_of(x) / length_of(x); }},
      {"min", [](Elements x) { return has_any_missing(x) ? NAN : std::ranges::min(x); }},
      {"max", [](Elements x) { return has_any_missing(x) ? NAN : std::ranges::max(x); }},
  };
  return all;
}

}  // namespace

const Operation* find_operation(std::string_view name, size_t arity) {
  for (const Operation& operation : operations()) {
    if (operation.name == name && operation.arity == arity) return &operation;
  }
  return nullptr;
}

const Reduction* find_reduction(std::string_view name) { return find_named(reductions(), name); }

Names function_names() {
  Names names = names_of(operations());
  std::erase_if(names, [](const std::string& name) { return std::isalpha(name[0]) == 0; });
  for (const Reduction& reduction : reductions()) {
    if (!contains(names, reduction.name)) names.emplace_back(reduction.name);
  }
  return names;
}

}  // namespace lockstep::expressions
