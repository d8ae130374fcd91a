// A ShapeReader reads the PDFs of one observable: those with a name, templates and users' formulas.
#pragma once

#include "engine/families/likelihood/definition/values.hpp"

namespace lockstep::engine::likelihood {

struct GivenShape {
  const Node& node;
  int observable;
  kernels::Shape shape{};
  std::vector<int> arguments;  // They are indices among the formula's values.
  std::optional<kernels::Condition> condition;
};

class ShapeReader {
 public:
  ShapeReader(Description& description, ValueReader& values)
      : description_(description), values_(values) {}

  // Throws InputError unless the node's name is that of a shape.
  GivenShape read(const Node& node);
  // Returns a template that the events will fill.
  GivenShape add_histogram(const Node& node, int observable, int channel);
  // Returns the plan of a table, which has no cells if the shape needs none. `owner` may give their
  // number.
  kernels::TablePlan plan_of(const GivenShape& shape, const GivenShape* resolution,
                             const Node& owner);

 private:
  void read_arguments(const PdfDeclaration& declaration, GivenShape& given);
  void read_argument(const Node& use, const PdfArgument& argument, GivenShape& given);
  void find_condition(const Node& use, GivenShape& given);
  void read_template(GivenShape& given);

  Description& description_;
  ValueReader& values_;
  int counts_ = 0;
};

}  // namespace lockstep::engine::likelihood
