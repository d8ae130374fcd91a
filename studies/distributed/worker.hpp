// The life of each rank but 0.
#pragma once

#include "studies/distributed/transport.hpp"
#include "studies/start.hpp"

namespace lockstep::cluster {

// Does what rank 0 orders, until that lets it go. Every error is sent there, those of `start` too.
void serve(Transport& transport, const std::function<Start(const Resumption&)>& start);

}  // namespace lockstep::cluster
