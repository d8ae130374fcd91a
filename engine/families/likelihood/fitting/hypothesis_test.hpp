// A HypothesisTest gives the significance of a parameter, or its upper limit, as a part of a fit's
// result.
#pragma once

#include <nlohmann/json.hpp>

#include "engine/families/likelihood/definition/requests.hpp"
#include "engine/families/likelihood/fitting/profiles.hpp"
#include "engine/families/likelihood/fitting/toy_tests.hpp"

namespace lockstep::engine::likelihood {

class HypothesisTest {
 public:
  enum class Kind { kSignificance, kLimit };

  // This and run_batch throw InputError if the test cannot be made.
  HypothesisTest(Kind kind, size_t parameter, Fitter& fitter, const Minimum& minimum,
                 const Profiler& profiler, const Requests& requests, uint64_t seed);

  bool is_over() const { return !toys_ || toys_->is_over(); }
  void run_batch() { toys_->run_batch(); }
  // These need a test that is over. docs/reference/fit-tests.md describes the result.
  Json result() const;
  Names warnings() const;

 private:
  void add_significance(Json& result) const;
  void add_limit(Json& result) const;

  Kind kind_;
  TestStatistic statistic_;
  double level_;
  int count_;
  UpperLimit asymptotic_{};
  std::unique_ptr<ToyTests> toys_;
};

}  // namespace lockstep::engine::likelihood
