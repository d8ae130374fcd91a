// This plug-in links MPI, so that lockstep itself runs where there is none.
//
// MPI's own error handler ends the job, so no call's result is checked.
#include "studies/distributed/transport.hpp"

#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <stdexcept>
#include <utility>

namespace lockstep::studies::distributed {
namespace {

// MPI counts in ints. A message ends with its first piece that is shorter than this.
constexpr size_t kPieceBytes = size_t{1} << 26;

// Returns the values of the ranks on this machine, and this one's place among them.
template <class Value>
std::pair<std::vector<Value>, int> gather_on_machine(const Value& own) {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  int place = 0;
  int count = 0;
  MPI_Comm_rank(machine, &place);
  MPI_Comm_size(machine, &count);
  std::vector<Value> all(count);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, machine);
  MPI_Comm_free(&machine);
  return {std::move(all), place};
}

void find_neighbours(RankInfo& info) {
  cpu_set_t own{};
  sched_getaffinity(0, sizeof own, &own);
  const auto [all, place] = gather_on_machine(own);
  const auto overlaps = [&](cpu_set_t other) {
    CPU_AND(&other, &other, &own);
    return CPU_COUNT(&other) > 0;
  };
  info.local_rank = place;
  info.sharing_cores = std::max(1, static_cast<int>(std::ranges::count_if(all, overlaps)));
}

class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    if (provided < MPI_THREAD_SERIALIZED) {
      throw std::runtime_error("this MPI was built without MPI_THREAD_SERIALIZED.");
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &info_.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &info_.ranks);
    find_neighbours(info_);
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    info_.machine = name.data();
  }

  ~MpiTransport() override { MPI_Finalize(); }
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;

  const RankInfo& rank_info() const override { return info_; }

  void send(int to, std::span<const std::byte> message) override {
    const std::scoped_lock lock(mutex_);
    for (size_t size = kPieceBytes; size == kPieceBytes; message = message.subspan(size)) {
      size = std::min(message.size(), kPieceBytes);
      MPI_Send(message.data(), static_cast<int>(size), MPI_BYTE, to, 0, MPI_COMM_WORLD);
    }
  }

  // The first probe may only take in what has arrived.
  bool has_message(int from) override {
    const std::scoped_lock lock(mutex_);
    int is_there = 0;
    for (int probe = 0; probe < 2 && is_there == 0; ++probe) {
      MPI_Iprobe(from, 0, MPI_COMM_WORLD, &is_there, MPI_STATUS_IGNORE);
    }
    return is_there != 0;
  }

  std::vector<std::byte> receive(int from) override {
    const std::scoped_lock lock(mutex_);
    std::vector<std::byte> message;
    for (int size = kPieceBytes; std::cmp_equal(size, kPieceBytes);) {
      MPI_Status status;
      MPI_Probe(from, 0, MPI_COMM_WORLD, &status);
      MPI_Get_count(&status, MPI_BYTE, &size);
      message.resize(message.size() + size);
      MPI_Recv(message.data() + message.size() - size, size, MPI_BYTE, from, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
    }
    return message;
  }

  int count_neighbours_with(const std::string& key) override {
    const std::scoped_lock lock(mutex_);
    const size_t own = std::hash<std::string>{}(key);
    return static_cast<int>(std::ranges::count(gather_on_machine(own).first, own));
  }

 private:
  RankInfo info_;
  std::mutex mutex_;
};

}  // namespace
}  // namespace lockstep::studies::distributed

extern "C" [[gnu::visibility("default")]] lockstep::studies::distributed::Transport*
lockstep_join_job() {
  return new lockstep::studies::distributed::MpiTransport;
}
