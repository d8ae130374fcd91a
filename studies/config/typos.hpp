// What word processors, web pages and local habits put into YAML, where it is valid but means
// something else than it seems to.
#pragma once

#include <string>
#include <string_view>

namespace lockstep {

// Each gives a sentence on what is wrong and how to mend it, or nothing.

// Of a scalar without quotes.
std::string_view slip_in_scalar(std::string_view text);
// Of the scalar that starts at `place`, in braces or brackets, where a comma would cut a number in
// two.
std::string_view slip_at_comma(std::string_view document, size_t place, bool is_key);
// Of a document that could not be parsed.
std::string slip_in_document(std::string_view document);

}  // namespace lockstep
