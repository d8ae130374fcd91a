// A study's events, split and weighted, before any preprocessing.
#pragma once

#include "engine/table.hpp"

namespace lockstep {

enum class Task { kClassification, kRegression };

std::string to_text(Task task);

// What is to be predicted.
struct Target {
  Task task = Task::kClassification;
  Names columns;
  Names classes;   // sorted by name
  int signal = 1;  // of two classes: the one that AUC and average precision select

  bool is_binary() const { return classes.size() == 2; }
};

struct Sample {
  Table features;
  std::vector<double> targets;  // [event][target column]; a class is its index in Target::classes
  std::vector<double> weights;

  size_t size() const { return weights.size(); }
  Sample select(std::span<const size_t> rows) const;
  // The number of events and the sum of weights of each class.
  std::vector<size_t> class_counts(size_t classes) const;
  std::vector<double> class_weights(size_t classes) const;
};

struct Events {
  Target target;
  Sample train, validation, test;

  // Changes with anything that could change a trial or the test score.
  std::string hash() const;
};

}  // namespace lockstep
