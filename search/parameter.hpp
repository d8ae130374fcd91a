// What a model family declares about a hyperparameter. Validation and the reference page both
// come from these declarations.
#pragma once

#include <limits>
#include <map>
#include <optional>

#include "base/text.hpp"
#include "search/config.hpp"

namespace lockstep {

struct Limits {
  double low = 0;
  double high = std::numeric_limits<double>::infinity();
  bool low_excluded = false;
  bool high_excluded = false;

  bool admit(double value) const;
  // Such as "from 0 to below 1".
  std::string text() const;
};

// A parameter applies only where an earlier one has this value.
struct Condition {
  std::string parameter, value;
};

struct Parameter {
  std::string name;
  Value fallback;  // the default, which also gives the type
  Limits limits;   // of a number, or of each layer's width
  int max_layers = 0;
  Names choices;
  std::map<std::string, std::string> aliases;  // other spellings of choices
  std::optional<Condition> only_if;
  bool adjustable = false;  // whether a half-trained model can go on under another value
  std::string help;

  template <class T>
  bool is() const {
    return std::holds_alternative<T>(fallback);
  }

  bool applies_to(const Config& config) const;
  // What it accepts, in words.
  std::string accepts() const;
};

}  // namespace lockstep
