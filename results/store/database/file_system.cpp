#include "results/store/database/file_system.hpp"

#include <mntent.h>
#include <sys/vfs.h>

#include <array>
#include <memory>
#include <sstream>

#include "base/error.hpp"

namespace lockstep::results {
namespace {

constexpr std::array<uint32_t, 15> kLocalTypes{
    0xEF53,      // ext2, ext3 and ext4
    0x58465342,  // XFS
    0x9123683E,  // Btrfs
    0x2FC12FC1,  // ZFS
    0xF2F52010,  // F2FS
    0xCA451A4E,  // bcachefs
    0x3153464A,  // JFS
    0x52654973,  // ReiserFS
    0x3434,      // NILFS
    0x7366746E,  // NTFS
    0x2011BAB0,  // exFAT
    0x4D44,      // FAT
    0x01021994,  // tmpfs
    0x858458F6,  // ramfs
    0x794C7630,  // overlayfs
};
constexpr uint32_t kNfs = 0x6969;
constexpr uint32_t kLustre = 0x0BD00BD0;
constexpr uint32_t kGpfs = 0x47504653;
constexpr uint32_t kCeph = 0x00C36400;
constexpr uint32_t kCifs = 0xFF534D42;
constexpr uint32_t kSmb2 = 0xFE534D42;

bool locks_everywhere(uint32_t type, const Names& options) {
  switch (type) {
    case kNfs:
      return !contains(options, "nolock") && !contains(options, "local_lock=all") &&
             !contains(options, "local_lock=posix");
    case kLustre: return contains(options, "flock");
    case kCifs:
    case kSmb2: return !contains(options, "nobrl");
    default: return type == kGpfs || type == kCeph;
  }
}

// Returns the options of the nearest mount above the folder, and of the latest if several are
// there.
Names mount_options(const std::filesystem::path& folder) {
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"),
                                                    endmntent);
  std::array<char, 8192> buffer{};
  std::string nearest;
  std::istringstream list;
  for (mntent mount{};
       table && getmntent_r(table.get(), &mount, buffer.data(), buffer.size()) != nullptr;) {
    const std::string mount_point = std::filesystem::path(mount.mnt_dir) / "";
    if (mount_point.size() < nearest.size() || !(folder / "").string().starts_with(mount_point)) {
      continue;
    }
    nearest = mount_point;
    list.str(mount.mnt_opts);
  }
  Names options;
  for (std::string option; std::getline(list, option, ',');) options.push_back(option);
  return options;
}

}  // namespace

FileSystem FileSystem::of(const std::filesystem::path& file) {
  std::error_code absent;
  const std::filesystem::path folder =
      weakly_canonical(absolute(file, absent), absent).parent_path();
  struct statfs info {};
  if (statfs(file.c_str(), &info) != 0 && statfs(folder.c_str(), &info) != 0) {
    return {false, Locks::kEverywhere};  // Opening the file will say what is wrong.
  }
  return of(static_cast<uint32_t>(info.f_type), mount_options(folder));
}

FileSystem FileSystem::of(uint32_t type, const Names& options) {
  if (std::ranges::count(kLocalTypes, type) > 0) return {true, Locks::kEverywhere};
  if (type == kLustre && contains(options, "noflock")) return {false, Locks::kNone};
  return {false, locks_everywhere(type, options) ? Locks::kEverywhere : Locks::kOneMachine};
}

void fail_without_locks(const std::filesystem::path& file) {
  refuse(
      "{} is on a file system without locks, such as Lustre mounted with noflock, and a database "
      "needs them. Keep it on a local disk with --db and copy it afterwards, or ask for the mount "
      "option flock.",
      file.string());
}

}  // namespace lockstep::results
