#include "base/system/write_error.hpp"

#include <cerrno>
#include <cstring>

#include "base/error.hpp"

namespace lockstep::inline base {

bool is_out_of_space(int error) { return error == ENOSPC || error == EDQUOT || error == EFBIG; }

void fail_to_write(const std::string& what, int error) {
  const std::string message = fmt::format("cannot write {}: {}.", what, std::strerror(error));
  if (is_out_of_space(error)) {
    throw std::runtime_error(message + " Make room, and run the command again.");
  }
  switch (error) {
    case EACCES:
    case EPERM:
    case EROFS: throw InputError(message + " Make it writable, or choose another place.");
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG: throw InputError(message);
    default: throw std::runtime_error(message);
  }
}

}  // namespace lockstep::inline base
