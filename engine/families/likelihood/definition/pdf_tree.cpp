// This file reads nested sums and products of PDFs, and multiplies them out.
#include <bitset>
#include <sstream>
#include <utility>

#include "engine/families/likelihood/definition/description.hpp"

namespace lockstep::engine::likelihood {
namespace {

using kernels::SlotRange;
using kernels::Term;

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

class TreeReader {
 public:
  explicit TreeReader(Description& description)
      : description_(description), formula_(description.formula) {
    formula_.value_count = static_cast<int>(description.parameters.size());
  }

  void read(const Node& root) {
    const Node* species = root.find("species");
    const Node* pdf = root.find("pdf");
    if (species != nullptr && pdf != nullptr) {
      pdf->fail("species makes an extended likelihood, and pdf a plain one. Keep one of the two.");
    }
    if (species == nullptr && pdf == nullptr) {
      root.fail("give species, each with a yield and a pdf, or for a plain likelihood one pdf.");
    }
    finish(species != nullptr ? read_species(*species) : read_whole(*pdf));
  }

 private:
  enum class Role { kAny, kPositive, kFraction };

  struct Expansion {
    std::bitset<kernels::kMaxObservables> observables;
    std::vector<Term> terms;
  };

  static void require_capacity(const Node& node, size_t count, size_t max_count,
                               std::string_view what) {
    if (count > max_count) node.fail("with this, the model has more than {} {}.", max_count, what);
  }

  static const std::vector<Node>& filled_list(const Node& node, std::string_view what) {
    if (!node.is_list() || node.children.empty()) node.expected(what);
    return node.children;
  }

  std::string names_in(std::bitset<kernels::kMaxObservables> observables) const {
    Names names;
    for (size_t o = 0; o < description_.observables.size(); ++o) {
      if (observables[o]) names.push_back(description_.observables[o].name);
    }
    return join(names);
  }

  static void check_number(const Node& use, double value, Role role) {
    if (role == Role::kPositive && value <= 0) use.fail("this must be above 0, and is {}.", value);
    if (role == Role::kFraction && (value < 0 || value > 1)) {
      use.fail("a fixed fraction is from 0 to 1, and this is {}.", value);
    }
  }

  static void limit(const Node& use, FitParameter& parameter, Role role) {
    if (parameter.is_fixed || (role == Role::kPositive && parameter.value)) {
      check_number(use, parameter.start(), role);
    }
    if (role == Role::kAny || parameter.is_fixed) return;
    if (std::isinf(parameter.low)) parameter.low = 0;
    if (role == Role::kFraction && std::isinf(parameter.high)) parameter.high = 1;
    if ((role == Role::kPositive && parameter.low < 0) || parameter.low >= parameter.high) {
      use.fail("{} cannot take the values of its range here: a {}. Change its min or max.",
               parameter.name(),
               role == Role::kPositive ? "width or a power is above 0" : "fraction is from 0 to 1");
    }
  }

  // Returns the index in Formula::values of a parameter's name or a number.
  int value_of(const Node& use, Role role) {
    if (parse_number(use.scalar())) {
      check_number(use, use.number(), role);
      require_capacity(use, formula_.value_count + 1, kernels::kMaxValues,
                       "parameters and numbers");
      formula_.values[formula_.value_count] = use.number();
      return formula_.value_count++;
    }
    Names names;
    for (FitParameter& parameter : description_.parameters) {
      names.push_back(parameter.name());
      if (parameter.name() != use.text) continue;
      parameter.is_used = true;
      limit(use, parameter, role);
      return static_cast<int>(names.size()) - 1;
    }
    if (use.text.find_first_of("*/+-^(") != std::string::npos) {
      use.fail("give a parameter's name or a number. Formulas such as {} are not supported.",
               quote(use.text));
    }
    use.fail("{} is not declared under parameters. {}", quote(use.text), suggest(use.text, names));
  }

