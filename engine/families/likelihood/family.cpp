#include "engine/families/likelihood/family.hpp"

#include "engine/families/likelihood/definition/host_density.hpp"
#include "engine/families/likelihood/fitting/analysis.hpp"
#include "engine/families/likelihood/fitting/fitter.hpp"
#include "engine/families/likelihood/model.hpp"
#include "engine/families/shared_parameters.hpp"
#include "engine/hmc/keys.hpp"
#include "engine/hmc/report.hpp"

namespace lockstep::engine::likelihood {
namespace {

std::vector<search::Parameter> chain_parameters() {
  std::vector<search::Parameter> all = hmc::declare_trajectory();
  all.push_back(replicate_parameter("starts and momenta"));
  return all;
}

// Trials are groups of chains if the objective is a sampler's, or else if the space is.
SamplerUse sampler_use(const Node& root, const Description& description) {
  const Names keys = names_of(chain_parameters());
  const Node space = root.section("space");
  const auto tuned = std::ranges::find_if(space.children, [&](const Node& node) {
    return contains(keys, node.name) &&
           std::ranges::count(description.free(), node.name, &FitParameter::name) == 0;
  });
  const Node* objective = root.find("objective");
  const bool wants_chains =
      objective != nullptr && !objective->items().empty()
          ? contains(names_of(hmc::declare_metrics()), objective->items()[0].text)
          : tuned != space.children.end();
  if (!wants_chains && tuned != space.children.end()) {
    tuned->fail("this tunes the sampler, so it needs an objective such as ess_per_gradient.");
  }
  if (wants_chains) return SamplerUse::kInTrials;
  const Node* sampler = root.find("sampler");
  if (const Node* final = sampler == nullptr ? nullptr : sampler->find("final")) {
    final->fail("trials are fits here, so there is one sample. Move these keys up to sampler.");
  }
  return sampler == nullptr ? SamplerUse::kNone : SamplerUse::kAfterFits;
}

FitPlan plan_of(const Node* study) {
  if (study == nullptr) return {};
  const auto description = std::make_shared<const Description>(Description::read(*study));
  return {description, Requests::read(*study, *description), sampler_use(*study, *description)};
}

std::string help_text() {
  std::string text =
      "Maximum-likelihood fits. Each trial is a minimisation from its own start, and "
      "`space` may narrow a parameter's starts, under its name. The other keys there, and the "
      "sampler's metrics, are for trials of the sampler. [Fits](fits.md) explains them.\n\n"
      "| PDF | Arguments beside `x` | Shape |\n|---|---|---|";
  for (const PdfDeclaration& pdf : declared_pdfs()) {
    Names arguments;
    for (const PdfArgument& argument : pdf.arguments) {
      arguments.push_back("`" + argument.name + "`");
    }
    text += fmt::format("\n| `{}` | {} | {} |", pdf.name, join(arguments), pdf.help);
  }
  return text;
}

std::vector<KeyInfo> declare_own_keys() {
  return {
      {"observables", "required",
       "Columns, each with its `min` and `max`, or with `ranges`: a list of such pairs. With "
       "`bins`, the fit is binned."},
      {"parameters", "required",
       "Names, each with any of `value`, `min`, `max`, `fixed` and `constraint: {mean, sigma}`. "
       "A number alone is fixed, and a `formula` follows from other parameters."},
      {"species", "none", "For an extended likelihood: a list, each with a `yield` and a `pdf`."},
      {"channels", "none",
       "For a simultaneous fit: names, each with a `cut` and its own `species`."},
      {"pdf", "none", "The PDF of a likelihood that is not extended."},
      {"fit.intervals", "`all`", "The parameters that get a profile interval: a list, or `none`."},
      {"fit.interval_level", "one standard deviation",
       "The confidence level of those intervals, such as 0.9."},
      {"fit.scan", "`none`", "The parameters whose profile is scanned: a list, or `all`."},
      {"fit.scan_points", "`21`", "The number of points in a scan."},
      {"fit.scan_width", "`3`", "How many errors a scan reaches to each side."},
      {"fit.significance", "`none`", "The parameter whose value 0 is [tested](fit-tests.md)."},
      {"fit.limit", "`none`", "The parameter that gets a CLs upper limit."},
      {"fit.limit_level", "`0.95`", "That limit's confidence level."},
      {"fit.test_toys", "the asymptotic formulae",
       "The toys for each hypothesis of those two tests."},
      {"toys.count", "`1000`",
       "With a `toys` section, the pseudo-experiments that follow the fit."},
      {"toys.truth", "`fit`", "They are drawn at the best `fit`, or at the parameters' `values`."}};
}

std::vector<search::Parameter> declare_parameters(const FitPlan& plan) {
  if (!plan.description || plan.samples_in_trials()) return chain_parameters();
  std::vector<search::Parameter> starts;
  for (const FitParameter& parameter : plan.description->free()) {
    starts.push_back({.name = parameter.name(),
                      .default_value = parameter.start(),
                      .limits = {parameter.low, parameter.high},
                      .is_searched = parameter.is_bounded(),
                      .tries_default_first = parameter.value.has_value()});
  }
  return starts;
}

std::vector<search::Parameter> declare_settings(const FitPlan& plan) {
  std::vector<search::Parameter> all{
      {.name = "event_weights",
       .default_value = "relative",
       .choices = {"relative", "counts"},
       .help = "`relative` corrects the errors for the weights. Under `counts`, a weight of 3 is "
               "three such events."},
      {.name = "max_evaluations",
       .default_value = int64_t{5000},
       .limits = {2, 1e9},
       .help = "The maximum number of evaluations of the NLL and its gradient in one fit."}};
  if (!plan.description || plan.sampler != SamplerUse::kNone) {
    std::ranges::move(hmc::declare_settings(), std::back_inserter(all));
  }
  return all;
}

std::vector<MetricInfo> declare_metrics(const FitPlan& plan) {
  using enum Direction;
  if (plan.samples_in_trials()) return hmc::declare_metrics();
  std::vector<MetricInfo> all{
      {"nll", kMinimise, "The negative log likelihood at the minimum, with any constraints."},
      {"edm", kNone, "The estimated distance of the NLL to its minimum."},
      {"iterations", kNone, "The minimiser's steps."},
      {"evaluations", kNone, "The evaluations of the NLL and its gradient."},
      {estimate_metric("NAME"), kNone, "The fitted value of each free parameter."}};
  if (!plan.description) std::ranges::move(hmc::declare_metrics(), std::back_inserter(all));
  return all;
}

FamilySpec make_spec(const FitPlan& plan) {
  const bool samples = plan.samples_in_trials();
  FamilySpec spec{.name = kFamilyName,
                  .help = help_text(),
                  .step_unit = samples ? "draws" : "iterations",
                  .tasks = {{Task::kDensity, {declare_parameters(plan), declare_metrics(plan)}}},
                  .settings = declare_settings(plan),
                  .own_keys = declare_own_keys(),
                  .data = {.target = false, .holds_out = false, .needs_validation = !samples},
                  .can = {.checkpoints = samples, .summaries = true},
                  // Revision 1, which version 0.1 made, may have wrong intervals and toys.
                  .final_fit = {.when = FinalFitSpec::When::kAlways,
                                .keys = {"fit", "toys", samples ? hmc::kFinalSection : "sampler"},
                                .reads_all_trials = !samples,
                                .revision = 2},
                  .estimate_prefix = estimate_metric(""),
                  .trial_views = hmc::step_size_views()};
  if (const auto& description = plan.description) {
    spec.sections = description->json();
    spec.sections.update(plan.requests.json(*description));
    // Each profile interval takes a few short fits, which start near their minima.
    spec.final_fit.cost_in_trials += 0.5 * static_cast<double>(plan.requests.intervals.size());
    spec.data.features = description->features();
    const kernels::Formula& formula = description->formula;
    for (size_t o = 0; o < description->observables.size(); ++o) {
      spec.data.ranges.push_back({formula.low[o], formula.high[o]});
    }
  }
  return spec;
}

class LikelihoodFamily final : public Family, public ToySimulator {
 public:
  explicit LikelihoodFamily(const Node* study) : LikelihoodFamily(plan_of(study)) {}
  explicit LikelihoodFamily(FitPlan plan) : Family(make_spec(plan)), plan_(std::move(plan)) {}

