// Bytes that can be read again and in any order, without being held in memory.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace lockstep {

// The path that stands for standard input.
constexpr std::string_view kStandardInput = "-";

// Its errors are InputErrors that name the file, but for those of a temporary file.
class FileBytes {
 public:
  // What can be read only once, such as a pipe, is copied to a temporary file.
  static FileBytes open(const std::filesystem::path& path);
  // An empty temporary file that messages call `shown`. It goes with the last copy of this object.
  static FileBytes temporary(std::string shown);

  // As messages show it.
  const std::string& path() const { return path_; }
  // By which another process can open it.
  std::string system_path() const;
  size_t size() const { return size_; }
  // Fewer at the end. Threads may call it at once.
  std::string read(size_t offset, size_t count) const;
  // To a temporary file.
  void append(std::string_view bytes);

 private:
  class Descriptor;

  explicit FileBytes(std::string path) : path_(std::move(path)) {}
  static FileBytes copy_of(int descriptor, const std::string& shown);

  std::string path_;
  size_t size_ = 0;
  // Any other is opened for each read, as a study may have more files than a process can hold open.
  std::shared_ptr<const Descriptor> temporary_;
  std::filesystem::file_time_type written_;
};

}  // namespace lockstep
