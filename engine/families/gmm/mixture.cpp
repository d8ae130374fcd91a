#include "engine/families/gmm/mixture.hpp"

namespace lockstep::engine::gmm {
namespace {

constexpr double kFarNarrower = 1e-3;   // It is a ratio of variances.
constexpr double kMinVariance = 1e-13;  // Standardised float32 events resolve no less.

// Calls visit(i, j, index) for each kept element of a covariance's lower triangle.
template <class Visit>
void for_each_kept(const kernels::GmmShape& shape, Visit visit) {
  for (int i = 0; i < shape.dimensions; ++i) {
    for (int j = shape.is_dense() ? 0 : i; j <= i; ++j) {
      visit(i, j, 1 + shape.dimensions + shape.cell_of(i, j));
    }
  }
}

}  // namespace

const Names& covariance_names() {
  static const Names names{"full", "tied", "diagonal", "spherical"};
  return names;
}

size_t free_parameters(const kernels::GmmShape& shape) {
  const size_t count = shape.components;
  const size_t size = shape.dimensions;
  const size_t triangle = size * (size + 1) / 2;
  const std::array covariances{count * triangle, triangle, count * size, count};
  return count - 1 + count * size + covariances.at(static_cast<size_t>(shape.covariance));
}

std::vector<double> state_of(const Mixture& mixture, const kernels::GmmShape& shape) {
  std::vector<double> state(mixture.size() * shape.state_size());
  double* own = state.data();
  for (const Component& component : mixture) {
    own[0] = component.weight;
    std::ranges::copy(component.mean, own + 1);
    for_each_kept(shape, [&](int i, int j, int index) { own[index] = component.covariance(i, j); });
    own += shape.state_size();
  }
  return state;
}

Mixture mixture_of(std::span<const double> state, const kernels::GmmShape& shape) {
  Mixture mixture;
  for (; !state.empty(); state = state.subspan(shape.state_size())) {
    Matrix covariance = Matrix::zero(shape.dimensions);
    for_each_kept(shape, [&](int i, int j, int index) {
      covariance(i, j) = covariance(j, i) = state[index];
    });
    const auto mean = state.subspan(1, shape.dimensions);
    mixture.push_back({state[0], {mean.begin(), mean.end()}, std::move(covariance)});
  }
  return mixture;
}

Mixture in_data_units(Mixture mixture, std::span<const Scaling> scalings) {
  for (auto& [weight, mean, covariance] : mixture) {
    for (size_t i = 0; i < mean.size(); ++i) {
      mean[i] = scalings[i].offset + scalings[i].unit * mean[i];
      for (size_t j = 0; j < mean.size(); ++j) {
        covariance(i, j) *= scalings[i].unit * scalings[j].unit;
      }
    }
  }
  std::ranges::stable_sort(mixture, std::greater{}, &Component::weight);
  return mixture;
}

Matrix pooled_covariance(const Mixture& mixture) {
  Matrix pooled = Matrix::zero(mixture.front().mean.size());
  for (const auto& [weight, mean, covariance] : mixture) {
    for (size_t c = 0; c < pooled.cells.size(); ++c) {
      pooled.cells[c] += weight * covariance.cells[c];
    }
  }
  return pooled;
}

Matrix total_covariance(const Mixture& mixture) {
  Matrix total = pooled_covariance(mixture);
  std::vector<double> centre(total.size);
  for (const auto& [weight, mean, covariance] : mixture) {
    for (size_t i = 0; i < total.size; ++i) centre[i] += weight * mean[i];
  }
  for (const auto& [weight, mean, covariance] : mixture) {
    for (size_t i = 0; i < total.size; ++i) {
      for (size_t j = 0; j < total.size; ++j) {
        total(i, j) += weight * (mean[i] - centre[i]) * (mean[j] - centre[j]);
      }
    }
  }
  return total;
}

bool has_collapsed(const Mixture& mixture, const Matrix& reference,
                   std::span<const double> regularisers) {
  const std::optional<Matrix> root = cholesky(reference);
  if (!root) return true;
  const Matrix whitening = root->triangular_inverse();
  const Matrix back = whitening.transposed();
  for (const Component& component : mixture) {
    const Eigendecomposition spectrum =
        Eigendecomposition::of(whitening * component.covariance * back);
    const Matrix directions = back * spectrum.vectors;
    for (size_t k = 0; k < reference.size && spectrum.values[k] < kFarNarrower; ++k) {
      double added = 0;
      for (size_t i = 0; i < reference.size; ++i) {
        const double own = kernels::kGmmRoundingError * component.covariance(i, i);
        added += kernels::square(directions(i, k)) * (own + regularisers[i] + kMinVariance);
      }
      if (2 * added > spectrum.values[k]) return true;
    }
  }
  return false;
}

int min_events_per_component(const kernels::GmmShape& shape) {
  if (shape.covariance == kernels::Covariance::kTied) return 0;
  return shape.is_dense() ? shape.dimensions + 1 : 2;
}

bool has_degenerate_component(const Mixture& mixture, double min_weight) {
  const std::optional<Matrix> root = cholesky(pooled_covariance(mixture));
  if (!root) return true;
  const Matrix whitening = root->triangular_inverse();
  return std::ranges::any_of(mixture, [&](const Component& component) {
    return component.weight < min_weight &&
           Eigendecomposition::of(whitening * component.covariance * whitening.transposed())
                   .values.front() < kFarNarrower;
  });
}

}  // namespace lockstep::engine::gmm
