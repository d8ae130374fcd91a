// This file finds what word processors, web pages and local habits put into YAML, where it is valid
// but does not mean what it seems to. Each function returns a sentence on what is wrong and how to
// correct it, or an empty text.
#pragma once

#include <string>
#include <string_view>

namespace lockstep::studies {

// Checks a scalar without quotes.
std::string_view typo_in_scalar(std::string_view text);
// Checks whether a comma in braces or brackets cuts a number in two before `offset`.
std::string_view typo_at_comma(std::string_view document, size_t offset, bool is_key);
// Checks a document that could not be parsed.
std::string typo_in_document(std::string_view document);

}  // namespace lockstep::studies
