// GmmUpdate follows a pass, in double. It takes the M-step, and computes the Cholesky factors that
// the next pass reads. Every decision follows from numbers that all members see.
#pragma once

#include "kernels/common/gmm/job.hpp"

namespace lockstep::kernels {

template <class Team>
class GmmUpdate {
 public:
  LOCKSTEP_PORTABLE GmmUpdate(Team& team, const GmmJob& job)
      : team_(team), job_(job), shape_(job.shape), now_(*job.progress) {}

  // Call begin() before a run of passes, and step() after each pass.
  LOCKSTEP_PORTABLE void begin() {
    factorise();
    publish();
  }

  LOCKSTEP_PORTABLE void step() {
    const int width = shape_.sums();
    const int parts = job_.events.parts(shape_);
    team_.for_each(width, [&](int s) {
      double sum = 0;
      for (int part = 0; part < parts; ++part) sum += row_of(job_.scratch, part, width)[s];
      job_.scratch[s] = sum;
    });
    team_.sync();
    const double found = job_.scratch[width - 1] / job_.total_weight;
    const bool is_repeat = now_.repeats();
    if (!is_finite(found)) {
      now_.status = GmmStatus::kSingular;
    } else if (now_.passes > 1 && !is_repeat && has_converged(found - now_.log_likelihood)) {
      now_.status = GmmStatus::kConverged;
    }
    now_.log_likelihood = found;
    now_.passes += is_repeat ? 0 : 1;
    now_.has_updated = now_.status == GmmStatus::kRunning && now_.passes < job_.until_pass;
    if (now_.has_updated) maximise();
    if (now_.has_updated && now_.status == GmmStatus::kRunning) factorise();
    publish();
  }

 private:
  static constexpr double kMinWeight = 1e-12;

  // With a regulariser, the likelihood may fall on the way to a fixed point.
  LOCKSTEP_PORTABLE bool has_converged(double gain) const {
    return job_.tolerance > 0 && gain < job_.tolerance &&
           -gain < greater(job_.tolerance, kGmmRoundingError);
  }

  LOCKSTEP_PORTABLE void publish() {
    team_.sync();
    if (team_.leads()) *job_.progress = now_;
    team_.sync();
  }

  LOCKSTEP_PORTABLE double* state_of(int k) const { return job_.state + k * shape_.state_size(); }
  LOCKSTEP_PORTABLE double* mean_of(int k) const { return state_of(k) + 1; }
  LOCKSTEP_PORTABLE double* matrix_of(int k) const { return mean_of(k) + shape_.dimensions; }
  LOCKSTEP_PORTABLE float* table_of(int k) const { return job_.table + k * shape_.table_size(); }
  LOCKSTEP_PORTABLE const double* sums_of(int k) const {
    return job_.scratch + k * shape_.matrix_size();
  }
  LOCKSTEP_PORTABLE int first_of_row(int i) const { return shape_.is_dense() ? 0 : i; }

  // Calls visit(component, dimension), and ends with a barrier.
  template <class Visit>
  LOCKSTEP_PORTABLE void for_each_row(Visit visit) const {
    const int count = shape_.dimensions;
    team_.for_each(shape_.components * count, [&](int n) { visit(n / count, n % count); });
    team_.sync();
  }

  LOCKSTEP_PORTABLE double shift_of(int k, int i) const {
    const double* block = sums_of(k) + shape_.block_of(i / kQuad, i / kQuad) * kBlockCells;
    return block[GmmShape::first_moment_cell(i % kQuad)] / block[GmmShape::kWeightCell];
  }

  LOCKSTEP_PORTABLE void maximise() {
    double total = 0;
    for (int k = 0; k < shape_.components; ++k) {
      const double weight = sums_of(k)[GmmShape::kWeightCell];
      if (!(weight > kMinWeight * job_.total_weight)) now_.status = GmmStatus::kEmptyComponent;
      total += weight;
    }
    if (now_.status != GmmStatus::kRunning) return;
    for_each_row([&](int k, int i) {
      const double weight = sums_of(k)[GmmShape::kWeightCell];
      if (i == 0) *state_of(k) = weight / total;
      mean_of(k)[i] = table_of(k)[shape_.centre_index() + i] + shift_of(k, i);
      for (int j = first_of_row(i); j <= i; ++j) {
        const int cell = shape_.cell_of(i, j);
        const double moment = sums_of(k)[cell] / weight - shift_of(k, i) * shift_of(k, j);
        matrix_of(k)[cell] = j < i ? moment : greater(moment, 0.0);
      }
    });
    if (shape_.covariance == Covariance::kTied) tie();
    for_each_row([&](int k, int i) {
      double& variance = matrix_of(k)[shape_.cell_of(i, i)];
      variance += greater(kGmmRoundingError * variance, job_.regularisers[i]);
    });
    if (shape_.covariance == Covariance::kSpherical) make_spherical();
  }

