// This file reports a failure to write a file.
#pragma once

#include <string>

namespace lockstep::inline base {

// Returns whether an errno means a full disk, a quota or a limit on the size of files.
bool is_out_of_space(int error);

// Throws for a file that cannot be written, given the errno. A wrong path is an InputError, and a
// full or failing disk is not.
[[noreturn]] void fail_to_write(const std::string& what, int error);

}  // namespace lockstep::inline base
