// A FileSystem says what the processes that share a database can rely on.
#pragma once

#include <cstdint>
#include <filesystem>

#include "base/text/text.hpp"

namespace lockstep::results {

struct FileSystem {
  // This says among which machines a lock on a range of bytes holds.
  enum class Locks { kEverywhere, kOneMachine, kNone };

  bool is_local = false;  // A write-ahead log needs this, since its users share memory.
  Locks locks = Locks::kOneMachine;

  // Describes the file system that holds this file, or will hold it.
  static FileSystem of(const std::filesystem::path& file);
  // Judges by the type that statfs gives and the mount options. An unknown type is not trusted.
  static FileSystem of(uint32_t type, const Names& options);
};

// Throws InputError, with the way out.
[[noreturn]] void fail_without_locks(const std::filesystem::path& file);

}  // namespace lockstep::results
