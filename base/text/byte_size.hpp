// Amounts of memory as people write them.
#pragma once

#include <optional>
#include <string>

namespace lockstep {

// A number of bytes, from 1, with or without a unit in either case. K, M, G and T are powers of
// 1,024, as are KiB to TiB; KB to TB are powers of 1,000.
std::optional<size_t> parse_byte_size(std::string_view text);

// Such as 1.51 GiB. It is rounded up, so that it is enough when it is given back as a limit.
std::string byte_size_text(size_t bytes);

}  // namespace lockstep
