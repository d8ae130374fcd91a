#include "io/text_blocks.hpp"

#include "base/error.hpp"
#include "base/system/parallel.hpp"
#include "io/options.hpp"

namespace lockstep::io {
namespace {

constexpr size_t kTooLong = SIZE_MAX;

// Threads guess that no quoted cell spans the start of their range, and the few wrong guesses are
// corrected in order.
class BlockCutter {
 public:
  BlockCutter(const TextFile& file, size_t end, const TextBlocks::RecordEnd& record_end)
      : file_(file), end_(end), record_end_(record_end) {}

  struct Range {
    size_t start = 0;
    size_t end = kTooLong;
    size_t lines = 0;
  };

  // Returns the range of the records that start from `start` and before `limit`.
  Range range(size_t start, size_t limit) const {
    if (start >= limit) return {start, start};
    for (size_t more = kLookaheadBytes; more <= kMaxRowBytes; more *= 2) {
      const std::string text = read(start, limit - start + more);
      const bool is_last = start + text.size() == end_;
      size_t size = after_line_end(text, limit - start - 1);
      if (record_end_ && std::string_view(text).substr(0, size).find('"') != std::string::npos) {
        size = record_end_(text, limit - start);
      }
      if (size >= text.size() && !is_last) continue;
      size = std::min(size, text.size());
      return {start, start + size, count_line_ends(std::string_view(text).substr(0, size))};
    }
    return {start};
  }

  // Returns the first start of a line from `from` on, or `limit`.
  size_t line_start(size_t from, size_t limit) const {
    for (size_t bytes = kLookaheadBytes;; bytes *= 2) {
      const std::string text = read(from - 1, bytes);
      const size_t found = after_line_end(text, 0);
      if (found < text.size()) return from - 1 + found;
      if (from - 1 + text.size() >= limit) return limit;
    }
  }

 private:
  static constexpr size_t kLookaheadBytes = 1024;

  std::string read(size_t offset, size_t count) const {
    return file_.read(offset, std::min(count, end_ - offset));
  }

  static size_t after_line_end(std::string_view text, size_t from) {
    std::string_view rest = text.substr(from);
    take_line(rest);
    return text.size() - rest.size();
  }

  const TextFile& file_;
  size_t end_;
  const TextBlocks::RecordEnd& record_end_;
};

}  // namespace

TextBlocks::TextBlocks(const TextFile& file, TextPosition start, size_t end, size_t block_bytes,
                       const RecordEnd& record_end)
    : cuts_{start} {
  if (end <= start.offset) return;
  const BlockCutter cutter(file, end, record_end);
  const auto limit = [&](size_t i) { return std::min(start.offset + (i + 1) * block_bytes, end); };
  std::vector<BlockCutter::Range> guesses((end - start.offset - 1) / block_bytes + 1);
  in_parallel(guesses.size(), end - start.offset, [&](size_t i) {
    const size_t from = i == 0 ? start.offset : cutter.line_start(limit(i - 1), limit(i));
    guesses[i] = cutter.range(from, limit(i));
  });
  for (size_t i = 0; i < guesses.size(); ++i) {
    const auto [offset, line] = cuts_.back();
    if (offset >= limit(i)) continue;
    const auto found = guesses[i].start == offset ? guesses[i] : cutter.range(offset, limit(i));
    if (found.end == kTooLong) refuse_long_row(file, line);
    cuts_.push_back({found.end, line + found.lines});
  }
}

std::string_view take_line(std::string_view& text) {
  const size_t size =
      std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
  const std::string_view line = text.substr(0, size);
  text.remove_prefix(size);
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  return line;
}

void refuse_long_row(const TextFile& file, size_t line) {
  refuse(
      "{}, from line {}: a row is longer than {} MiB, which is the limit. Look for a quote that "
      "is never closed.",
      file.path(), line, kMaxRowBytes >> 20);
}

}  // namespace lockstep::io
