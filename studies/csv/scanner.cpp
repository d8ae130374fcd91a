#include "studies/csv/scanner.hpp"

#include "base/text.hpp"

namespace lockstep {

bool CsvScanner::next() {
  cells_.clear();
  unquoted_.clear();
  fault_ = {};
  blanks_ = comments_ = 0;
  for (;; pass_line_end()) {
    pass_padding();
    if (position_ == text_.size()) return false;
    if (text_.substr(position_).starts_with("# ")) {
      while (!at_line_end()) ++position_;
      ++comments_;
    } else if (at_line_end()) {
      ++blanks_;
    } else {
      break;
    }
  }
  line_ = current_line_;
  hashed_ = text_[position_] == '#';
  while (true) {
    cells_.push_back(!at_line_end() && text_[position_] == '"' ? quoted_cell() : plain_cell());
    pass_padding();
    if (at_line_end()) break;
    if (delimiter_ == ' ') continue;
    ++position_;
    pass_padding();
  }
  pass_line_end();
  return true;
}

bool CsvScanner::next_after_comment() {
  const size_t comments = comments_ + 1;
  const bool found = next();
  comments_ += comments;
  return found;
}

bool CsvScanner::at_line_end() const {
  return position_ == text_.size() || text_[position_] == '\n' || text_[position_] == '\r';
}

void CsvScanner::pass_line_end() {
  if (position_ == text_.size()) return;
  position_ += text_.substr(position_).starts_with("\r\n") ? 2 : 1;
  ++current_line_;
}

void CsvScanner::pass_padding() {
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
  std::string& cell = unquoted_.emplace_back();
  for (++position_; position_ < text_.size();) {
    if (at_line_end()) {
      cell += '\n';
      pass_line_end();
    } else if (text_.substr(position_).starts_with(R"("")")) {
      cell += '"';
      position_ += 2;
    } else if (text_[position_] != '"') {
      cell += text_[position_++];
    } else {
      ++position_;
      if (!plain_cell().empty()) {
        fault_ = "text follows a closing quote. Inside a quoted cell, write a quote twice";
      }
      return trim(cell);
    }
  }
  fault_ = "a quote is opened and never closed";
  return {};
}

}  // namespace lockstep