  SlotRange add_uses(std::vector<int>& slots, std::span<const Node> nodes, Role role) {
    const SlotRange added{static_cast<int>(slots.size()), static_cast<int>(nodes.size())};
    for (const Node& node : nodes) {
      slots.push_back(value_of(node, role));
      require_capacity(node, arguments_.size() + weights_.size(), kernels::kMaxSlots, "arguments");
    }
    return added;
  }

  Expansion read_leaf(const Node& node, int kind) {
    const PdfDeclaration& declaration = declared_pdfs()[kind];
    Names keys = names_of(declaration.arguments);
    keys.insert(keys.begin(), "x");
    node.allow_only(keys);
    const Node& x = node.get("x");
    const Names observables = description_.observable_names();
    const auto observable = std::ranges::find(observables, x.scalar()) - observables.begin();
    if (observable == std::ssize(observables)) {
      x.fail("{} is not declared under observables. {}", quote(x.text),
             suggest(x.text, observables));
    }
    SlotRange slots{static_cast<int>(arguments_.size()), 0};
    for (const auto& [name, is_positive, is_list, is_width] : declaration.arguments) {
      const Node& given = node.get(name);
      const std::vector<Node> nodes = is_list ? given.items() : std::vector{given};
      slots.count += add_uses(arguments_, nodes, is_positive ? Role::kPositive : Role::kAny).count;
      for (FitParameter& parameter : description_.parameters) {
        parameter.is_width |= is_width && parameter.name() == given.text;
      }
      if (slots.count > kernels::kMaxArguments) {
        given.fail("there are {}, and the maximum is {}.", slots.count, kernels::kMaxArguments);
      }
    }
    require_capacity(node, formula_.pdf_count + 1, kernels::kMaxPdfs, "PDFs");
    Term term{};
    term.pdfs = static_cast<uint64_t>(formula_.pdf_count) << 8 * observable;
    formula_.pdfs[formula_.pdf_count++] = {kind, static_cast<int>(observable), slots};
    description_.pdf_keys.push_back(node.key);
    return {1ULL << observable, {term}};
  }

  static void scale(const Node& node, Term& term, const kernels::TermFactor& factor) {
    require_capacity(node, term.factor_count + 1, kernels::kMaxFactors, "fractions in one product");
    term.factors[term.factor_count++] = factor;
  }

  static void append(const Node& node, const Expansion& part, const kernels::TermFactor& factor,
                     Expansion& sum) {
    for (Term term : part.terms) {
      scale(node, term, factor);
      sum.terms.push_back(term);
    }
    require_capacity(node, sum.terms.size(), kernels::kMaxTerms, "terms, once multiplied out");
  }

  Expansion read_sum(const Node& node) {
    node.allow_only({"fractions", "pdfs"});
    const std::vector<Node>& pdfs = filled_list(node.get("pdfs"), "a list of PDFs");
    const std::vector<Node> fractions = node.get("fractions").items();
    if (fractions.size() + 1 != pdfs.size()) {
      node.fail("{} need {}, as the last takes what the others leave, but there are {}.",
                counted(pdfs.size(), "PDF"), counted(pdfs.size() - 1, "fraction"),
                fractions.size());
    }
    const SlotRange slots = add_uses(weights_, fractions, Role::kFraction);
    Expansion sum;
    for (int i = 0; i <= slots.count; ++i) {
      const Expansion part = read_pdf(pdfs[i]);
      if (i > 0 && part.observables != sum.observables) {
        pdfs[i].fail("this is a PDF of {}, and the sum's first is one of {}. They must agree.",
                     names_in(part.observables), names_in(sum.observables));
      }
      sum.observables = part.observables;
      append(node, part,
             {i < slots.count ? SlotRange{slots.first + i, 1} : slots, i == slots.count}, sum);
    }
    return sum;
  }