  LOCKSTEP_PORTABLE void tie() {
    team_.for_each(shape_.matrix_size(), [&](int cell) {
      double mean = 0;
      for (int k = 0; k < shape_.components; ++k) mean += *state_of(k) * matrix_of(k)[cell];
      for (int k = 0; k < shape_.components; ++k) matrix_of(k)[cell] = mean;
    });
    team_.sync();
  }

  LOCKSTEP_PORTABLE void make_spherical() {
    team_.for_each(shape_.components, [&](int k) {
      double mean = 0;
      for (int i = 0; i < shape_.dimensions; ++i) {
        mean += matrix_of(k)[shape_.cell_of(i, i)] * square(job_.units[i]) / shape_.dimensions;
      }
      for (int i = 0; i < shape_.dimensions; ++i) {
        matrix_of(k)[shape_.cell_of(i, i)] = mean / square(job_.units[i]);
      }
    });
    team_.sync();
  }

  // Factorises column by column, with a member for each row. The factors follow the parts' sums.
  LOCKSTEP_PORTABLE void factorise() {
    double* all = row_of(job_.scratch, job_.events.parts(shape_), shape_.sums());
    const auto factor = [&](int k, int i, int j) -> double& {
      return all[k * shape_.matrix_size() + shape_.cell_of(i, j)];
    };
    const auto rest_of = [&](int k, int i, int j) {
      double rest = matrix_of(k)[shape_.cell_of(i, j)];
      for (int m = first_of_row(i); m < j; ++m) rest -= factor(k, i, m) * factor(k, j, m);
      return rest;
    };
    for (int j = 0; j < (shape_.is_dense() ? shape_.dimensions : 1); ++j) {
      for_each_row([&](int k, int i) {
        const int column = shape_.is_dense() ? j : i;
        if (i >= j) factor(k, i, column) = rest_of(k, i, column) / sqrt(rest_of(k, column, column));
      });
    }
    double nan_if_infinite = 0;
    for_each_row([&](int k, int i) { nan_if_infinite += 0 * tabulate(k, i, factor); });
    team_.for_each(shape_.components, [&](int k) {
      double constant = log(*state_of(k)) - shape_.dimensions * log(2 * M_PI) / 2;
      for (int i = 0; i < shape_.dimensions; ++i) constant -= log(factor(k, i, i));
      table_of(k)[shape_.constant_index()] = static_cast<float>(constant * M_LOG2E);
      nan_if_infinite += 0 * constant;
    });
    if (team_.sum(nan_if_infinite) != 0) now_.status = GmmStatus::kSingular;
  }

  // Stores row i of W, which is a multiple of the factor's inverse, and returns its offset.
  template <class Factors>
  LOCKSTEP_PORTABLE float tabulate(int k, int i, Factors factor) const {
    float* table = table_of(k);
    double row[kMaxGmmDimensions];
    double offset = 0;
    for (int j = i; j >= first_of_row(i); --j) {
      double rest = j == i ? sqrt(M_LOG2E / 2) : 0;
      for (int m = j + 1; m <= i; ++m) rest -= row[m] * factor(k, m, j);
      row[j] = rest / factor(k, j, j);
      const float entry = table[shape_.cell_of(i, j)] = static_cast<float>(row[j]);
      offset -= entry * mean_of(k)[j];
    }
    table[shape_.centre_index() + i] = static_cast<float>(mean_of(k)[i]);
    return table[shape_.offset_index() + i] = static_cast<float>(offset);
  }

  Team& team_;
  const GmmJob& job_;
  GmmShape shape_;
  GmmProgress now_;
};

}  // namespace lockstep::kernels
