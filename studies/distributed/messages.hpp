// These messages pass between rank 0 and the workers. Rank 0 opens with a ResumeState, since only
// it has the database. A worker answers with a Handshake, and then speaks only to answer a Request.
#pragma once

#include "studies/distributed/transport.hpp"
#include "studies/start.hpp"

namespace lockstep::studies::distributed {

// A Batch holds the candidates that one rank trains, and their indices in their population.
struct Batch {
  std::vector<size_t> indices;
  std::vector<engine::Candidate> candidates;
  int steps = engine::Population::kToTheEnd;
  bool keeps_states = false;  // If set, their snapshots may be asked for later.
};

struct Request {
  // The first four get a Reply.
  enum class Kind { kTrain, kSave, kModel, kRange, kStop, kReset, kExit };

  Kind kind = Kind::kExit;
  Batch batch;                 // kTrain uses this.
  size_t index = 0;            // kSave and kModel use this.
  engine::RangeRequest range;  // kRange uses this.
};

struct RemoteError {
  std::string message;  // This is empty if nothing failed.
  bool is_input_error = false;

  // Describes the exception that is being handled.
  static RemoteError current();
};

struct Reply {
  RemoteError error;
  std::vector<engine::Evaluation> evaluations;
  engine::Bytes bytes;
  std::vector<double> numbers;
};

struct Handshake {
  RemoteError error;
  std::string machine, version, device;
  results::StudyRecord study;  // Its objectives are not sent.
};

// A message is passed by value or moved, as an Archive both saves and restores.
template <class Message>
engine::Bytes encode(Message message);
template <class Message>
Message decode(std::span<const std::byte> bytes);

// A Backoff waits without keeping a core busy: the longer it has waited, the longer it sleeps.
class Backoff {
 public:
  // It does not sleep at all for the first `busy_seconds`.
  explicit Backoff(double busy_seconds = 0) : busy_seconds_(busy_seconds) {}

  void wait() const;

 private:
  Stopwatch clock_;
  double busy_seconds_;
};

template <class Message>
Message await(Transport& transport, int from) {
  constexpr double kQuickReply = 1e-3;  // in seconds; a sleep would add a tenth to that
  for (const Backoff backoff(kQuickReply); !transport.has_message(from);) backoff.wait();
  return decode<Message>(transport.receive(from));
}

}  // namespace lockstep::studies::distributed
