#include "engine/families/bnn/starts.hpp"

#include <utility>

#include "engine/registry.hpp"
#include "kernels/common/hmc/sampler.hpp"

namespace lockstep::engine::bnn {
namespace {

constexpr double kFractionOfScale = 0.5;
constexpr size_t kEventsToPickEpochs = 4096;
constexpr double kEventsSeen = 1e6;  // An MLP sees so many over all its epochs.
constexpr double kMaxEpochs = 1000;
constexpr double kLearningRate = 0.01;

}  // namespace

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
    : task_(events.target.task),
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

void MlpStarts::improve(const search::Config& config, int seed,
                        const kernels::BnnPosterior& posterior, std::span<double> starts) {
  search::Config mlp_config =
      search::defaults_of(create_family("mlp")->spec().of(task_).parameters, config);
  const double epochs = std::min(std::ceil(kEventsSeen / static_cast<double>(events_)), kMaxEpochs);
  mlp_config.set("epochs", static_cast<int64_t>(epochs));
  mlp_config.set("learning_rate", kLearningRate);

  const size_t dimension = posterior.dimension();
  const int chains = static_cast<int>(starts.size() / dimension);
  std::vector<Candidate> candidates;
  candidates.reserve(chains);
  for (int chain = 0; chain < chains; ++chain) {
    candidates.push_back({.config = mlp_config, .seed = seed * chains + chain});
  }
  for (std::span<const Candidate> waiting = candidates; !waiting.empty();) {
    const std::span<const Candidate> wave = waiting.first(trainer_->wave_capacity(waiting));
    const std::unique_ptr<Population> population = trainer_->pack(wave);
    population->advance(Population::kToTheEnd, kernels::NeverStop());
    const std::vector<Evaluation> evaluations = population->evaluate();
    for (size_t i = 0; i < wave.size(); ++i, starts = starts.subspan(dimension)) {
      if (evaluations[i].state != Evaluation::State::kComplete) continue;
      const std::unique_ptr<Model> model = population->model(i);
      const NetworkGroup network = model_as<NetworkExport>(*model).networks().front();
      std::ranges::copy(network.weights, starts.begin());
      const std::vector<float>& shifts = network.encoding.logit_shifts;
      for (size_t k = 0; k < shifts.size() && !is_rebalanced_; ++k) {
        starts[posterior.shape.output_layer().biases() + k] += shifts[k];
      }
      if (posterior.noises == 0) continue;
      // The loss is half the sum of the standardised targets' squared errors.
      const double variance = 2 * value_of(evaluations[i].metrics, "train_loss") / posterior.noises;
      std::fill_n(&starts[posterior.shape.parameters()], posterior.noises,
                  std::log(std::max<double>({std::sqrt(variance), posterior.noise_floor, 1e-6})));
    }
    waiting = waiting.subspan(wave.size());
  }
}

}  // namespace lockstep::engine::bnn
