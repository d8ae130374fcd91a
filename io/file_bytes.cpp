#include "io/file_bytes.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <optional>

#include "base/error.hpp"

namespace lockstep::io {
namespace {

[[noreturn]] void refuse_unreadable(const std::string& path) {
  refuse("cannot read {}: {}.", path, std::strerror(errno));
}

[[noreturn]] void fail_to_copy(const std::string& path) {
  throw std::runtime_error(fmt::format(
      "cannot make a temporary copy of {}: {}. Set TMPDIR to a folder with room for it.", path,
      std::strerror(errno)));
}

}  // namespace

class FileBytes::Descriptor {
 public:
  explicit Descriptor(int opened) : number(opened) {}
  explicit Descriptor(const std::string& path)
      : number(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (number < 0) refuse_unreadable(path);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number); }

  const int number;
};

FileBytes FileBytes::open(const std::filesystem::path& path) {
  if (path == kStandardInput) {
    if (isatty(STDIN_FILENO) != 0) {
      refuse("\"-\" stands for standard input, and nothing is piped to it.");
    }
    return copy_of(STDIN_FILENO, "standard input");
  }
  const Descriptor file(path.string());
  std::error_code no_size;
  const size_t size = std::filesystem::file_size(path, no_size);
  if (no_size || size == 0) return copy_of(file.number, path.string());
  FileBytes bytes(path.string());
  bytes.size_ = size;
  bytes.written_ = std::filesystem::last_write_time(path);
  return bytes;
}

FileBytes FileBytes::copy_of(int descriptor, const std::string& shown) {
  FileBytes copy = temporary(shown);
  std::array<char, 1 << 16> piece{};
  for (ssize_t count = 0; (count = ::read(descriptor, piece.data(), piece.size())) != 0;) {
    if (count < 0 && errno != EINTR) refuse_unreadable(shown);
    if (count > 0) copy.append({piece.data(), static_cast<size_t>(count)});
  }
  return copy;
}

FileBytes FileBytes::temporary(std::string shown) {
  std::error_code no_folder;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(no_folder);
  int descriptor = ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor < 0) descriptor = memfd_create("lockstep", MFD_CLOEXEC);
  if (descriptor < 0) fail_to_copy(shown);
  FileBytes bytes(std::move(shown));
  bytes.temporary_ = std::make_shared<Descriptor>(descriptor);
  return bytes;
}

std::string FileBytes::system_path() const {
  if (temporary_) return fmt::format("/proc/{}/fd/{}", getpid(), temporary_->number);
  return std::filesystem::canonical(path_).string();
}

std::string FileBytes::read(size_t offset, size_t count) const {
  std::optional<Descriptor> opened;
  const int file = temporary_ ? temporary_->number : opened.emplace(path_).number;
  std::string bytes(std::min(count, size_ - std::min(offset, size_)), '\0');
  size_t found = 0;
  for (ssize_t more = -1; found < bytes.size() && more != 0;) {
    more = pread(file, &bytes[found], bytes.size() - found, static_cast<off_t>(offset + found));
    if (more < 0 && errno != EINTR) refuse_unreadable(path_);
    found += std::max<ssize_t>(more, 0);
  }
  std::error_code gone;
  if (found < bytes.size() ||
      (!temporary_ && std::filesystem::last_write_time(path_, gone) != written_)) {
    refuse("{} changed while it was being read. Try again when it is complete.", path_);
  }
  return bytes;
}

void FileBytes::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(temporary_->number, bytes.data(), bytes.size(), static_cast<off_t>(size_));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail_to_copy(path_);
    bytes.remove_prefix(count);
    size_ += count;
  }
}

}  // namespace lockstep::io
