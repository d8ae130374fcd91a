// This file reads nested sums and products of PDFs, and multiplies them out.
#include <bitset>
#include <map>

#include "engine/families/likelihood/definition/shapes.hpp"

namespace lockstep::engine::likelihood {
namespace {

using kernels::SlotRange;
using kernels::Term;

class TreeReader {
 public:
  explicit TreeReader(Description& description)
      : description_(description),
        formula_(description.formula),
        values_(description),
        shapes_(description, values_) {}

  void read(const Node& root) {
    const Node* species = root.find("species");
    const Node* pdf = root.find("pdf");
    const Node* channels = root.find("channels");
    if (species != nullptr && pdf != nullptr) {
      pdf->fail("species makes an extended likelihood, and pdf a plain one. Keep one of the two.");
    }
    if ((species == nullptr && pdf == nullptr) == (channels == nullptr)) {
      if (channels != nullptr) {
        channels->fail("each channel has its own species. Remove the species or pdf outside.");
      }
      root.fail("give species, each with a yield and a pdf, or for a plain likelihood one pdf.");
    }
    if (pdf != nullptr) {
      finish(complete(*pdf, read_pdf(*pdf), 0));
    } else {
      finish(
          read_species(species != nullptr ? std::span(&root, 1) : std::span(channels->children)));
    }
    values_.read_unused_formulas();
  }

 private:
  using Role = ValueRole;

  struct Expansion {
    std::bitset<kernels::kMaxObservables> observables;
    std::vector<Term> terms;
  };

  using ReadPart = std::function<Expansion(const Node&)>;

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

  SlotRange add_uses(std::vector<int>& slots, std::span<const Node> nodes, Role role) {
    const SlotRange added{static_cast<int>(slots.size()), static_cast<int>(nodes.size())};
    for (const Node& node : nodes) {
      slots.push_back(values_.value_of(node, role));
      require_capacity(node, arguments_.size() + weights_.size(), kernels::kMaxSlots, "arguments");
    }
    return added;
  }

  Expansion add_shape(const GivenShape& shape, const GivenShape* resolution, const Node& owner) {
    const kernels::TablePlan plan = shapes_.plan_of(shape, resolution, owner);
    const auto first = static_cast<int>(arguments_.size());
    std::ranges::copy(shape.arguments, std::back_inserter(arguments_));
    if (resolution != nullptr) {
      std::ranges::copy(resolution->arguments, std::back_inserter(arguments_));
    }
    require_capacity(owner, arguments_.size() + weights_.size(), kernels::kMaxSlots, "arguments");
    const int kind = plan.cells > 0 ? kernels::kTabulatedPdf : shape.shape.pdf;
    Expansion added = add_pdf(owner, {shape.condition ? kernels::kConditionalPdf : kind,
                                      shape.observable,
                                      {first, static_cast<int>(arguments_.size()) - first}});
    formula_.tables[formula_.pdf_count - 1] = plan;
    if (shape.condition) {
      formula_.conditions[formula_.pdf_count - 1] = *shape.condition;
      formula_.has_large_pdfs = true;
      conditions_.set(shape.condition->observable);
      if (followers_.set(shape.observable); (followers_ & conditions_).any()) {
        owner.fail("{} follows another observable, so no PDF can follow it in turn.",
                   names_in(followers_ & conditions_));
      }
    }
    return added;
  }

  Expansion add_pdf(const Node& node, const kernels::PdfNode& pdf) {
    require_capacity(node, formula_.pdf_count + 1, kernels::kMaxPdfs, "PDFs");
    Term term{};
    term.pdfs = static_cast<uint64_t>(formula_.pdf_count) << 8 * pdf.observable;
    formula_.pdfs[formula_.pdf_count++] = pdf;
    kernels::Pdfs::with(
        pdf.kind, [&]<class Pdf>(Pdf*) { formula_.has_large_pdfs |= kernels::kIsLargePdf<Pdf>; });
    description_.pdf_keys.push_back(node.key);
    return {1ULL << pdf.observable, {term}};
  }

