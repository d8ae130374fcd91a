#include "studies/distributed/worker.hpp"

#include <atomic>

#include "base/version.hpp"
#include "studies/distributed/worker_state.hpp"
#include "studies/run/runner.hpp"
#include "studies/stored/record.hpp"

namespace lockstep::cluster {
namespace {

// While a rank trains, the only orders that can come are to stop or to leave. The first question
// gets a no, so that a rank that is stopped often still gets on.
class Recall final : public kernels::StopSignal {
 public:
  explicit Recall(Transport& transport) : transport_(transport) {}

  bool raised() const override {
    constexpr double kSecondsBetweenLooks = 2e-3;
    const double now = clock_.seconds();
    if (double due = due_;
        now >= due && due_.compare_exchange_strong(due, now + kSecondsBetweenLooks)) {
      if (due > 0 && transport_.has_message(0)) is_raised_ = true;
    }
    return is_raised_;
  }

 private:
  Transport& transport_;
  Stopwatch clock_;
  mutable std::atomic<double> due_ = 0;
  mutable std::atomic<bool> is_raised_ = false;
};

Reply carry_out(const Order& order, Trainer& trainer, Station& station, Transport& transport) {
  using enum Order::Kind;
  try {
    if (order.kind == kTrain) return {.evaluations = station.train(order.batch, Recall(transport))};
    if (order.kind == kSave) return {.bytes = station.save(order.place)};
    if (order.kind == kSum) return {.sums = trainer.data_parallel()->sum_parts(order.sum)};
    const std::vector<uint8_t> model = station.stored_model(order.place);
    const std::span bytes = std::as_bytes(std::span(model));
    return {.bytes = {bytes.begin(), bytes.end()}};
  } catch (const std::exception&) {
    return {Fault::current()};
  }
}

}  // namespace

void serve(Transport& transport, const std::function<Start(const Resumption&)>& start) {
  const auto earlier = await<Resumption>(transport, 0);
  Greeting greeting{.machine = transport.place().machine, .version = version()};
  Start started;
  std::unique_ptr<Trainer> trainer;
  try {
    started = start(earlier);
    greeting.study = record_of(started.study);
    trainer = hand_over_events(started.study, *started.device,
                               started.study.trainer_options([](const std::string&) {}));
    greeting.device = trainer->description();
  } catch (const std::exception&) {
    greeting.fault = Fault::current();
  }
  transport.send(0, encoded(std::move(greeting)));
  if (!trainer) {
    await<Order>(transport, 0);  // The only request that can come is kExit.
    return;
  }
  Station station(*trainer);
  using enum Order::Kind;
  for (Order order; (order = await<Order>(transport, 0)).kind != kLeave;) {
    if (order.kind == kForget) {
      station.forget();
    } else if (order.kind != kStop) {
      transport.send(0, encoded(carry_out(order, *trainer, station, transport)));
    }
  }
}

}  // namespace lockstep::cluster