  Expansion read_product(const Node& node) {
    Expansion product{{}, {Term{}}};
    for (const Node& child : filled_list(node, "a list of PDFs")) {
      const Expansion part = read_pdf(child);
      if (const auto twice = part.observables & product.observables; twice.any()) {
        child.fail("the product has a PDF of {} already, and takes one for each observable.",
                   names_in(twice));
      }
      require_capacity(node, product.terms.size() * part.terms.size(), kernels::kMaxTerms,
                       "terms, once multiplied out");
      std::vector<Term> terms;
      for (const Term& left : product.terms) {
        for (const Term& right : part.terms) {
          Term& term = terms.emplace_back(left);
          term.pdfs |= right.pdfs;
          for (int f = 0; f < right.factor_count; ++f) scale(node, term, right.factors[f]);
        }
      }
      product = {product.observables | part.observables, std::move(terms)};
    }
    return product;
  }

  Expansion read_pdf(const Node& node) {
    if (!node.is_map() || node.children.size() != 1) {
      node.expected("one PDF, such as {gaussian: {x: mass, mean: m, sigma: s}}");
    }
    const Node& named = node.children.front();
    if (named.name == "sum") return read_sum(named);
    if (named.name == "product") return read_product(named);
    Names names = names_of(declared_pdfs());
    const auto kind = std::ranges::find(names, named.name) - names.begin();
    if (kind < std::ssize(names)) return read_leaf(named, static_cast<int>(kind));
    names.insert(names.end(), {"sum", "product"});
    named.fail("there is no PDF {}. {}", quote(named.name), suggest(named.name, names));
  }

  Expansion read_whole(const Node& node) {
    Expansion whole = read_pdf(node);
    if (std::cmp_less(whole.observables.count(), formula_.observables)) {
      node.fail("this has no PDF of {}. Take a product with one, which may be uniform.",
                names_in(~whole.observables));
    }
    return whole;
  }

  Expansion read_species(const Node& section) {
    std::vector<Node> yields;
    for (const Node& one : filled_list(section, "a list of species, each with a yield and a pdf")) {
      one.allow_only({"yield", "pdf"});
      const std::string& name = yields.emplace_back(one.get("yield")).scalar();
      const bool is_own_name = !parse_number(name) && !contains(description_.species, name);
      description_.species.push_back(is_own_name ? name : std::to_string(yields.size()));
    }
    formula_.yields = add_uses(weights_, yields, Role::kAny);
    Expansion sum;
    for (int i = 0; i < formula_.yields.count; ++i) {
      const Node& pdf = section.children[i].get("pdf");
      append(pdf, read_whole(pdf), {{formula_.yields.first + i, 1}, false}, sum);
      description_.species_of_term.resize(sum.terms.size(), i);
    }
    return sum;
  }

  // The yields and fractions follow the arguments.
  void finish(const Expansion& whole) {
    const int offset = formula_.arguments = static_cast<int>(arguments_.size());
    std::ranges::copy(weights_, std::ranges::copy(arguments_, formula_.value_of).out);
    formula_.yields.first += offset;
    for (Term term : whole.terms) {
      for (int f = 0; f < term.factor_count; ++f) term.factors[f].slots.first += offset;
      for (int o = 0; o < formula_.observables; ++o) {
        formula_.pdfs[term.pdf(o)].terms |= uint64_t{1} << formula_.term_count;
      }
      formula_.terms[formula_.term_count++] = term;
    }
  }

  Description& description_;
  kernels::Formula& formula_;
  std::vector<int> arguments_, weights_;  // They hold the index of each use's value.
};

}  // namespace

const std::vector<PdfDeclaration>& declared_pdfs() {
  static const std::vector<PdfDeclaration> all = [] {
    std::vector<PdfDeclaration> found;
    for (int kind = 0; kind < kernels::Pdfs::kCount; ++kind) {
      kernels::Pdfs::with(kind,
                          [&]<class Pdf>(Pdf*) { found.push_back(declaration_of(Pdf::kInfo)); });
    }
    return found;
  }();
  return all;
}

void read_pdf_tree(const Node& root, Description& description) {
  TreeReader(description).read(root);
}

}  // namespace lockstep::engine::likelihood
