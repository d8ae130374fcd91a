// What a model family declares about a hyperparameter. Validation and the reference page both
// come from these declarations.
#pragma once

#include <limits>
#include <map>
#include <optional>

#include "base/text/text.hpp"
#include "search/space/config.hpp"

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

// A parameter applies only where an earlier one has this value, or another.
struct Condition {
  std::string parameter, value;
  bool is_negated = false;

  bool holds_for(const Value& other) const { return (other == Value(value)) != is_negated; }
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
  // If not empty, there is no default, and this says what happens without a value. The fallback
  // then only gives the type, and configurations have the parameter only if the study names it.
  std::string if_absent;
  // Of a real number: whether it is searched between its limits unless the study says otherwise,
  // and if so, whether the first trial takes the default.
  bool is_searched = false;
  bool opens_search = false;

  bool is_optional() const { return !if_absent.empty(); }

  template <class T>
  bool is() const {
    return std::holds_alternative<T>(fallback);
  }

  bool applies_to(const Config& config) const;
  // What it accepts, in words.
  std::string accepts() const;
};

// With the changes, which may also name optional parameters. What does not apply is left out.
Config defaults_of(const std::vector<Parameter>& parameters, const Config& changes = {});

}  // namespace lockstep
