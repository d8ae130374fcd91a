#pragma once

namespace lockstep::kernels {

// Every kernel takes one argument.
template <class Argument>
using Kernel = void (*)(Argument);

}  // namespace lockstep::kernels
