#include "studies/diagnostics/outputs.hpp"

#include <fmt/format.h>

namespace lockstep {

std::string Outputs::source() const {
  return fmt::format("On {}.", counted(unseen.size(), unseen_name + " event"));
}

std::string Outputs::check_of(const std::string& output) const {
  const auto check = std::ranges::find(checks, output, &OvertrainingCheck::output);
  if (check == checks.end()) return {};
  return fmt::format(" Kolmogorov-Smirnov for {}: distance {:.3g}, p = {:.2g}.", output,
                     check->distance, check->p_value);
}

}  // namespace lockstep
