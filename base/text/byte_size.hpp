// This file parses and formats amounts of memory.
#pragma once

#include <optional>
#include <string>

namespace lockstep::inline base {

// Parses at least one byte, with or without a unit in upper or lower case. K, M, G and T are powers
// of 1,024, as are KiB to TiB; KB to TB are powers of 1,000.
std::optional<size_t> parse_byte_size(std::string_view text);

// Returns a text such as "1.51 GiB". It rounds up, so that the text is enough as a limit.
std::string byte_size_text(size_t bytes);

}  // namespace lockstep::inline base
