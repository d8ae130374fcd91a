// How work reaches the emulated GPU.
#pragma once

#include <functional>
#include <map>

namespace lockstep::emulator {

using Work = std::function<void()>;

// Copies a kernel's argument, and gives what each of its threads runs.
using Binder = std::function<Work(const void* argument)>;

// By the kernel's address.
std::map<const void*, Binder>& binders();

// Runs the work at once, unless a graph is being recorded.
void submit(Work work);

}  // namespace lockstep::emulator
