// Reads nested sums and products of PDFs, and multiplies them out.
#pragma once

#include "engine/families/likelihood/definition/description.hpp"

namespace lockstep::likelihood {

struct PdfArgument {
  std::string name;
  bool is_positive, is_list, sets_reach;
};

struct PdfDeclaration {
  std::string name, help;
  std::vector<PdfArgument> arguments;  // beside x
};

// In the order of kernels::Pdfs.
const std::vector<PdfDeclaration>& declared_pdfs();

// From `species` or `pdf`, once the description has its observables and parameters. It marks those
// that are used, and gives a width or a fraction the limits that it lacks.
void read_pdf_tree(const Node& root, Description& description);

}  // namespace lockstep::likelihood
