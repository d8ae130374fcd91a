// This file gives fits their metrics and warnings, and analyses the best one in full.
#pragma once

#include <deque>
#include <nlohmann/json.hpp>

#include "engine/families/likelihood/fitting/hypothesis_test.hpp"
#include "engine/families/likelihood/fitting/toys.hpp"

namespace lockstep::engine::likelihood {

Names input_warnings_of(const Description& description, const Sample& sample);

std::string estimate_metric(std::string_view parameter);
Metrics fit_metrics(const Description& description, const Fit& fit);
// Returns why the fit gave no minimum, or an empty string.
std::string failure_of(const Fitter& fitter, const Fit& fit);

// Returns the estimates alone, which an analysis then adds to.
Json plain_result(const Fitter& fitter, const Fit& fit);

// Fits from the point once more, and finds the curvature there.
Minimum minimum_near(Fitter& fitter, const Point& point);

// An Analysis finds the errors, minima, intervals, scans, tests and toys of the best fit.
class Analysis {
 public:
  // `converged` holds the metrics of all fits that converged.
  Analysis(Fitter& fitter, const Requests& requests, uint64_t seed, Point best,
           std::vector<Metrics> converged);
  Analysis(const Analysis&) = delete;
  Analysis& operator=(const Analysis&) = delete;

  // Goes on until it is over or sees `stop` between two steps, and returns whether it is over.
  bool advance(const kernels::StopSignal& stop);

  // These need an analysis that is over. docs/reference/fits.md describes the result.
  const Minimum& minimum() const { return minimum_; }
  const Json& result() const { return result_; }
  const Table& toy_table() const { return toy_table_; }

 private:
  void find_errors(const Point& best);
  void list_minima(std::span<const Metrics> converged);
  void find_intervals(std::span<const size_t> parameters);
  void scan(size_t parameter);
  void warn_of_profiles();
  void run_test(HypothesisTest::Kind kind, size_t parameter, uint64_t seed);
  void run_toys(uint64_t seed);
  void warn(std::string sentence) { result_["warnings"].push_back(std::move(sentence)); }
  const std::string& name_of(size_t index) const {
    return fitter_.description().parameters[index].name();
  }

  Fitter& fitter_;
  Requests requests_;
  Minimum minimum_;
  Curvature errors_;
  Profiler profiler_;
  Names open_intervals_;  // These parameters' intervals lack an end.
  std::unique_ptr<HypothesisTest> test_;
  std::unique_ptr<ToyStudy> toys_;
  Json result_;
  Table toy_table_;
  std::deque<std::function<void()>> steps_;
};

}  // namespace lockstep::engine::likelihood