  void validate_events(const Events& events, const Warn& warn) const override {
    check_events(events);
    std::ranges::for_each(input_warnings_of(described(), events.train), warn);
  }

  std::string default_objective(const Events& /*events*/, const Names& /*varying*/) const override {
    return plan_.samples_in_trials() ? "ess_per_gradient" : "nll";
  }
  Names warnings_for(const Metrics& metrics) const override {
    if (find_named(metrics, "r_hat") == nullptr) return {};
    return hmc::mixing_warnings(metrics, "fewer free parameters");
  }

  Table simulate(uint64_t seed, std::optional<size_t> count) const override {
    if (!count && !described().is_extended()) {
      refuse("data.toy: without yields, the model cannot say how many. Give the number of events.");
    }
    if (!described().histograms.empty()) {
      refuse(
          "data.toy: the model does not say how {} is distributed. Give every species a PDF of it.",
          described().observables[described().histograms.front().observable].name);
    }
    const HostDensity density(described(), described().given_values("data.toy"));
    return density.generate(count ? *count : poisson_count(density.total(), seed, 0), seed);
  }

  void validate_options(const TrainerOptions& options, const Events& /*events*/) const override {
    if (plan_.samples_in_trials()) hmc::settings_of(options.first, options.settings).check();
    if (plan_.sampler != SamplerUse::kNone) {
      final_sampler(plan_.sampler, options.first, options.settings).check();
    }
  }

