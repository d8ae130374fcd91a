#include "tools/cli/exit_status.hpp"

#include <cstring>
#include <nlohmann/json.hpp>

#include "tools/cli/commands/commands.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/interrupt.hpp"

namespace lockstep::cli {
namespace {

int end_with(const std::string& message, int status) {
  print_remark("error: " + message);
  return status;
}

int end_without_output(int error) {
  if (error == EPIPE) return kPipeClosed;  // the reader has all that it wanted, as with `head`
  return end_with(fmt::format("cannot write to standard output: {}.", std::strerror(error)),
                  kFailure);
}

}  // namespace

int exit_status_of(const std::function<int()>& program) {
  take_over_signals();
  try {
    const int status = program();
    const bool is_written = std::fflush(stdout) == 0 && std::ferror(stdout) == 0;
    return is_written ? status : end_without_output(errno);
  } catch (const InputError& error) {
    return end_with(error.what(), kBadInput);
  } catch (const Json::exception& error) {  // no JSON is read from anywhere else
    return end_with(fmt::format("a record in the database is damaged: {}. Restore it from a copy.",
                                error.what()),
                    kBadInput);
  } catch (const std::bad_alloc&) {
    return end_with("out of memory. Allow more, or use fewer events or smaller models.", kFailure);
  } catch (const std::system_error& error) {
    return std::ferror(stdout) != 0 || error.code() == std::errc::broken_pipe
               ? end_without_output(error.code().value())
               : end_with(error.what(), kFailure);
  } catch (const std::exception& error) {
    return end_with(error.what(), kFailure);
  }
}

}  // namespace lockstep::cli
