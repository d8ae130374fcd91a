// How faults in what a user gave us are reported.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <stdexcept>
#include <string>

namespace lockstep {

// A bad study, data file or argument. The message names the place, the cause and the way out.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw InputError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Receives what a user should know but need not stop for.
using Warn = std::function<void(const std::string&)>;

}  // namespace lockstep