  // The figures are rounded from the benchmarks in docs/performance.md.
  CostEstimate estimate_cost(const search::Config& /*config*/, const Events& events,
                             const search::Config& settings) const override {
    const kernels::Formula& formula = described().formula;
    const double gradients =
        plan_.samples_in_trials()
            ? 10.0 * settings.integer("sampler.chains") * settings.integer("sampler.draws")
            : (30.0 + 5 * formula.free) *
                  (1 + plan_.requests.toys / 1000.0 + plan_.requests.test_toys / 100.0);
    const int bins = described().bin_count();
    const double work =
        (bins > 0 ? bins : static_cast<double>(events.train.size())) * formula.pdf_count +
        50.0 * formula.table_size;
    return {gradients * (2e-6 + work * 2e-9), gradients * (1.7e-4 + work * 9e-10)};
  }

  std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                        const TrainerOptions& options) const override {
    check_events(events);
    validate_options(options, events);
    FitPlan plan = plan_;
    if (!described().histograms.empty()) {
      const auto filled = std::make_shared<Description>(described());
      filled->fill_histograms(histograms_of(*filled, events.train.features, events.train.weights));
      plan.description = filled;
    }
    return likelihood::make_trainer(plan, events.train, device, options);
  }

 private:
  void check_channels(const Sample& events) const {
    const std::vector<Channel>& channels = described().channels;
    const Observed observed(described(), events.features);
    for (size_t row = 0; row < events.size() && !channels.empty(); ++row) {
      const std::vector<size_t> found = observed.channels_of(row);
      if (found.size() < 2) continue;
      channels[found[1]].cut.fail(
          "this keeps events that the channel {} keeps too, and they would count twice.",
          quote(channels[found[0]].name));
    }
  }

  void check_events(const Events& events) const {
    check_channels(events.train);
    const EventCounts event_counts = EventCounts::of(described(), events.train);
    if (event_counts.inside == 0) {
      Names extents;
      for (const Column& column : events.train.features.columns) {
        const auto [low, high] = extent_of(column.numbers);
        extents.push_back(fmt::format("{} runs from {:.6g} to {:.6g}", column.name, low, high));
      }
      refuse("observables: no event is inside the ranges. In the events, {}.", join(extents));
    }
    if (!(event_counts.weight > 0) || !std::isnormal(event_counts.squared_weight)) {
      refuse("the weights of the events inside the ranges sum to {:.6g}, which cannot be fitted.",
             event_counts.weight);
    }
  }

  const Description& described() const {
    if (!plan_.description) throw std::logic_error("a likelihood needs its study file");
    return *plan_.description;
  }

  FitPlan plan_;
};

}  // namespace

FamilyEntry entry() { return make_entry<LikelihoodFamily, LikelihoodModel>(kFamilyName); }

}  // namespace lockstep::engine::likelihood
