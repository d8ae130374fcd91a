#include "engine/families/likelihood/fitting/hesse.hpp"

#include "engine/families/likelihood/definition/host_density.hpp"

namespace lockstep::engine::likelihood {
namespace {

constexpr double kStepInErrors = 1e-3;
constexpr double kStepLeeway = 10;
constexpr int kMaxStencils = 8;
constexpr double kLongestStep = 1e-4;    // It is in units of the parameter's scale.
constexpr double kMinEigenvalue = 1e-7;  // The Hessian is scaled to a diagonal of 1 first.
constexpr double kFlatDirectionFraction = 1e-4;
constexpr double kAtLimit = 1e-3;  // in errors
// A fit has converged if its EDM is within so many tolerances.
constexpr double kConvergedWithin = 100;
constexpr int kMaxRefits = 3;

// A stencil holds the steps of a minimum's finite differences. They start from the minimiser's
// guess of the errors, which may be far out, and are fitted to the curvature that they find.
struct Stencil {
  Minimum* minimum;
  double unit;  // The NLL rises by half of this over one error.
  Point steps;
  bool is_final = false;

  double step_for(const Description& description, size_t i, double variance) const {
    return std::max(std::min(kStepInErrors * std::sqrt(unit * variance),
                             kLongestStep * description.parameters[i].scale()),
                    1e-12 * std::abs(minimum->fit.point[i]));
  }

  void add_neighbours(std::vector<FitTask>& tasks) const {
    for (size_t i = 0; i < steps.size(); ++i) {
      for (const double side : {-1, 1}) {
        tasks.emplace_back(FitTask{minimum->experiment, minimum->fit.point}).start[i] +=
            side * steps[i];
      }
    }
  }

