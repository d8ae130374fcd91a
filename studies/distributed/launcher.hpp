// This file finds out whether the process is a rank of an MPI job, and picks that rank's device.
#pragma once

#include <filesystem>

#include "lockstep/engine/devices.hpp"
#include "studies/distributed/transport.hpp"

namespace lockstep::studies::distributed {

// Returns how many processes mpirun, srun or the like started together, or 1 without a launcher.
int launched_ranks();
// Returns the file of the MPI plug-in, if this build has one.
std::optional<std::filesystem::path> find_mpi_plugin();
// Returns null for a lone process. Throws InputError if it is one of several and cannot reach them.
std::unique_ptr<Transport> join_job();

// Every rank calls this once, before it uses a GPU. It picks one by the local rank, unless one is
// named, and gives the rank its part of the threads and of the GPU's memory.
engine::DeviceChoice device_for(Transport& job, engine::DeviceChoice choice);

}  // namespace lockstep::studies::distributed
