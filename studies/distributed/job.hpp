// Whether this process is a rank of a job, and what that means for its device.
#pragma once

#include "lockstep/engine/devices.hpp"
#include "studies/distributed/transport.hpp"

namespace lockstep::cluster {

// How many processes mpirun, srun or the like started together with this one; 1 without them.
int launched_ranks();
// The file of the MPI plug-in, if this build has one.
std::optional<std::filesystem::path> find_plug_in();
// Null for a process by itself. Throws InputError if it is one of several, and cannot reach them.
std::unique_ptr<Transport> join_job();

// A GPU by its local rank, unless one is named, and its share of the threads.
DeviceChoice device_for(const Place& place, DeviceChoice choice);

}  // namespace lockstep::cluster
