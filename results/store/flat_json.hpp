// Steps through the members of a JSON object without building it. A study has a hundred thousand
// such objects with the same keys, and a general parser takes seconds over them.
#pragma once

#include <string_view>

namespace lockstep {

class FlatJson {
 public:
  // Each is JSON text, with its quotes or brackets.
  struct Member {
    std::string_view key, value;
  };

  // Of an object without blanks between its parts, as dump() writes it. The text must outlive it.
  explicit FlatJson(std::string_view text);

  // Returns false after the last. These throw InputError if the text is no such object.
  bool next(Member& member);
  // NaN for null.
  static double number(std::string_view value);

 private:
  std::string_view take_until(char separator);

  std::string_view rest_;
};

}  // namespace lockstep
