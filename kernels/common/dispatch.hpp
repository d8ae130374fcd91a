// Each family declares the entry points of its kernels with this macro. It is host code.
#pragma once

#include "kernels/common/device.hpp"

// Declares cpu::name and cuda::name, which the back ends define, with the function type that
// follows. It also defines name(device, ...), which calls the one that suits the device.
#define LOCKSTEP_BACKEND_FUNCTION(name, ...)                        \
  namespace cpu {                                                   \
  std::type_identity_t<__VA_ARGS__> name;                           \
  }                                                                 \
  namespace cuda {                                                  \
  std::type_identity_t<__VA_ARGS__> name;                           \
  }                                                                 \
  template <class AnyDevice, class... Arguments>                    \
  auto name(AnyDevice& device, const Arguments&... arguments) {     \
    if constexpr (LOCKSTEP_HAS_CUDA) {                              \
      if (device.is_gpu()) return cuda::name(device, arguments...); \
    }                                                               \
    return cpu::name(device, arguments...);                         \
  }
