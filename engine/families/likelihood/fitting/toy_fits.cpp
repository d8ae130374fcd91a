#include "engine/families/likelihood/fitting/toy_fits.hpp"

#include "base/archive.hpp"
#include "engine/families/likelihood/fitting/analysis.hpp"

namespace lockstep::engine::likelihood {
namespace {

// This is all that another device needs to fit the same toys.
struct SharedToys {
  Point best;
  ToyFits::Hypothesis hypothesis;
  size_t parameter = 0;
  double unit = 0;

  void pass(Archive& archive) {
    archive.resizing(best, hypothesis.truth, hypothesis.tested);
    archive(hypothesis.seed, parameter, unit);
  }
};

}  // namespace

ToyFits::ToyFits(Fitter& fitter, const Minimum& minimum, const TestStatistic* statistic,
                 Hypothesis hypothesis, int count)
    : fitter_(fitter),
      statistic_(statistic),
      hypothesis_(std::move(hypothesis)),
      generator_(fitter, minimum, hypothesis_.truth, hypothesis_.seed),
      metric_(minimum.curvature.metric()),
      count_(count) {}

std::vector<double> ToyFits::answer(Fitter& fitter, const RangeRequest& request) {
  SharedToys shared;
  Archive archive(request.point);
  shared.pass(archive);
  const Minimum minimum = minimum_near(fitter, shared.best);
  const auto statistic =
      shared.hypothesis.tested.empty()
          ? nullptr
          : std::make_unique<TestStatistic>(fitter, minimum, shared.parameter, shared.unit);
  return ToyFits(fitter, minimum, statistic.get(), shared.hypothesis, request.end)
      .rows_of(request.first, request.end);
}

size_t ToyFits::row_size() const {
  return statistic_ != nullptr ? hypothesis_.tested.size() : 2 + 2 * truth().size();
}

std::vector<double> ToyFits::next_rows() {
  const auto& [workers, best] = fitter_.toy_sharing();
  const size_t others = workers == nullptr ? 0 : workers->count();
  const int each = std::min(generator_.batch_size(),
                            kernels::divide_up(count_ - done_, static_cast<int>(others) + 1));
  const int first = std::exchange(done_, done_ + each);
  size_t asked = 0;
  for (; asked < others && !is_over(); ++asked) {
    SharedToys shared{best, hypothesis_};
    if (statistic_ != nullptr) {
      shared.parameter = statistic_->parameter();
      shared.unit = statistic_->unit();
    }
    Archive archive;
    shared.pass(archive);
    const int start = std::exchange(done_, std::min(done_ + each, count_));
    workers->request(asked, {RangeRequest::Kind::kToys, start, done_, archive.take_bytes()});
  }
  std::vector<double> rows = rows_of(first, first + each);
  for (size_t worker = 0; worker < asked; ++worker) {
    std::ranges::copy(workers->receive(worker), std::back_inserter(rows));
  }
  return rows;
}

std::vector<double> ToyFits::rows_of(int first, int end) {
  std::vector<double> rows;
  for (generator_.begin(first, end); !generator_.is_over();) {
    const std::vector<Experiment> toys = generator_.next_batch();
    statistic_ != nullptr ? add_statistics(toys, rows) : add_estimates(toys, rows);
  }
  return rows;
}

void ToyFits::add_estimates(std::span<const Experiment> toys, std::vector<double>& rows) const {
  std::vector<FitTask> tasks;
  tasks.reserve(toys.size());
  for (const Experiment& toy : toys) tasks.push_back({&toy, truth(), metric_});
  std::vector<Fit> fits = fitter_.minimise(tasks);
  std::vector<Minimum> minima;
  for (size_t i = 0; i < fits.size(); ++i) {
    if (fits[i].has_converged()) minima.push_back({&toys[i], std::move(fits[i])});
  }
  run_hesse(fitter_, minima);
  const bool is_resampled = ResampledEvents::are_needed(fitter_);
  const size_t start = rows.size();
  rows.resize(start + toys.size() * row_size(), NAN);
  for (const Minimum& minimum : minima) {
    if (!minimum.fit.has_converged() || !minimum.curvature.is_positive()) continue;
    const Curvature errors =
        is_resampled ? corrected_for_weights(fitter_, minimum) : minimum.curvature;
    const double unit = is_resampled ? 1 : minimum.experiment->unit;
    double* row = &rows[start + (minimum.experiment - toys.data()) * row_size()];
    row[0] = minimum.fit.nll();
    row[1] = std::ranges::count(minimum.curvature.is_at_limit, true) > 0 ? 1 : 0;
    for (size_t i = 0; i < truth().size(); ++i) {
      row[2 + 2 * i] = minimum.fit.point[i];
      row[3 + 2 * i] = errors.error(i) * std::sqrt(unit);
    }
  }
}

void ToyFits::add_statistics(std::span<const Experiment> toys, std::vector<double>& rows) const {
  const std::vector<double>& tested = hypothesis_.tested;
  std::vector<TestStatistic::Request> requests;
  for (const Experiment& toy : toys) {
    requests.push_back({&toy, std::nullopt});
    for (const double value : tested) requests.push_back({&toy, value});
  }
  const std::vector<Fit> fits = statistic_->fit(requests, &truth());
  for (size_t toy = 0; toy < toys.size(); ++toy) {
    const auto own = std::span(fits).subspan(toy * (tested.size() + 1), tested.size() + 1);
    if (!std::ranges::all_of(own, &Fit::has_converged)) {
      rows.resize(rows.size() + tested.size(), NAN);
      continue;
    }
    for (size_t i = 0; i < tested.size(); ++i) {
      rows.push_back(tested[i] == 0 ? statistic_->for_discovery(own[i + 1], own[0])
                                    : statistic_->for_limit(own[i + 1], own[0]));
    }
  }
}

}  // namespace lockstep::engine::likelihood
