#include "studies/distributed/launcher.hpp"

#include <dlfcn.h>

#include <fstream>
#include <sstream>

#include "base/system/companion_files.hpp"

namespace lockstep::studies::distributed {

namespace {

// The shell of `srun --pty` has srun's variables, and is still one process. The tasks that it
// starts with srun inherit them, but have no terminal.
bool is_in_interactive_shell() {
  return std::getenv("SLURM_PTY_PORT") != nullptr && std::ifstream("/dev/tty").is_open();
}

// A process sees only the first MIG slice in this variable, so each rank leaves its own there.
void choose_mig_slice(int local_rank) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  std::istringstream items(visible == nullptr ? "" : visible);
  Names slices;
  for (std::string item; std::getline(items, item, ',') && item.starts_with("MIG-");) {
    slices.push_back(item);
  }
  if (!slices.empty()) {
    setenv("CUDA_VISIBLE_DEVICES", slices[local_rank % slices.size()].c_str(), 1);
  }
}

}  // namespace

int launched_ranks() {
  // These variables come from Open MPI, from MPICH and its derivatives, and from srun.
  Names names{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
  if (is_in_interactive_shell()) names.resize(std::getenv("MPI_LOCALNRANKS") == nullptr ? 1 : 2);
  for (const std::string& name : names) {
    if (const char* text = std::getenv(name.c_str())) {
      return static_cast<int>(std::clamp<int64_t>(parse_integer(text).value_or(1), 1, INT32_MAX));
    }
  }
  return 1;
}

std::optional<std::filesystem::path> find_mpi_plugin() { return find_companion("lockstep-mpi.so"); }

std::unique_ptr<Transport> join_job() {
  constexpr const char* kAlone = "With --no-mpi, each process runs by itself.";
  const int launched = launched_ranks();
  if (launched == 1) return nullptr;
  const std::optional<std::filesystem::path> file = find_mpi_plugin();
  if (!file) {
    refuse(
        "this is one of {} ranks, and this lockstep was built without MPI. Install Open MPI, as "
        "with \"apt-get install libopenmpi-dev\", and build again. {}",
        launched, kAlone);
  }
  void* plug_in = dlopen(file->c_str(), RTLD_NOW | RTLD_GLOBAL);  // MPI loads plug-ins too.
  const auto join =
      plug_in == nullptr ? nullptr : reinterpret_cast<JoinJob>(dlsym(plug_in, kJoinJob));
  if (join == nullptr) {
    refuse("cannot load MPI: {}. Load the MPI that lockstep was built with. {}", dlerror(), kAlone);
  }
  std::unique_ptr<Transport> transport(join());
  if (transport->rank_info().ranks != launched) {
    refuse(
        "{} ranks were started, and MPI sees {}. Start them with srun --mpi=pmix, or with the "
        "mpirun of the MPI that lockstep was built with. {}",
        launched, transport->rank_info().ranks, kAlone);
  }
  return transport;
}

engine::DeviceChoice device_for(Transport& job, engine::DeviceChoice choice) {
  const RankInfo& rank = job.rank_info();
  if (choice.threads == 0) {
    choice.threads = std::max(1, engine::usable_threads() / rank.sharing_cores);
  }
  choose_mig_slice(rank.local_rank);
  const bool is_any = contains({"auto", "cuda", "cuda:all"}, choice.name);
  const int gpus = is_any || choice.name.starts_with("cuda:") ? engine::count_gpus() : 0;
  int64_t index = -1;
  if (gpus > 0) {
    index = is_any ? rank.local_rank % gpus
                   : parse_integer(choice.name.substr(choice.name.find(':') + 1)).value_or(-1);
  }
  const bool has_gpu = index >= 0 && index < gpus;
  const int users =
      job.count_neighbours_with(has_gpu ? engine::gpu_uuid(static_cast<int>(index)) : "");
  if (!has_gpu) return choice;
  choice.name = fmt::format("cuda:{}", index);
  if (users > 1) {
    choice.memory_cap =
        std::min(choice.memory_cap, engine::gpu_memory_share(static_cast<int>(index), users));
  }
  return choice;
}

}  // namespace lockstep::studies::distributed