  void refine(const Description& description, const Matrix& hessian,
              std::span<const Fit> neighbours) {
    const auto is_far = [&](const Fit& one) {
      return !one.has_value() || std::abs(one.nll() - minimum->fit.nll()) > kStepInErrors * unit;
    };
    is_final = true;
    for (size_t i = 0; i < steps.size(); ++i) {
      double wanted = steps[i];
      if (hessian(i, i) > 0) {
        wanted = step_for(description, i, 1 / hessian(i, i));
      } else if (std::ranges::any_of(neighbours.subspan(2 * i, 2), is_far)) {
        wanted = step_for(description, i, kernels::square(steps[i]) / unit);
      }
      is_final &= steps[i] <= kStepLeeway * wanted && wanted <= kStepLeeway * steps[i];
      steps[i] = wanted;
    }
  }
};

Stencil stencil_of(const Fitter& fitter, Minimum* minimum) {
  Stencil stencil{minimum, minimum->experiment->unit};
  for (const double variance : minimum->fit.variances) {
    stencil.steps.push_back(stencil.step_for(fitter.description(), stencil.steps.size(), variance));
  }
  return stencil;
}

// Beside a limit, or where the density turns negative, a difference is one-sided.
Matrix hessian_of(const Fit& middle, std::span<const Fit> neighbours) {
  const size_t size = middle.point.size();
  Matrix hessian = Matrix::zero(size);
  for (size_t i = 0; i < size; ++i) {
    const Fit& below = neighbours[2 * i].has_value() ? neighbours[2 * i] : middle;
    const Fit& above = neighbours[2 * i + 1].has_value() ? neighbours[2 * i + 1] : middle;
    const double step = above.point[i] - below.point[i];
    for (size_t j = 0; j < size && step > 0; ++j) {
      const double half = (above.gradient[j] - below.gradient[j]) / step / 2;
      hessian(i, j) += half;
      hessian(j, i) += half;
    }
  }
  return hessian;
}

Curvature curvature_of(const Description& description, const Fit& fit, const Matrix& hessian) {
  Curvature curvature = Curvature::of(hessian);
  Point gradient = fit.gradient;
  for (size_t i = 0; i < gradient.size(); ++i) {
    const FitParameter& parameter = description.parameters[i];
    const double gap = std::min(fit.point[i] - parameter.low, parameter.high - fit.point[i]);
    const double width = hessian(i, i) > 0 ? 1 / std::sqrt(hessian(i, i)) : 0;
    curvature.is_at_limit[i] = gap <= kAtLimit * std::min(width, kAtLimit * parameter.scale());
    if (curvature.is_at_limit[i]) gradient[i] = 0;
  }
  for (size_t i = 0; i < gradient.size(); ++i) {
    for (size_t j = 0; j < gradient.size(); ++j) {
      curvature.distance += gradient[i] * curvature.covariance(i, j) * gradient[j] / 2;
    }
  }
  return curvature;
}

void find_curvatures(Fitter& fitter, std::span<Minimum* const> minima) {
  const Description& description = fitter.description();
  const size_t each = 2 * description.dimension();
  std::vector<Stencil> open;
  for (Minimum* minimum : minima) open.push_back(stencil_of(fitter, minimum));
  for (int round = 0; round < kMaxStencils && !open.empty(); ++round) {
    std::vector<FitTask> tasks;
    for (const Stencil& stencil : open) stencil.add_neighbours(tasks);
    const std::vector<Fit> found = fitter.evaluate(std::move(tasks));
    for (size_t m = 0; m < open.size(); ++m) {
      Minimum& minimum = *open[m].minimum;
      const auto neighbours = std::span(found).subspan(m * each, each);
      const Matrix hessian = hessian_of(minimum.fit, neighbours);
      minimum.curvature = curvature_of(description, minimum.fit, hessian);
      open[m].refine(description, hessian, neighbours);
    }
    std::erase_if(open, [](const Stencil& stencil) { return stencil.is_final; });
  }
}

}  // namespace

Curvature Curvature::of(Matrix hessian) {
  const size_t size = hessian.size;
  Point units(size);
  for (size_t i = 0; i < size; ++i) units[i] = hessian(i, i) > 0 ? 1 / std::sqrt(hessian(i, i)) : 0;
  for (size_t i = 0; i < size; ++i) {
    for (size_t j = 0; j < size; ++j) hessian(i, j) *= units[i] * units[j];
  }
  const auto [values, vectors] = Eigendecomposition::of(hessian);
  Curvature curvature{Matrix::zero(size), std::vector<bool>(size), std::vector<bool>(size)};
  for (size_t k = 0; k < size; ++k) {
    for (size_t i = 0; i < size; ++i) {
      if (!(values[k] > kMinEigenvalue)) {
        if (!(kernels::square(vectors(i, k)) < kFlatDirectionFraction)) {
          curvature.is_undetermined[i] = true;
        }
        continue;
      }
      for (size_t j = 0; j < size; ++j) {
        curvature.covariance(i, j) +=
            units[i] * vectors(i, k) * units[j] * vectors(j, k) / values[k];
      }
    }
  }
  return curvature;
}

double Curvature::error_along(const Point& gradient) const {
  double variance = 0;
  for (size_t i = 0; i < gradient.size(); ++i) {
    if (is_undetermined[i] && gradient[i] != 0) return NAN;
    for (size_t j = 0; j < gradient.size(); ++j) {
      variance += gradient[i] * covariance(i, j) * gradient[j];
    }
  }
  return std::sqrt(variance);
}

std::shared_ptr<const Matrix> Curvature::metric_without(std::span<const size_t> fixed,
                                                        double factor) const {
  if (!is_positive()) return nullptr;
  auto rest = std::make_shared<Matrix>(covariance);
  for (const size_t k : fixed) {
    Point column(rest->size);
    for (size_t i = 0; i < column.size(); ++i) column[i] = (*rest)(i, k);
    for (size_t i = 0; i < column.size(); ++i) {
      for (size_t j = 0; j < column.size(); ++j) {
        if (i != k || j != k) (*rest)(i, j) -= column[i] * column[j] / column[k];
      }
    }
  }
  for (double& cell : rest->cells) cell *= factor;
  return rest;
}

void run_hesse(Fitter& fitter, std::span<Minimum> minima) {
  std::vector<Minimum*> open;
  for (Minimum& minimum : minima) open.push_back(&minimum);
  find_curvatures(fitter, open);
  for (int refit = 0; refit < kMaxRefits; ++refit) {
    std::erase_if(open, [&](const Minimum* one) {
      return one->curvature.distance < kConvergedWithin * fitter.tolerance_of(*one->experiment);
    });
    std::vector<FitTask> tasks;
    tasks.reserve(open.size());
    for (const Minimum* one : open) {
      tasks.push_back({one->experiment, one->fit.point, one->curvature.metric()});
    }
    std::vector<Fit> fits = fitter.minimise(tasks);
    for (size_t m = 0; m < open.size(); ++m) open[m]->fit = std::move(fits[m]);
    find_curvatures(fitter, open);
  }
}

Curvature corrected_for_weights(const Fitter& fitter, const Minimum& minimum) {
  Curvature curvature = minimum.curvature;
  if (!fitter.corrects_errors()) return curvature;
  const Description& description = fitter.description();
  Matrix spread = HostDensity(description, minimum.fit.point)
                      .squared_scores(fitter.fetch_columns(*minimum.experiment));
  for (size_t i = 0; i < spread.size; ++i) {
    spread(i, i) += kernels::square(fitter.nll_unit()) * description.formula.precisions[i];
  }
  curvature.covariance = curvature.covariance * spread * curvature.covariance;
  return curvature;
}

}  // namespace lockstep::engine::likelihood
