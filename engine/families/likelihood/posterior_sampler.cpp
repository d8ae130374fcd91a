#include "engine/families/likelihood/posterior_sampler.hpp"

#include "engine/hmc/report.hpp"

namespace lockstep::engine::likelihood {
namespace {

// This is the inverse of kernels::ConstrainedValue.
double unconstrained(double value, const FitParameter& parameter) {
  const double above = std::isinf(parameter.low) ? 1 : value - parameter.low;
  const double below = std::isinf(parameter.high) ? 1 : parameter.high - value;
  return std::isinf(parameter.low) && std::isinf(parameter.high) ? value : std::log(above / below);
}

// Returns the numbers of a kernels::LikelihoodPosterior, for a covariance of `unit` times the
// curvature's.
std::vector<double> coordinates_for(const Fitter& fitter, const Point& point,
                                    const Curvature& curvature, double unit) {
  const std::span<const FitParameter> parameters = fitter.description().free();
  std::vector<double> numbers = fitter.data().centres;
  for (const FitParameter& parameter : parameters) numbers.push_back(parameter.low);
  for (const FitParameter& parameter : parameters) numbers.push_back(parameter.high);
  Point widths;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const FitParameter& parameter = parameters[i];
    const double error = curvature.error(i) * std::sqrt(unit);
    const double width = std::min(std::isnan(error) ? parameter.scale() : error,
                                  (parameter.high - parameter.low) / 4);
    const double centre = unconstrained(
        std::clamp(point[i], parameter.low + width / 2, parameter.high - width / 2), parameter);
    numbers.push_back(centre);
    widths.push_back(
        width / kernels::ConstrainedValue::of(centre, parameter.low, parameter.high).derivative);
  }
  const std::optional<Matrix> root =
      curvature.is_positive() ? cholesky(curvature.covariance) : std::nullopt;
  for (size_t i = 0; i < widths.size(); ++i) {
    for (size_t j = 0; j < widths.size(); ++j) {
      const double alone = i == j ? 1 : 0;
      numbers.push_back(widths[i] * (root ? (*root)(i, j) / curvature.error(i) : alone));
    }
  }
  return numbers;
}

}  // namespace

PosteriorSampler::PosteriorSampler(Fitter& fitter, const Minimum& minimum)
    : fitter_(fitter),
      size_(fitter.description().formula.free),
      numbers_(coordinates_for(fitter, minimum.fit.point, minimum.curvature, fitter.nll_unit())),
      reported_(
          coordinates_for(fitter, minimum.fit.point, corrected_for_weights(fitter, minimum), 1)),
      memory_(fitter.device()),
      on_device_(posterior_in(memory_.upload<double>(numbers_))),
      runner_(fitter.device()) {}

// Weights that are not counts are scaled to sum to their effective number.
kernels::LikelihoodPosterior PosteriorSampler::posterior_in(const double* numbers) const {
  const auto array = [&](int index) { return kernels::row_of(numbers, index, size_); };
  return {{fitter_.data().events, array(0), 0, 1 / fitter_.nll_unit(), 1},
          array(1),
          array(2),
          array(3),
          array(4)};
}

Point PosteriorSampler::parameters_at(std::span<const double> numbers,
                                      const double* coordinates) const {
  const kernels::LikelihoodPosterior posterior = posterior_in(numbers.data());
  Point point(size_);
  for (int i = 0; i < size_; ++i) point[i] = posterior.parameter(i, size_, coordinates).value;
  return point;
}

// Starts scatter about as the posterior does. One that has no likelihood moves to the centre.
std::vector<double> PosteriorSampler::starts_of(int chains, kernels::Key key) {
  std::vector<double> starts;
  std::vector<FitTask> tasks;
  for (int chain = 0; chain < chains; ++chain) {
    for (int i = 0; i < size_; ++i) {
      const kernels::Words words = draw(key, kernels::Stream::kChainStart, i, chain);
      starts.push_back(4 * kernels::open_uniform(words.word[0], words.word[1]) - 2);
    }
    tasks.push_back(
        {&fitter_.data(), parameters_at(numbers_, kernels::row_of(starts.data(), chain, size_))});
  }
  const std::vector<Fit> fits = fitter_.evaluate(std::move(tasks));
  for (int chain = 0; chain < chains; ++chain) {
    if (!fits[chain].has_value()) {
      std::fill_n(kernels::row_of(starts.data(), chain, size_), size_, 0);
    }
  }
  return starts;
}

hmc::ChainGroup PosteriorSampler::group_for(const hmc::Settings& settings, kernels::Key key,
                                            const Candidate& candidate) {
  const auto measure = [this](std::span<const double> position, std::span<double> values) {
    std::ranges::copy(parameters_at(reported_, position.data()), values.begin());
  };
  hmc::ChainGroup group({.sampler = settings,
                         .sampling = {0, settings.draws, settings.keep},
                         .probes = {static_cast<size_t>(size_), [=] { return measure; }},
                         .dimension = size_,
                         .pause_fraction = candidate.step_fraction});
  if (!group.restore_draws(candidate.snapshot, key)) {
    group.begin_warmup(std::make_shared<hmc::Warmup>(hmc::WarmupPlan::of(settings), key, size_,
                                                     starts_of(settings.chains, key)),
                       candidate.snapshot);
  }
  return group;
}

void PosteriorSampler::advance(std::span<hmc::ChainGroup* const> groups, int draws,
                               const kernels::StopSignal& stop) {
  const auto run_chains = [&](std::span<const kernels::ChainJob> jobs) {
    fitter_.kernels().run_chains(on_device_, jobs);
  };
  hmc::ChainGroup::advance(groups, runner_, run_chains, draws, stop);
}

void PosteriorSampler::report(const hmc::ChainGroup& group, FitRecord& record) const {
  const hmc::Sampling& sampling = group.sampling();
  const hmc::Draws kept = sampling.kept();
  const hmc::Mixing mixing = sampling.mixing();
  record.chains = kept.chains;
  record.draws = hmc::transition_table(kept.transitions, sampling.chains().trajectory.step_size);
  for (int i = 0; i < size_; ++i) {
    const std::string& name = fitter_.description().parameters[i].name();
    hmc::add_column(record.draws, name, kept.size(),
                    [&](size_t d) { return kept.probes[d * size_ + i]; });
    const hmc::Diagnostics& found = mixing.probes[i];
    record.result["posterior"][name] = {{"mean", found.mean},
                                        {"sd", found.sd},
                                        {"mc_error", found.mc_error},
                                        {"r_hat", found.r_hat},
                                        {"ess_bulk", found.ess_bulk}};
  }
}

}  // namespace lockstep::engine::likelihood
