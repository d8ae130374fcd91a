#include "io/csv/scanner.hpp"

#include "base/text/text.hpp"
#include "io/options.hpp"

namespace lockstep::io {
namespace {

// Turns doubled quotes into single ones, and each line end into a line feed.
std::string unescaped(std::string_view inside) {
  std::string cell;
  for (size_t at = 0; at < inside.size(); ++at) {
    cell += inside[at] == '\r' ? '\n' : inside[at];
    if (inside[at] == '"' || inside.substr(at).starts_with("\r\n")) ++at;
  }
  return cell;
}

}  // namespace

bool CsvScanner::next() {
  cells_.clear();
  if (has_copies()) unquoted_.clear();
  error_ = {};
  quoted_.clear();
  blanks_.clear();
  comments_ = 0;
  for (;; skip_line_end()) {
    skip_padding();
    if (position_ == text_.size()) return false;
    if (at_comment()) {
      while (!at_line_end()) ++position_;
      ++comments_;
    } else if (at_line_end()) {
      blanks_.push_back(current_line_);
    } else {
      break;
    }
  }
  line_ = current_line_;
  starts_with_hash_ = text_[position_] == '#';
  start_ = position_;
  if (!split_plain_line()) split_record();
  skip_line_end();
  return true;
}

// Most lines have no quotes, and this is faster for them.
bool CsvScanner::split_plain_line() {
  if (delimiter_ == ' ') return false;
  if (next_feed_ <= position_) next_feed_ = std::min(text_.find('\n', position_), text_.size());
  if (next_feed_ - position_ > kMaxColumns) return false;
  std::string_view line = text_.substr(position_, next_feed_ - position_);
  line = line.substr(0, line.find('\r'));
  if (line.find('"') != std::string_view::npos) return false;
  const bool is_padded = line.find(' ') != std::string_view::npos ||
                         (delimiter_ != '\t' && line.find('\t') != std::string_view::npos);
  cells_.clear();
  for (size_t from = 0; from <= line.size();) {
    const std::string_view cell = line.substr(from, line.find(delimiter_, from) - from);
    cells_.push_back(is_padded ? trim(cell) : cell);
    from += cell.size() + 1;
  }
  position_ += line.size();
  return true;
}

void CsvScanner::split_record() {
  while (true) {
    const std::string_view cell =
        !at_line_end() && text_[position_] == '"' ? quoted_cell() : plain_cell();
    if (cells_.size() <= kMaxColumns + 1) cells_.push_back(cell);  // That is enough to be refused.
    skip_padding();
    if (at_line_end()) break;
    if (delimiter_ == ' ') continue;
    ++position_;
    skip_padding();
  }
}

bool CsvScanner::at_comment() const {
  const std::string_view rest = text_.substr(position_);
  if (!rest.starts_with("# ")) return false;
  if (!is_hashed_row_) return true;
  CsvScanner line(rest.substr(0, rest.find_first_of("\r\n")), delimiter_);
  line.split_record();
  return !line.error_.empty() || !is_hashed_row_(line.cells_);
}

bool CsvScanner::at_line_end() const {
  return position_ == text_.size() || text_[position_] == '\n' || text_[position_] == '\r';
}

void CsvScanner::skip_line_end() {
  if (position_ == text_.size()) return;
  position_ += text_.substr(position_).starts_with("\r\n") ? 2 : 1;
  ++current_line_;
}

void CsvScanner::skip_padding() {
  while (position_ < text_.size() &&
         (text_[position_] == ' ' || (text_[position_] == '\t' && delimiter_ != '\t'))) {
    ++position_;
  }
}

std::string_view CsvScanner::plain_cell() {
  const char also = delimiter_ == ' ' ? '\t' : delimiter_;
  const size_t start = position_;
  const auto ends_cell = [&](char c) {
    return c == delimiter_ || c == also || c == '\n' || c == '\r';
  };
  position_ = std::find_if(text_.begin() + start, text_.end(), ends_cell) - text_.begin();
  return trim(text_.substr(start, position_ - start));
}

std::string_view CsvScanner::quoted_cell() {
  const size_t start = ++position_;
  quoted_.resize(cells_.size() + 1);
  quoted_.back() = true;
  bool is_literal = true;
  while (position_ < text_.size()) {
    if (at_line_end()) {
      is_literal &= text_[position_] == '\n';
      skip_line_end();
    } else if (text_[position_] != '"') {
      ++position_;
    } else if (text_.substr(position_).starts_with(R"("")")) {
      is_literal = false;
      position_ += 2;
    } else {
      const std::string_view inside = text_.substr(start, position_++ - start);
      if (!plain_cell().empty()) {
        error_ = "text follows a closing quote. Inside a quoted cell, write a quote twice";
      }
      return trim(is_literal ? inside : unquoted_.emplace_back(unescaped(inside)));
    }
  }
  error_ = "a quote is opened and never closed";
  return {};
}

}  // namespace lockstep::io
