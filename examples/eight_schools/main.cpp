// usage: eight_schools [auto|cpu|cuda]
// This program samples a custom target, and prints its posterior as CSV.
#include <lockstep/engine/devices.hpp>
#include <lockstep/engine/hmc/sample.hpp>
#include <lockstep/kernels/cpu/chains.hpp>

#include "target.hpp"

namespace {

using namespace lockstep;

// Computes each theta, mu and tau from the coordinates.
void quantities(std::span<const double> x, std::span<double> values) {
  const double mu = values[EightSchools::kMu] = x[EightSchools::kMu];
  const double tau = values[EightSchools::kLogTau] = std::exp(x[EightSchools::kLogTau]);
  for (int j = 0; j < EightSchools::kSchools; ++j) values[j] = mu + tau * x[j];
}

void run(const std::string& device_name) {
  const EightSchools schools{{28, 8, -3, 7, -1, 1, 18, 12}, {15, 10, 16, 11, 9, 11, 10, 18}};
  const auto device = open_device(
      {device_name}, [](const std::string& warning) { fmt::print(stderr, "{}\n", warning); });
  const hmc::Problem problem{
      .dimension = EightSchools::kDimension,
      .chains = device->name().starts_with("cuda")
                    ? schools_on_gpu(schools, *device)
                    : kernels::chains_on_cpu(schools, static_cast<int>(device->parallelism())),
      .quantity_count = EightSchools::kDimension,
      .quantities = quantities};
  const hmc::Posterior posterior =
      hmc::sample(problem, {.chains = 32, .draws = 1000, .target_acceptance = 0.9}, *device);

  const hmc::Mixing& mixing = posterior.mixing;
  fmt::print(stderr, "{}: {:.1f} steps of {:.3g}, acceptance {:.2f}, {} divergences\n",
             device->name(), posterior.trajectory.steps, posterior.trajectory.step_size,
             mixing.acceptance, mixing.divergences);
  fmt::print("parameter,mean,sd,mc_error,r_hat,ess_bulk\n");
  for (int i = 0; i < EightSchools::kDimension; ++i) {
    std::string name = fmt::format("theta[{}]", i + 1);
    if (i >= EightSchools::kSchools) name = i == EightSchools::kMu ? "mu" : "tau";
    const hmc::Diagnostics& found = mixing.probes[i];
    fmt::print("{},{:.4f},{:.4f},{:.4f},{:.3f},{:.0f}\n", name, found.mean, found.sd,
               found.mc_error, found.r_hat, found.ess_bulk);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run(argc > 1 ? argv[1] : "auto");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
