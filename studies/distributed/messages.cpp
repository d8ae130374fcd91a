#include "studies/distributed/messages.hpp"

#include <thread>

#include "base/archive.hpp"
#include "base/version.hpp"

namespace lockstep::studies::distributed {
namespace {

template <size_t kIndex = 0>
search::Value empty_value(size_t index) {
  if constexpr (kIndex + 1 < std::variant_size_v<search::Value>) {
    if (index != kIndex) return empty_value<kIndex + 1>(index);
  }
  return search::Value(std::in_place_index<kIndex>);
}

void pass(Archive& archive, search::Config& config) {
  std::vector<search::Config::Entry> entries = config.entries();
  archive.pass_size(entries);
  for (auto& [name, value] : entries) {
    size_t index = value.index();
    archive.resizing(name);
    archive(index);
    if (archive.restores()) value = empty_value(index);
    std::visit(
        [&]<class T>(T& held) {
          if constexpr (std::is_arithmetic_v<T>) {
            archive(held);
          } else {
            archive.resizing(held);
          }
        },
        value);
    if (archive.restores()) config.set(name, std::move(value));
  }
}

void pass(Archive& archive, engine::Evaluation& evaluation) {
  archive(evaluation.state, evaluation.seconds, evaluation.predictions.width);
  archive.resizing(evaluation.reason, evaluation.held_out, evaluation.predictions.values);
  archive.pass_size(evaluation.metrics);
  for (auto& [name, value] : evaluation.metrics) {
    archive.resizing(name);
    archive(value);
  }
  archive.pass_size(evaluation.curves);
  for (engine::Curve& curve : evaluation.curves) archive.resizing(curve.metric, curve.values);
}

void pass(Archive& archive, Request& request) {
  Batch& batch = request.batch;
  archive(request.kind, request.index, request.range.kind, request.range.first, request.range.end,
          batch.steps, batch.keeps_states);
  archive.resizing(request.range.point, batch.indices);
  archive.pass_size(batch.candidates);
  for (engine::Candidate& one : batch.candidates) {
    pass(archive, one.config);
    archive.resizing(one.snapshot);
    archive(one.fold, one.seed, one.step_fraction, one.event_fraction, one.restarts);
  }
}

void pass(Archive& archive, Reply& reply) {
  archive(reply.error.is_input_error);
  archive.resizing(reply.error.message, reply.bytes, reply.numbers);
  archive.pass_size(reply.evaluations);
  for (engine::Evaluation& evaluation : reply.evaluations) pass(archive, evaluation);
}

// The version comes first, so that another version's handshake is refused for what it is.
void pass(Archive& archive, Handshake& handshake) {
  results::StudyRecord& study = handshake.study;
  archive.resizing(handshake.version, handshake.machine);
  if (handshake.version != version()) return;
  archive(handshake.error.is_input_error);
  archive.resizing(handshake.error.message, handshake.device, study.definition, study.identity,
                   study.events);
}

void pass(Archive& archive, ResumeState& resumption) {
  archive(resumption.edition);
  archive.resizing(resumption.device, resumption.planned_study);
}

}  // namespace

RemoteError RemoteError::current() {
  try {
    throw;
  } catch (const InputError& error) {
    return {error.what(), true};
  } catch (const std::bad_alloc&) {
    return {"out of memory. Allow more, or use fewer ranks on each machine."};
  } catch (const std::exception& error) {
    return {error.what()};
  }
}

template <class Message>
engine::Bytes encode(Message message) {
  Archive archive;
  pass(archive, message);
  return archive.take_bytes();
}
template engine::Bytes encode(Request);
template engine::Bytes encode(Reply);
template engine::Bytes encode(Handshake);
template engine::Bytes encode(ResumeState);

template <class Message>
Message decode(std::span<const std::byte> bytes) {
  Message message;
  Archive archive(bytes);
  pass(archive, message);
  return message;
}
template Request decode(std::span<const std::byte>);
template Reply decode(std::span<const std::byte>);
template Handshake decode(std::span<const std::byte>);
template ResumeState decode(std::span<const std::byte>);

void Backoff::wait() const {
  constexpr double kSleepFraction = 1.0 / 64;
  const double waited = clock_.seconds();
  if (waited < busy_seconds_) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::clamp(kSleepFraction * waited, 1e-4, 2e-3)));
  }
}

}  // namespace lockstep::studies::distributed
