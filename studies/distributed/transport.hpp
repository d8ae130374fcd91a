// A Transport carries messages among the ranks of a job. Only the plug-in in mpi/ knows MPI.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace lockstep::studies::distributed {

struct RankInfo {
  int rank = 0;
  int ranks = 1;
  int local_rank = 0;     // This numbers the ranks on one machine.
  int sharing_cores = 1;  // So many ranks, with this one, may run on its cores.
  std::string machine;
};

// Any thread may use it. Messages between two ranks keep their order.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual const RankInfo& rank_info() const = 0;
  // A long message blocks until it is received.
  virtual void send(int to, std::span<const std::byte> message) = 0;
  virtual bool has_message(int from) = 0;
  // Call this once has_message() is true.
  virtual std::vector<std::byte> receive(int from) = 0;
  // Every rank of a job calls this together. Returns how many on this machine gave the same key.
  virtual int count_neighbours_with(const std::string& /*key*/) { return 1; }
};

// The plug-in exports this function. It joins the job, and the caller owns the result.
using JoinJob = Transport* (*)();
constexpr const char* kJoinJob = "lockstep_join_job";

}  // namespace lockstep::studies::distributed
