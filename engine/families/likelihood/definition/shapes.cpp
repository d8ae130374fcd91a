#include "engine/families/likelihood/definition/shapes.hpp"

#include <sstream>

namespace lockstep::engine::likelihood {
namespace {

using ShapeKind = kernels::Shape::Kind;

PdfDeclaration declaration_of(const kernels::PdfInfo& info) {
  PdfDeclaration declaration{info.name, info.help};
  std::istringstream words(info.arguments);
  for (std::string word; words >> word;) {
    const char mark = word.back();
    declaration.arguments.push_back({word.substr(0, word.find_first_of("+^*")),
                                     mark == '+' || mark == '^', mark == '*', mark == '^'});
  }
  return declaration;
}

}  // namespace

const std::vector<PdfDeclaration>& declared_pdfs() {
  static const std::vector<PdfDeclaration> all = [] {
    std::vector<PdfDeclaration> found;
    for (int kind = 0; kind < kernels::kTabulatedPdf; ++kind) {
      kernels::Pdfs::with(kind,
                          [&]<class Pdf>(Pdf*) { found.push_back(declaration_of(Pdf::kInfo)); });
    }
    return found;
  }();
  return all;
}

GivenShape ShapeReader::read(const Node& node) {
  Names names = names_of(declared_pdfs());
  const auto kind = static_cast<int>(std::ranges::find(names, node.name) - names.begin());
  Names keys{"x"};
  if (kind < kernels::kTabulatedPdf) {
    std::ranges::copy(names_of(declared_pdfs()[kind].arguments), std::back_inserter(keys));
  } else if (node.name == "template") {
    keys.insert(keys.end(), {"counts", "path", "weight", "cut", "bins"});
  } else if (node.name == "formula") {
    keys.insert(keys.end(), {"expression", "cells"});
  } else {
    names.insert(names.end(), {"template", "formula", "sum", "product", "convolution"});
    node.fail("there is no PDF {}. {}", quote(node.name), suggest(node.name, names));
  }
  node.allow_only(keys);
  const Node& x = node.get("x");
  const Names observables = description_.observable_names();
  if (!contains(observables, x.scalar())) {
    x.fail("{} is not declared under observables. {}", quote(x.text), suggest(x.text, observables));
  }
  GivenShape given{node,
                   static_cast<int>(std::ranges::find(observables, x.text) - observables.begin()),
                   {.pdf = kind}};
  if (node.name == "template") {
    read_template(given);
  } else if (node.name == "formula") {
    given.shape.kind = ShapeKind::kExpression;
    given.shape.items = values_.read_expression(node.get("expression"), x.text, given.arguments);
  } else {
    read_arguments(declared_pdfs()[kind], given);
  }
  for (const int value : given.arguments) {
    const bool varies = value < description_.formula.free || value >= kernels::kMaxValues;
    given.shape.varying |= (varies ? 1U : 0U) << given.shape.arguments++;
  }
  return given;
}

void ShapeReader::read_arguments(const PdfDeclaration& declaration, GivenShape& given) {
  std::vector<std::pair<Node, const PdfArgument*>> uses;
  for (const PdfArgument& argument : declaration.arguments) {
    const Node& node = given.node.get(argument.name);
    for (const Node& use : argument.is_list ? node.items() : std::vector{node}) {
      find_condition(uses.emplace_back(use, &argument).first, given);
    }
    if (uses.size() > kernels::kMaxArguments) {
      node.fail("there are {}, and the maximum is {}.", uses.size(), kernels::kMaxArguments);
    }
  }
  for (const auto& [use, argument] : uses) read_argument(use, *argument, given);
}

void ShapeReader::find_condition(const Node& use, GivenShape& given) {
  for (const int observable : values_.observables_in(use)) {
    if (observable == given.observable) {
      use.fail("an argument cannot follow the PDF's own x. Write that shape as a formula.");
    }
    if (given.condition && given.condition->observable != observable) {
      use.fail("a PDF can follow one other observable, and this one follows {} already.",
               description_.observables[given.condition->observable].name);
    }
    if (description_.bins[given.observable] > 0) {
      use.fail(
          "a PDF that follows another observable needs unbinned events. Remove the bins of {}.",
          description_.observables[given.observable].name);
    }
    given.condition = kernels::Condition{observable, given.shape.pdf};
  }
}

void ShapeReader::read_argument(const Node& use, const PdfArgument& argument, GivenShape& given) {
  const size_t earlier = given.arguments.size();
  kernels::SlotRange steps{static_cast<int>(earlier), 0};
  if (given.condition && !values_.observables_in(use).empty()) {
    steps = values_.read_expression(use, description_.observables[given.condition->observable].name,
                                    given.arguments);
  } else {
    given.arguments.push_back(
        values_.value_of(use, argument.is_positive ? ValueRole::kPositive : ValueRole::kAny));
  }
  require_capacity(use, given.arguments.size(), kernels::kMaxArguments, "parameters in one PDF");
  if (given.condition) given.condition->steps[given.condition->arguments++] = steps;
  for (const int value : std::span(given.arguments).subspan(earlier)) {
    if (value < std::ssize(description_.parameters)) {
      description_.parameters[value].is_width |= argument.is_width;
    }
  }
}

GivenShape ShapeReader::add_histogram(const Node& node, int observable, int channel) {
  constexpr int kBins = 100;
  require_capacity(node, counts_ + kBins, kernels::kMaxCounts, "bins in its templates");
  const kernels::SlotRange counts{std::exchange(counts_, counts_ + kBins), kBins};
  std::fill_n(description_.formula.counts + counts.first, kBins, 1);
  description_.histograms.push_back({observable, channel, counts});
  return {node, observable, {ShapeKind::kTemplate, kernels::kTabulatedPdf, 0, counts}};
}

// The study's reader has turned a template's file into counts.
void ShapeReader::read_template(GivenShape& given) {
  const Node* list = given.node.find("counts");
  if (list == nullptr || given.node.children.size() > 2) {
    given.node.fail("give a template either the path of a sample, or its counts.");
  }
  if (!list->is_list() || list->children.empty()) list->expected("a list of numbers");
  require_capacity(*list, counts_ + list->children.size(), kernels::kMaxCounts,
                   "bins in its templates");
  given.shape.kind = ShapeKind::kTemplate;
  given.shape.items = {counts_, static_cast<int>(list->children.size())};
  bool has_events = false;
  for (const Node& count : list->children) {
    if (count.number() < 0) {
      given.node.fail(
          "bin {} has the weight {:.6g}, and a PDF cannot be negative. Take fewer bins.",
          counts_ - given.shape.items.first + 1, count.number());
    }
    has_events |= count.number() > 0;
    description_.formula.counts[counts_++] = count.number();
  }
  if (!has_events) given.node.fail("the template has no event inside the observable's range.");
}

kernels::TablePlan ShapeReader::plan_of(const GivenShape& shape, const GivenShape* resolution,
                                        const Node& owner) {
  constexpr int kDefaultCells = 1024;
  constexpr int kMinCells = 16;
  kernels::TablePlan plan{.shape = shape.shape,
                          .convolves = resolution != nullptr,
                          .cells = description_.bins[shape.observable],
                          .parts = 1};
  if (resolution != nullptr) {
    if (shape.condition || resolution->condition) {
      owner.fail(
          "a convolution cannot follow another observable. A gaussian, voigtian or smeared_decay "
          "can, as can every other PDF with a name.");
    }
    if (resolution->observable != shape.observable) {
      resolution->node.fail("a resolution must have the x of the PDF that it smears.");
    }
    if (resolution->shape.kind == ShapeKind::kTemplate) {
      resolution->node.fail("a template cannot be a resolution.");
    }
    require_capacity(owner, shape.arguments.size() + resolution->arguments.size(),
                     kernels::kMaxArguments, "arguments in one convolution");
    plan.resolution = resolution->shape;
  }
  if (plan.convolves || shape.shape.kind == ShapeKind::kExpression) {
    const Node* given = owner.find("cells");
    const int cells =
        given == nullptr ? kDefaultCells : static_cast<int>(given->integer(kMinCells, kMaxCells));
    plan.is_smooth = plan.cells == 0;
    if (plan.is_smooth) plan.cells = cells;
    plan.parts = kernels::divide_up(cells, plan.cells);
  } else if (shape.shape.kind == ShapeKind::kTemplate && plan.cells == 0) {
    plan.cells = shape.shape.items.count;
  }
  if (plan.cells == 0) return {};
  plan.offset = description_.formula.table_size;
  description_.formula.table_size += plan.size();
  return plan;
}

}  // namespace lockstep::engine::likelihood
