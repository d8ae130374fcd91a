#include "engine/families/likelihood/population.hpp"

#include "base/archive.hpp"
#include "base/system/stopwatch.hpp"
#include "engine/families/likelihood/definition/host_density.hpp"
#include "engine/families/likelihood/fitting/analysis.hpp"
#include "engine/families/likelihood/fitting/minima.hpp"
#include "engine/families/likelihood/model.hpp"

namespace lockstep::likelihood {
namespace {

class FitPopulation final : public Population {
 public:
  FitPopulation(Fitter& fitter, std::span<const Candidate> candidates) : fitter_(fitter) {
    for (const Candidate& candidate : candidates) {
      Member& member = members_.emplace_back();
      for (const FitParameter& parameter : fitter.description().free()) {
        member.start.push_back(candidate.config.real(parameter.name()));
      }
      member.fit.point = member.start;
      if (candidate.state.empty()) continue;
      Archive archive(candidate.state);
      member.pass_through(archive);
    }
  }

  void advance(int steps, const kernels::StopSignal& stop) override {
    const int evaluations = std::min(steps, fitter_.most_evaluations());
    std::vector<Member*> going;
    std::vector<FitTask> tasks;
    for (Member& member : members_) {
      if (is_over(member.fit)) continue;
      going.push_back(&member);
      tasks.push_back(
          {.experiment = &fitter_.data(), .start = member.start, .evaluations = evaluations});
    }
    const Stopwatch clock;
    std::vector<Fit> fits = fitter_.minimise(tasks, stop);
    const double seconds = clock.seconds();
    double work = 0;
    for (const Fit& fit : fits) work += fit.progress.evaluations;
    for (size_t i = 0; i < fits.size(); ++i) {
      going[i]->seconds += seconds * fits[i].progress.evaluations / std::max(work, 1.0);
      going[i]->fit = std::move(fits[i]);
    }
  }

  std::vector<Evaluation> evaluate() override {
    std::vector<Evaluation> evaluations;
    for (const auto& [start, fit, seconds] : members_) {
      Evaluation& evaluation = evaluations.emplace_back(Evaluation{.seconds = seconds});
      if (fit.has_value()) evaluation.metrics = fit_metrics(fitter_.description(), fit);
      if (!is_over(fit)) continue;
      evaluation.reason = failure_of(fitter_, fit);
      evaluation.state =
          evaluation.reason.empty() ? Evaluation::State::kComplete : Evaluation::State::kFailed;
    }
    return evaluations;
  }

  Snapshot save(size_t index) const override {
    Member member = members_.at(index);
    Archive archive;
    member.pass_through(archive);
    return archive.take_bytes();
  }

  std::unique_ptr<Model> model(size_t index) const override {
    const Fit& fit = members_.at(index).fit;
    return std::make_unique<FitModel>(fitter_.shared_description(),
                                      FitRecord{fit.point, plain_result(fitter_, fit)});
  }

 private:
  struct Member {
    Point start;
    Fit fit;
    double seconds = 0;

    void pass_through(Archive& archive) { archive(fit.progress, fit.point, seconds); }
  };

  bool is_over(const Fit& fit) const {
    return fit.progress.state != kernels::Descent::kGoing ||
           fit.progress.evaluations >= fitter_.most_evaluations();
  }

  Fitter& fitter_;
  std::vector<Member> members_;
};

}  // namespace

std::string failure_of(const Fitter& fitter, const Fit& fit) {
  switch (fit.progress.state) {
    case kernels::Descent::kConverged: return {};
    case kernels::Descent::kGoing:
      return fmt::format("the fit had not converged after max_evaluations, {}",
                         fitter.most_evaluations());
    case kernels::Descent::kStalled:
      return fmt::format("no step lowered the NLL, though its gradient was not 0, as happens {}",
                         fitter.census().has_negative_weights
                             ? "where the density nears 0 at an event of negative weight, so that "
                               "the NLL has no floor; narrow the ranges"
                             : "where the density is about to turn negative or a width nears 0");
    case kernels::Descent::kBadStart: break;
  }
  const std::string fault = HostDensity(fitter.description(), fit.point).fault();
  return fmt::format("the fit found no start with a likelihood: {}",
                     fault.empty() ? "the density is 0 at some events, so the model may need a "
                                     "background, or the observables a narrower range"
                                   : fault);
}

std::unique_ptr<Population> make_fits(Fitter& fitter, std::span<const Candidate> candidates) {
  return std::make_unique<FitPopulation>(fitter, candidates);
}

}  // namespace lockstep::likelihood
