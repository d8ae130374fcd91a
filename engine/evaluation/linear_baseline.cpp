#include "engine/evaluation/linear_baseline.hpp"

#include <Eigen/Core>
#include <deque>

#include "base/system/stopwatch.hpp"
#include "engine/families/mlp/model.hpp"

namespace lockstep::engine {
namespace {

using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Eigen::VectorXd;

// Returns the design matrix, which has a row for each event and a last column of ones.
Rows design_matrix(const std::vector<float>& inputs, Eigen::Index width) {
  const Eigen::Index count = std::ssize(inputs) / std::max<Eigen::Index>(width, 1);
  Rows design = Rows::Ones(count, width + 1);
  for (Eigen::Index i = 0; i < count * width; ++i) design(i / width, i % width) = inputs[i];
  return design;
}

// Returns one event's loss, and replaces its outputs by the loss's gradient.
double differentiate(const kernels::EventView& events, kernels::LossKind kind, std::span<double> z,
                     const float* target) {
  const kernels::Head head = events.head;
  double loss = 0;
  if (head == kernels::Head::kRegression) {
    for (size_t k = 0; k < z.size(); ++k) {
      loss += events.regression.differentiate<kernels::LibraryMath, double>(kind, z[k], target[k]);
    }
  } else if (head == kernels::Head::kBinary) {
    const double tail = std::exp(-std::abs(z[0]));
    loss = std::max(z[0], 0.0) - *target * z[0] + std::log(1 + tail);
    z[0] = (z[0] < 0 ? tail : 1) / (1 + tail) - *target;
  } else {
    const auto label = static_cast<size_t>(*target);
    const double top = std::ranges::max(z);
    loss = top - z[label];
    double total = 0;
    for (double& value : z) total += value = std::exp(value - top);
    for (double& value : z) value /= total;
    z[label] -= 1;
    loss += std::log(total);
  }
  return loss;
}

struct Position {
  VectorXd at, gradient;
  double cost;
};

class PenalisedLoss {
 public:
  PenalisedLoss(EncodedSample sample, kernels::LossKind kind)
      : sample_(std::move(sample)),
        kind_(kind),
        design_(design_matrix(sample_.inputs, sample_.sizes.input_count)) {}

  Position origin() const {
    return (*this)(VectorXd::Zero(design_.cols() * sample_.sizes.output_count));
  }

  // It returns means over the events, so that the gradient is of order 1.
  Position operator()(VectorXd at) const {
    const kernels::EventView& sizes = sample_.sizes;
    const Eigen::Map<const Rows> coefficients(at.data(), design_.cols(), sizes.output_count);
    Rows outputs = design_ * coefficients;
    double cost = coefficients.topRows(sizes.input_count).squaredNorm() / 2;
    for (Eigen::Index e = 0; e < sizes.count; ++e) {
      const std::span z(&outputs(e, 0), sizes.output_count);
      const double weight = sample_.weights[e];
      cost += weight * differentiate(sizes, kind_, z, &sample_.targets[e * sizes.target_count]);
      for (double& gradient : z) gradient *= weight;
    }
    Rows gradient = design_.transpose() * outputs;
    gradient.topRows(sizes.input_count) += coefficients.topRows(sizes.input_count);
    return {std::move(at), Eigen::Map<VectorXd>(gradient.data(), gradient.size()) / sizes.count,
            cost / sizes.count};
  }

 private:
  EncodedSample sample_;
  kernels::LossKind kind_;
  Rows design_;
};

struct CorrectionPair {
  VectorXd step, gradient_change;  // They are the changes in the position and in the gradient.
};

// This is the two-loop recursion of L-BFGS (Nocedal, 1980). The newest pair comes first.
VectorXd lbfgs_direction(const VectorXd& gradient, const std::deque<CorrectionPair>& history) {
  VectorXd direction = -gradient;
  std::vector<double> alphas;
  for (const auto& [step, gradient_change] : history) {
    direction -=
        alphas.emplace_back(step.dot(direction) / step.dot(gradient_change)) * gradient_change;
  }
  if (!history.empty()) {
    direction *=
        history[0].step.dot(history[0].gradient_change) / history[0].gradient_change.squaredNorm();
  }
  for (size_t i = history.size(); i-- > 0;) {
    const auto& [step, gradient_change] = history[i];
    direction += (alphas[i] - gradient_change.dot(direction) / step.dot(gradient_change)) * step;
  }
  return direction;
}

VectorXd minimise(const PenalisedLoss& loss, double seconds) {
  const Stopwatch clock;
  constexpr int kMaxEvaluations = 100;
  constexpr size_t kHistory = 12;
  constexpr double kGradientTolerance = 1e-4;
  Position here = loss.origin();
  std::deque<CorrectionPair> history;
  double step_size = 1;
  for (int used = 0; used < kMaxEvaluations && here.gradient.norm() > kGradientTolerance; ++used) {
    if (!history.empty() && clock.seconds() > seconds) break;
    const VectorXd step = step_size * lbfgs_direction(here.gradient, history);
    Position there = loss(here.at + step);
    if (!(there.cost <= here.cost + 1e-4 * step.dot(here.gradient))) {
      step_size /= 4;
      continue;
    }
    const VectorXd gradient_change = there.gradient - here.gradient;
    if (step.dot(gradient_change) > 0) history.push_front({step, gradient_change});
    history.resize(std::min(history.size(), kHistory));
    here = std::move(there);
    step_size = 1;
  }
  return here.at;
}

}  // namespace

std::unique_ptr<Model> fit_linear_baseline(const Target& target, Sample train, double seconds) {
  const DateInputs dates = train.groups.are_times ? DateInputs::kExtend : DateInputs::kHold;
  Encoding encoding = Encoding::for_training(target, train, {.dates = dates});
  const Eigen::VectorXf best =
      minimise(PenalisedLoss(encoding.encode(std::move(train)), target.regression.loss), seconds)
          .cast<float>();
  const mlp::Architecture architecture{
      {encoding.preprocessing.inputs(), encoding.outputs()}, "relu", "sum"};
  return mlp::MlpModel::of_network(std::move(encoding), architecture,
                                   {best.data(), static_cast<size_t>(best.size())});
}

}  // namespace lockstep::engine