  // Returns the bits that put a term into a channel, if the model has channels.
  uint64_t add_channel(const Node& node, int channel) {
    if (description_.channels.empty()) return 0;
    const SlotRange slot{static_cast<int>(arguments_.size()), 1};
    arguments_.push_back(values_.value_of(channel, node));
    require_capacity(node, arguments_.size() + weights_.size(), kernels::kMaxSlots, "arguments");
    return add_pdf(node, {kernels::kChannelPdf, formula_.observables - 1, slot}).terms.front().pdfs;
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

  Expansion read_sum(const Node& node, const ReadPart& read_part) {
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
      const Expansion part = read_part(pdfs[i]);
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

  static const Node& named_pdf(const Node& node) {
    if (!node.is_map() || node.children.size() != 1) {
      node.expected("one PDF, such as {gaussian: {x: mass, mean: m, sigma: s}}");
    }
    return node.children.front();
  }

  // A convolution of sums is the sum of the convolutions of their shapes.
  Expansion for_each_shape(const Node& node,
                           const std::function<Expansion(const GivenShape&)>& use) {
    const Node& named = named_pdf(node);
    if (named.name == "sum") {
      return read_sum(named, [&](const Node& part) { return for_each_shape(part, use); });
    }
    if (named.name == "product" || named.name == "convolution") {
      named.fail("a convolution takes single PDFs, and sums of them.");
    }
    return use(shapes_.read(named));
  }

  Expansion read_convolution(const Node& node) {
    node.allow_only({"pdf", "resolution", "cells"});
    return for_each_shape(node.get("pdf"), [&](const GivenShape& shape) {
      return for_each_shape(node.get("resolution"), [&](const GivenShape& resolution) {
        return add_shape(shape, &resolution, node);
      });
    });
  }

  Expansion read_pdf(const Node& node) {
    const Node& named = named_pdf(node);
    if (named.name == "sum") {
      return read_sum(named, [this](const Node& part) { return read_pdf(part); });
    }
    if (named.name == "product") return read_product(named);
    if (named.name == "convolution") return read_convolution(named);
    return add_shape(shapes_.read(named), nullptr, named);
  }

  // An observable that is only a condition takes the histogram of the channel's events. That is
  // the same factor in every term, and so changes no estimate.
  Expansion complete(const Node& node, Expansion whole, int channel) {
    for (int o = 0; o < std::ssize(description_.observables); ++o) {
      if (whole.observables[o] || !conditions_[o]) continue;
      const auto [histogram, is_new] = histograms_.try_emplace({o, channel});
      if (is_new) {
        histogram->second =
            add_shape(shapes_.add_histogram(node, o, channel), nullptr, node).terms.front().pdfs;
      }
      for (Term& term : whole.terms) term.pdfs |= histogram->second;
      whole.observables.set(o);
    }
    if (whole.observables.count() < description_.observables.size()) {
      node.fail("this has no PDF of {}. Take a product with one, which may be uniform.",
                names_in(~whole.observables));
    }
    return whole;
  }

  // Each owner is a channel, or the whole study.
  Expansion read_species(std::span<const Node> owners) {
    std::vector<Node> yields;
    std::vector<const Node*> pdfs;
    std::vector<uint64_t> channels;
    for (const Node& owner : owners) {
      const auto channel = static_cast<int>(channels.size());
      channels.push_back(add_channel(owner, channel));
      for (const Node& one :
           filled_list(owner.get("species"), "a list of species, each with a yield and a pdf")) {
        one.allow_only({"yield", "pdf"});
        const std::string& name = yields.emplace_back(one.get("yield")).scalar();
        const bool is_own_name = description_.sections.get("parameters").find(name) != nullptr &&
                                 !contains(description_.species, name);
        description_.species.push_back(is_own_name ? name : std::to_string(yields.size()));
        description_.channel_of_species.push_back(channel);
        pdfs.push_back(&one.get("pdf"));
      }
    }
    formula_.yields = add_uses(weights_, yields, Role::kAny);
    std::vector<Expansion> parts;
    parts.reserve(pdfs.size());
    for (const Node* pdf : pdfs) parts.push_back(read_pdf(*pdf));
    Expansion sum;
    for (int i = 0; i < formula_.yields.count; ++i) {
      Expansion species = complete(*pdfs[i], parts[i], description_.channel_of_species[i]);
      for (Term& term : species.terms) term.pdfs |= channels[description_.channel_of_species[i]];
      append(*pdfs[i], species, {{formula_.yields.first + i, 1}, false}, sum);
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
  ValueReader values_;
  ShapeReader shapes_;
  std::vector<int> arguments_, weights_;  // They hold the index of each use's value.
  // Some PDF follows each of the conditions, and each of the followers has such a PDF.
  std::bitset<kernels::kMaxObservables> conditions_, followers_;
  std::map<std::pair<int, int>, uint64_t> histograms_;  // [observable, channel], as Term::pdfs
};

}  // namespace

void read_pdf_tree(const Node& root, Description& description) {
  TreeReader(description).read(root);
}

}  // namespace lockstep::engine::likelihood
