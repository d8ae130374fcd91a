// This file declares how errors and warnings about a user's input are reported.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <stdexcept>
#include <string>

namespace lockstep::inline base {

// Reports a bad study, data file or argument. The message names the place, the cause and the way
// out.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw InputError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Receives a warning, after which the work goes on.
using Warn = std::function<void(const std::string&)>;

}  // namespace lockstep::inline base
