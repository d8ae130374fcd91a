#include "studies/file_bytes.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/error.hpp"

namespace lockstep {
namespace {

[[noreturn]] void refuse_unreadable(const std::filesystem::path& path) {
  refuse("cannot read {}: {}.", path.string(), std::strerror(errno));
}

[[noreturn]] void fail_to_copy(const std::filesystem::path& path) {
  throw std::runtime_error(fmt::format(
      "cannot make a temporary copy of {}: {}. Set TMPDIR to a folder with room for it.",
      path.string(), std::strerror(errno)));
}

std::shared_ptr<FILE> open_stream(const std::filesystem::path& path) {
  FILE* file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) refuse_unreadable(path);
  return {file, std::fclose};
}

}  // namespace

FileBytes FileBytes::open(const std::filesystem::path& path) {
  const std::shared_ptr<FILE> file = open_stream(path);
  std::error_code no_size;
  if (const size_t size = std::filesystem::file_size(path, no_size); !no_size && size > 0) {
    FileBytes bytes(path);
    bytes.size_ = size;
    bytes.written_ = std::filesystem::last_write_time(path);
    return bytes;
  }
  FileBytes copy = temporary(path);
  std::array<char, 1 << 16> block{};
  while (std::feof(file.get()) == 0) {
    const size_t count = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) refuse_unreadable(path);
    copy.append({block.data(), count});
  }
  return copy;
}

FileBytes FileBytes::temporary(const std::filesystem::path& path) {
  std::error_code no_folder;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(no_folder);
  int descriptor = ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor < 0) descriptor = memfd_create("lockstep", MFD_CLOEXEC);
  FILE* file = descriptor < 0 ? nullptr : fdopen(descriptor, "w+b");
  if (file == nullptr) fail_to_copy(path);
  FileBytes bytes(path);
  bytes.temporary_ = {file, std::fclose};
  return bytes;
}

std::string FileBytes::read(size_t offset, size_t count) const {
  const std::shared_ptr<FILE> file = temporary_ ? temporary_ : open_stream(path_);
  std::string bytes(std::min(count, size_ - std::min(offset, size_)), '\0');
  if (fseeko(file.get(), static_cast<off_t>(offset), SEEK_SET) != 0) refuse_unreadable(path_);
  const size_t found = std::fread(bytes.data(), 1, bytes.size(), file.get());
  if (std::ferror(file.get()) != 0) refuse_unreadable(path_);
  std::error_code gone;
  if (found < bytes.size() ||
      (!temporary_ && std::filesystem::last_write_time(path_, gone) != written_)) {
    refuse("{} changed while it was being read. Try again when it is complete.", path_.string());
  }
  return bytes;
}

void FileBytes::append(std::string_view bytes) {
  FILE* file = temporary_.get();
  if (fseeko(file, 0, SEEK_END) != 0 ||
      std::fwrite(bytes.data(), 1, bytes.size(), file) < bytes.size() || std::fflush(file) != 0) {
    fail_to_copy(path_);
  }
  size_ += bytes.size();
}

}  // namespace lockstep
