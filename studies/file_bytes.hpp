// Bytes that can be read again and in any order, without being held in memory.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>

namespace lockstep {

// Its errors are InputErrors that name the file, but for those of a temporary file.
class FileBytes {
 public:
  // What can be read only once, such as a pipe, is copied to a temporary file.
  static FileBytes open(const std::filesystem::path& path);
  // An empty temporary file that stands in for `path`, and goes when this object does.
  static FileBytes temporary(const std::filesystem::path& path);

  size_t size() const { return size_; }
  // Fewer at the end.
  std::string read(size_t offset, size_t count) const;
  // To a temporary file.
  void append(std::string_view bytes);

 private:
  explicit FileBytes(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path path_;
  size_t size_ = 0;
  // Any other is opened for each read, as a study may have more files than a process can hold open.
  std::shared_ptr<FILE> temporary_;
  std::filesystem::file_time_type written_;
};

}  // namespace lockstep
