// This file defines libFuzzer's entry points for every target.
#include <fstream>

#include "base/error.hpp"
#include "base/system/parallel.hpp"
#include "tests/fuzz/target.hpp"

namespace lockstep::fuzz {
namespace {

namespace fs = std::filesystem;

class ScratchFolder {
 public:
  ScratchFolder() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  }

  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  fs::path path() const { return path_; }

 private:
  std::string path_ = fs::temp_directory_path() / "lockstep-fuzz-XXXXXX";
};

void write_bytes(const fs::path& path, std::string_view bytes) {
  require((std::ofstream(path, std::ios::binary) << bytes << std::flush).good(), "it can write");
}

// A seed that is refused would lead nowhere, so its InputError ends the process.
void write_seeds(const fs::path& corpus) {
  int count = 0;
  for (const std::string& seed : seeds()) {
    exercise(seed);
    write_bytes(corpus / fmt::format("seed-{}", count++), seed);
  }
}

}  // namespace

fs::path scratch_file(const std::string& name, std::string_view bytes) {
  static const ScratchFolder folder;
  write_bytes(folder.path() / name, bytes);
  return folder.path() / name;
}

void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(fmt::format("it is not so that {}", claim));
}

}  // namespace lockstep::fuzz

// NOLINTBEGIN(readability-identifier-naming): libFuzzer looks for these names.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  lockstep::limit_host_threads(1);
  if (const char* corpus = std::getenv("LOCKSTEP_FUZZ_CORPUS")) lockstep::fuzz::write_seeds(corpus);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    lockstep::fuzz::exercise({reinterpret_cast<const char*>(data), size});
  } catch (const lockstep::InputError& error) {
    lockstep::fuzz::require(error.what()[0] != '\0', "a refusal says why");
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
