#include "tools/cli/display/profile.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text/byte_size.hpp"

namespace lockstep::cli {

void print_profile(const Profile& profile, const MemoryPeaks& peaks) {
  const auto print_row = [&](const Profile::Part& part) {
    fmt::print(stderr, "{:<32}{:>10.3f}{:>7.1f}%{}\n", part.description, part.seconds,
               100 * part.seconds / profile.seconds(),
               part.overlapped > 0 ? fmt::format("{:>12.3f}", part.overlapped) : "");
  };
  std::fflush(stdout);  // The summary must come first if both streams go to one file.
  fmt::print(stderr, "\n{:<32}{:>10}{:>8}{:>12}\n", "part", "seconds", "percent", "overlapped");
  for (const Profile::Part& part : profile.parts()) print_row(part);
  print_row({.description = "wall time", .seconds = profile.seconds()});
  fmt::print(stderr,
             "\nOutside the kernels: {:.1f}%. Peak memory: {} on the host, {} on the device.\n",
             100 * profile.share_outside(Phase::kKernels), byte_size_text(peaks.host),
             byte_size_text(peaks.device));
  if (!profile.kernel_counts().empty()) fmt::print(stderr, "\n{:<42}{:>8}\n", "kernel", "models");
  for (const auto& [name, count] : profile.kernel_counts()) {
    fmt::print(stderr, "{:<42}{:>8}\n", name, count);
  }
}

Json profile_json(const Profile& profile, const MemoryPeaks& peaks) {
  Json json{{"wall_seconds", profile.seconds()},
            {"outside_kernels", profile.share_outside(Phase::kKernels)},
            {"peak_host_bytes", peaks.host},
            {"peak_device_bytes", peaks.device},
            {"models_by_kernel", profile.kernel_counts()}};
  for (const Profile::Part& part : profile.parts()) {
    const std::string name(part.name);
    json["seconds"][name] = part.seconds;
    json["overlapped_seconds"][name] = part.overlapped;
  }
  return json;
}

}  // namespace lockstep::cli
