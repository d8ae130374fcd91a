// Plain values and lists of them as bytes, for one build to read back. A class that names its
// fields once, as in `archive(a, b, c)`, can be both saved and restored.
#pragma once

#include <algorithm>
#include <span>
#include <stdexcept>
#include <vector>

namespace lockstep {

class Archive {
 public:
  // For saving.
  Archive() = default;
  // For restoring. The bytes must outlive it.
  explicit Archive(std::span<const std::byte> saved) : unread_(saved), restores_(true) {}

  template <class... Fields>
  void operator()(Fields&... fields) {
    (pass(fields), ...);
  }

  // Lists of plain values, or text, which take the saved sizes.
  template <class... Lists>
  void resizing(Lists&... lists) {
    ((pass_size(lists), pass_bytes(std::as_writable_bytes(std::span(lists)))), ...);
  }

  // For a list whose items the caller passes next.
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

  // A list has its size before it is restored.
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

}  // namespace lockstep
