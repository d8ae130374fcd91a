// This file gives random access to a file's bytes, without holding them in memory.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

namespace lockstep::io {

// This path stands for standard input.
constexpr std::string_view kStandardInput = "-";

// Its methods throw an InputError that names the file, unless a temporary file is at fault.
class FileBytes {
 public:
  // Input that can be read only once, such as a pipe, is copied to a temporary file.
  static FileBytes open(const std::filesystem::path& path);
  // Makes an empty temporary file that messages call `shown`. It lasts as long as this object's
  // copies.
  static FileBytes temporary(std::string shown);

  // Returns the path as messages show it.
  const std::string& path() const { return path_; }
  // Returns a path by which a library or another process can open the file.
  std::string system_path() const;
  size_t size() const { return size_; }
  // Returns fewer bytes at the end of the file. It is thread-safe.
  std::string read(size_t offset, size_t count) const;
  bool starts_with(std::string_view prefix) const { return read(0, prefix.size()) == prefix; }
  // Only a temporary file can be appended to.
  void append(std::string_view bytes);

 private:
  class Descriptor;

  explicit FileBytes(std::string path) : path_(std::move(path)) {}
  static FileBytes copy_of(int descriptor, const std::string& shown);

  std::string path_;
  size_t size_ = 0;
  // Only a temporary file stays open, as a study may have more files than a process can hold open.
  std::shared_ptr<const Descriptor> temporary_;
  std::filesystem::file_time_type written_;
};

}  // namespace lockstep::io
