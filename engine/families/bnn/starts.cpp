#include "engine/families/bnn/starts.hpp"

#include <utility>

#include "engine/registry.hpp"
#include "kernels/common/hmc/sampler.hpp"

namespace lockstep::engine::bnn {
namespace {

constexpr double kFractionOfScale = 0.5;
constexpr size_t kEventsToPickEpochs = 4096;
constexpr int64_t kEventsSeen = 1000000;  // An MLP sees so many over all its epochs.
constexpr int64_t kMaxEpochsInFirstEdition = 1000;
constexpr double kLearningRate = 0.01;
constexpr double kWeightDecay = 0.02;
constexpr int64_t kBatchSize = 128;

}  // namespace

int64_t default_start_epochs(size_t events, Edition edition) {
  return std::min(kernels::divide_up<int64_t>(kEventsSeen, static_cast<int64_t>(events)),
                  edition == Edition::kFirst ? kMaxEpochsInFirstEdition : kMaxStartEpochs);
}

// A wide prior would start hidden units far out on their flat parts.
std::vector<double> random_starts(const kernels::BnnPosterior& posterior, kernels::Key key,
                                  int chains) {
  const kernels::BnnShape& shape = posterior.shape;
  std::vector<double> starts(static_cast<size_t>(chains) * posterior.dimension());
  for (int chain = 0; chain < chains; ++chain) {
    double* start = kernels::row_of(starts.data(), chain, posterior.dimension());
    for (int group = 0; group < shape.groups(); ++group) {
      const double widest = group % 2 == 0 ? 1 / std::sqrt(shape.layers[group / 2].inputs) : 1;
      const double scale =
          kFractionOfScale * std::min(std::exp(posterior.log_scales[group]), widest);
      for (int i = shape.group_start(group); i < shape.group_end(group); ++i) {
        start[i] =
            scale * kernels::standard_normal(draw(key, kernels::Stream::kChainStart, i, chain));
      }
      if (posterior.scale_spread > 0) {
        start[posterior.likelihood_dimension() + group] = posterior.log_scales[group];
      }
    }
  }
  return starts;
}

hmc::Chains continue_chains(const NetworkSample& sample, kernels::Key key, int chains) {
  const size_t dimension = sample.dimension();
  const size_t each = sample.draws.size() / sample.draws.chains;
  hmc::Chains next{.count = chains,
                   .dimension = static_cast<int>(dimension),
                   .key = key,
                   .trajectory = sample.trajectory};
  const auto children = kernels::divide_up<size_t>(chains, sample.draws.chains);
  for (size_t chain = 0; std::cmp_less(chain, chains); ++chain) {
    const size_t parent = chain % sample.draws.chains;
    const size_t back = chain / sample.draws.chains * each / children;
    std::ranges::copy(sample.position((parent + 1) * each - 1 - back),
                      std::back_inserter(next.positions));
    std::copy_n(&sample.scales[parent * dimension], dimension, std::back_inserter(next.scales));
  }
  return next;
}

MlpStarts::MlpStarts(const Events& events, kernels::Device& device, const TrainerOptions& options)
    : edition_(options.edition),
      task_(events.target.task),
      events_(events.train.size()),
      is_rebalanced_(options.settings.text("event_weights") != "counts") {
  TrainerOptions own{.seed = options.seed,
                     .objective = task_ == Task::kRegression ? "rmse" : "log_loss",
                     .first = options.first,
                     .edition = options.edition};
  own.settings.set("precision", *options.settings.find("precision"));
  const Sample& train = events.train;
  trainer_ = create_family("mlp")->make_trainer(
      {events.target, train, train.select(train.spaced_rows(events.target, kEventsToPickEpochs))},
      device, own);
}

void MlpStarts::improve(std::span<Request* const> requests) {
  std::vector<Candidate> candidates;
  std::vector<std::pair<const kernels::BnnPosterior*, std::span<double>>> chains;
  for (Request* request : requests) {
    const size_t dimension = request->posterior.dimension();
    const int count = static_cast<int>(request->starts.size() / dimension);
    const search::Config config = mlp_config(request->candidate->config);
    for (int chain = 0; chain < count; ++chain) {
      candidates.push_back({.config = config, .seed = request->candidate->seed * count + chain});
      chains.emplace_back(&request->posterior,
                          std::span(request->starts).subspan(chain * dimension, dimension));
    }
  }
  for (size_t done = 0; done < candidates.size();) {
    const std::span<const Candidate> waiting = std::span(candidates).subspan(done);
    const auto population = trainer_->pack(waiting.first(trainer_->wave_capacity(waiting)));
    population->advance(Population::kToTheEnd, kernels::NeverStop());
    for (size_t i = 0; const Evaluation& evaluation : population->evaluate()) {
      if (evaluation.state == Evaluation::State::kComplete) {
        take(model_as<NetworkExport>(*population->model(i)).networks().front(),
             value_of(evaluation.metrics, "train_loss"), *chains[done].first, chains[done].second);
      }
      ++i;
      ++done;
    }
  }
}

search::Config MlpStarts::mlp_config(const search::Config& config) const {
  search::Config own = config;
  own.set("epochs",
          config.given<int64_t>("start_epochs").value_or(default_start_epochs(events_, edition_)));
  own.set("learning_rate", kLearningRate);
  if (edition_ != Edition::kFirst) {
    own.set("optimizer", "muon");
    own.set("weight_decay", kWeightDecay);
    own.set("batch_size", kBatchSize);
  }
  return search::defaults_of(create_family("mlp")->spec().of(task_).parameters, own);
}

// The noise starts at the MLP's errors, and each inferred prior at the size of its weights.
void MlpStarts::take(const NetworkGroup& network, double train_loss,
                     const kernels::BnnPosterior& posterior, std::span<double> start) const {
  const kernels::BnnShape& shape = posterior.shape;
  const kernels::BnnLayer& last = shape.output_layer();
  const int outputs = network.widths.back();
  for (int i = 0, from = 0; i < last.end(); ++i) {
    start[i] =
        i < last.offset || (i - last.offset) % last.outputs < outputs ? network.weights[from++] : 0;
  }
  const std::vector<float>& shifts = network.encoding.logit_shifts;
  for (size_t k = 0; k < shifts.size() && !is_rebalanced_; ++k) {
    start[last.biases() + k] += shifts[k];
  }
  // The loss is half the sum of the standardised targets' squared errors.
  const auto noise =
      std::max<double>({std::sqrt(2 * train_loss / outputs), posterior.noise_floor, 1e-6});
  std::ranges::fill(start.subspan(last.end(), posterior.noises), std::log(noise));
  if (posterior.varying.is_used) {
    std::ranges::fill(start.subspan(last.biases() + outputs, outputs),
                      1 + std::log(std::expm1(noise)));
  }
  const bool fits_scales = posterior.scale_spread > 0 && edition_ != Edition::kFirst;
  for (int group = 0; fits_scales && group < shape.groups(); ++group) {
    const auto [mean, sd] =
        Moments::of(start.first(shape.group_end(group)).subspan(shape.group_start(group)));
    double& log_scale = start[posterior.likelihood_dimension() + group];
    log_scale = std::max(log_scale, std::log(std::hypot(mean, sd)));
  }
}

}  // namespace lockstep::engine::bnn
