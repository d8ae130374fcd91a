// A ValueReader turns the numbers, parameters and formulas of a likelihood into its formula's
// values.
#pragma once

#include "base/expression/syntax.hpp"
#include "engine/families/likelihood/definition/description.hpp"

namespace lockstep::engine::likelihood {

enum class ValueRole { kAny, kPositive, kFraction };

// Throws InputError if the count is over the maximum.
void require_capacity(const Node& node, size_t count, size_t max_count, std::string_view what);

class ValueReader final : private expressions::Scope {
 public:
  // The description must have its parameters.
  explicit ValueReader(Description& description);

  // Returns an index among the values. It marks the parameters that are used, and gives a width or
  // a fraction the limits that it lacks.
  int value_of(const Node& use, ValueRole role);
  int value_of(double number, const Node& use);
  // Reads an expression of an observable, which it may call x, and returns its steps among the
  // formula's. `arguments` gets the values of the parameters in it.
  kernels::SlotRange read_expression(const Node& use, const std::string& observable,
                                     std::vector<int>& arguments);
  // Returns the observables that an argument reads.
  std::vector<int> observables_in(const Node& use);
  // Reads the formulas that the model does not use, and whose values are only reported.
  void read_unused_formulas();

 private:
  const Names& names() const override { return names_; }
  bool has(std::string_view name) const override { return contains(names_, name); }
  expressions::Step step_of(const std::string& name) const override;
  std::string explain_absence(const std::string& name) const override;

  std::vector<expressions::Step> parse(const Node& use) const;
  int named_value(size_t position, const Node& use, ValueRole role);
  int derived_value(const expressions::Step& step, std::span<const int> earlier, const Node& use);

  Description& description_;
  Names names_;  // The parameters come before the formulas.
  Names open_;   // These formulas are being read.
  int shape_steps_ = 0;
  bool marks_uses_ = true;
};

}  // namespace lockstep::engine::likelihood
