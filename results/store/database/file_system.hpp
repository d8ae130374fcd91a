// What a file system offers to the processes that share a database.
#pragma once

#include <cstdint>
#include <filesystem>

#include "base/text/text.hpp"

namespace lockstep {

struct FileSystem {
  // Among which machines a lock on a range of bytes holds.
  enum class Locks { kEverywhere, kOneMachine, kNone };

  bool is_local = false;  // as a write-ahead log needs, since its users share memory
  Locks locks = Locks::kOneMachine;

  // Of the one that holds this file, or will hold it.
  static FileSystem of(const std::filesystem::path& file);
  // By the type that statfs gives, and the options of the mount. An unknown one is not trusted.
  static FileSystem of(uint32_t type, const Names& options);
};

// Throws InputError, with the way out.
[[noreturn]] void fail_without_locks(const std::filesystem::path& file);

}  // namespace lockstep
