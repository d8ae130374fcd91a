// This file saves trivially copyable values and vectors as bytes, and restores them. A class lists
// its fields once, as in `archive(a, b, c)`, for both directions. Checkpoints store these bytes.
#pragma once

#include <algorithm>
#include <span>
#include <stdexcept>
#include <vector>

namespace lockstep::inline base {

class Archive {
 public:
  // Makes an archive that saves.
  Archive() = default;
  // Makes an archive that restores from `saved`, which must outlive it.
  explicit Archive(std::span<const std::byte> saved) : unread_(saved), restores_(true) {}

  template <class... Fields>
  void operator()(Fields&... fields) {
    (pass(fields), ...);
  }

  // Saves or restores vectors and strings, which are resized to their saved sizes.
  template <class... Lists>
  void resizing(Lists&... lists) {
    ((pass_size(lists), pass_bytes(std::as_writable_bytes(std::span(lists)))), ...);
  }

  // Saves or restores only the size of a list. The caller passes its items next.
  template <class List>
  void pass_size(List& list) {
    size_t count = list.size();
    pass(count);
    require(!restores_ || count <= unread_.size());
    list.resize(count);
  }

  bool restores() const { return restores_; }
  std::vector<std::byte> take_bytes() { return std::move(written_); }

 private:
  template <class T>
  void pass(T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    pass_bytes(std::as_writable_bytes(std::span(&value, 1)));
  }

  // The vector must already have its saved size when it is restored.
  template <class T>
  void pass(std::vector<T>& values) {
    size_t count = values.size();
    pass(count);
    require(count == values.size());
    pass_bytes(std::as_writable_bytes(std::span(values)));
  }

  void pass_bytes(std::span<std::byte> bytes) {
    if (!restores_) {
      written_.insert(written_.end(), bytes.begin(), bytes.end());
      return;
    }
    require(bytes.size() <= unread_.size());
    std::copy_n(unread_.begin(), bytes.size(), bytes.begin());
    unread_ = unread_.subspan(bytes.size());
  }

  static void require(bool fits) {
    if (!fits) throw std::invalid_argument("a snapshot needs the same model and settings");
  }

  std::vector<std::byte> written_;
  std::span<const std::byte> unread_;
  bool restores_ = false;
};

}  // namespace lockstep::inline base
