#include "tests/support/reference/gmm.hpp"

#include <numeric>

namespace lockstep::test {
namespace {

// Returns the weighted density at each event. Gaussian elimination gives the quadratic form.
std::vector<double> weighted_densities(const engine::gmm::Component& component,
                                       const engine::Sample& sample) {
  const size_t size = component.mean.size();
  engine::Matrix reduced = component.covariance;
  std::vector<std::vector<double>> offsets;
  for (size_t i = 0; i < size; ++i) {
    offsets.push_back(sample.features.columns[i].numbers.doubles());
    for (double& value : offsets.back()) value -= component.mean[i];
  }
  std::vector<double> densities(sample.size(), component.weight);
  for (size_t i = 0; i < size; ++i) {
    const double pivot = reduced(i, i);
    for (size_t e = 0; e < sample.size(); ++e) {
      densities[e] *=
          std::exp(-offsets[i][e] * offsets[i][e] / pivot / 2) / std::sqrt(2 * M_PI * pivot);
    }
    for (size_t row = i + 1; row < size; ++row) {
      const double factor = reduced(row, i) / pivot;
      for (size_t j = i; j < size; ++j) reduced(row, j) -= factor * reduced(i, j);
      for (size_t e = 0; e < sample.size(); ++e) offsets[row][e] -= factor * offsets[i][e];
    }
  }
  return densities;
}

std::vector<double> mixture_densities(const engine::gmm::Mixture& mixture,
                                      const engine::Sample& sample) {
  std::vector<double> totals(sample.size());
  for (const engine::gmm::Component& component : mixture) {
    std::ranges::transform(totals, weighted_densities(component, sample), totals.begin(),
                           std::plus{});
  }
  return totals;
}

engine::gmm::Component moments_under(const std::vector<double>& responsibilities,
                                     const engine::Sample& sample) {
  const std::vector<Column>& columns = sample.features.columns;
  const double weight = std::reduce(responsibilities.begin(), responsibilities.end());
  engine::gmm::Component found{weight / std::reduce(sample.weights.begin(), sample.weights.end()),
                               {},
                               engine::Matrix::zero(columns.size())};
  for (const Column& column : columns) {
    found.mean.push_back(std::inner_product(responsibilities.begin(), responsibilities.end(),
                                            column.numbers.begin(), 0.0) /
                         weight);
  }
  for (size_t i = 0; i < columns.size(); ++i) {
    for (size_t j = 0; j < columns.size(); ++j) {
      for (size_t e = 0; e < responsibilities.size(); ++e) {
        found.covariance(i, j) += responsibilities[e] / weight *
                                  (columns[i].numbers[e] - found.mean[i]) *
                                  (columns[j].numbers[e] - found.mean[j]);
      }
    }
  }
  return found;
}

engine::Matrix restricted(const engine::Matrix& full, const std::string& covariance,
                          double regulariser) {
  engine::Matrix kept =
      covariance == "full" || covariance == "tied" ? full : engine::Matrix::zero(full.size);
  double trace = 0;
  for (size_t i = 0; i < full.size; ++i) trace += full(i, i);
  for (size_t i = 0; i < full.size; ++i) {
    kept(i, i) = regulariser +
                 (covariance == "spherical" ? trace / static_cast<double>(full.size) : full(i, i));
  }
  return kept;
}

}  // namespace

double reference_log_likelihood(const engine::gmm::Mixture& mixture, const engine::Sample& sample) {
  const std::vector<double> totals = mixture_densities(mixture, sample);
  double sum = 0;
  for (size_t e = 0; e < totals.size(); ++e) sum += sample.weights[e] * std::log(totals[e]);
  return sum / std::reduce(sample.weights.begin(), sample.weights.end());
}

engine::gmm::Mixture reference_em_step(const engine::gmm::Mixture& mixture,
                                       const engine::Sample& sample, const std::string& covariance,
                                       double regulariser) {
  const std::vector<double> totals = mixture_densities(mixture, sample);
  engine::gmm::Mixture next;
  engine::Matrix tied = engine::Matrix::zero(sample.features.columns.size());
  for (const engine::gmm::Component& component : mixture) {
    std::vector<double> responsibilities = weighted_densities(component, sample);
    for (size_t e = 0; e < responsibilities.size(); ++e) {
      responsibilities[e] *= sample.weights[e] / totals[e];
    }
    const engine::gmm::Component& found =
        next.emplace_back(moments_under(responsibilities, sample));
    for (size_t c = 0; c < tied.cells.size(); ++c) {
      tied.cells[c] += found.weight * found.covariance.cells[c];
    }
  }
  for (engine::gmm::Component& one : next) {
    one.covariance =
        restricted(covariance == "tied" ? tied : one.covariance, covariance, regulariser);
  }
  return next;
}

}  // namespace lockstep::test
