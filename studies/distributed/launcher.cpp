#include "studies/distributed/launcher.hpp"

#include <dlfcn.h>

#include "base/system/companion_files.hpp"

namespace lockstep::studies::distributed {

int launched_ranks() {
  // These variables come from Open MPI, from MPICH and its derivatives, and from srun.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* text = std::getenv(name)) {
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

engine::DeviceChoice device_for(const RankInfo& rank, engine::DeviceChoice choice) {
  if (choice.threads == 0) {
    choice.threads = std::max(1, engine::usable_threads() / rank.sharing_cores);
  }
  if (choice.name != "auto" && choice.name != "cuda") return choice;
  if (const int gpus = engine::count_gpus(); gpus > 0) {
    choice.name = fmt::format("cuda:{}", rank.local_rank % gpus);
  }
  return choice;
}

}  // namespace lockstep::studies::distributed
