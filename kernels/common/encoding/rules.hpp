// These rules write a network's inputs from a row's numbers and codes. The host and a GPU find the
// same bits.
#pragma once

#include "kernels/common/portable.hpp"

namespace lockstep::kernels {

// Returns a value's fractional index among rising points, clamped to the first and the last.
LOCKSTEP_PORTABLE double position_among(const double* points, int count, double value) {
  // Unlike upper_bound, this search has no branch that a processor would mispredict.
  int above = 0;
  for (int left = count; left > 0; left >>= 1) {
    above += points[above + (left >> 1)] <= value ? left - (left >> 1) : 0;
  }
  if (above == 0) return 0;
  if (above == count) return above - 1;
  return above - 1 + (value - points[above - 1]) / (points[above] - points[above - 1]);
}

// It applies an engine::NumericTransform.
struct NumberMap {
  static constexpr double kSmoothLimit = 3;  // A smoothly clipped number approaches this.

  double offset, unit, low, high;
  bool clips_smoothly;
  int knots, edges;
  size_t table;  // Its knots, scores, edges and bins' means follow each other from here.

  LOCKSTEP_PORTABLE void apply(const double* tables, double value, float* inputs) const {
    const double scaled = unit == 0 ? 0 : (value - offset) / unit;
    double first = lesser(greater(scaled, low), high);
    if (clips_smoothly) first /= sqrt(1 + first * first / (kSmoothLimit * kSmoothLimit));
    const double* scores = tables + table + knots;
    if (knots > 0) {
      const double position = position_among(tables + table, knots, scaled);
      const auto below = static_cast<int>(position);
      const double rise = scores[lesser(below + 1, knots - 1)] - scores[below];
      first = fma(position - below, rise, scores[below]);
    }
    inputs[0] = static_cast<float>(first);
    if (edges == 0) return;

    const auto position = static_cast<float>(position_among(scores + knots, edges, scaled));
    const double* means = scores + knots + edges;
    for (int bin = 0; bin + 1 < edges; ++bin) {
      const float risen = lesser(greater(position - static_cast<float>(bin), 0.0F), 1.0F);
      inputs[1 + bin] = risen - static_cast<float>(means[bin]);
    }
  }
};

// It writes `count` inputs of a set's row, from `first` on.
struct InputRule {
  enum class Kind : int {
    kNumber,        // It maps a number, unless that is missing.
    kMarkedNumber,  // It also sets the last input if it is missing.
    kOneHot,        // It sets the input that a code names, if there is one.
    kCopy           // It copies as many codes.
  };

  Kind kind;
  int source;  // This counts the row's numbers, or its codes.
  int set, first, count;
  NumberMap map;
};

// Networks with the same preprocessing share a set of inputs.
struct InputSet {
  float* inputs;  // [row][stride]; they start as 0.
  int stride;
};

struct EncodingJob {
  const InputRule* rules;
  const double* tables;
  const InputSet* sets;
  const double* numbers;  // [row][number]
  const float* codes;     // [row][code]
  size_t table_size;
  int rule_count, set_count, number_count, code_count, rows;

  LOCKSTEP_PORTABLE void encode(const InputRule& rule, int row) const {
    float* inputs = row_of(sets[rule.set].inputs, row, sets[rule.set].stride) + rule.first;
    if (rule.kind < InputRule::Kind::kOneHot) {
      const double value = row_of(numbers, row, number_count)[rule.source];
      if (__builtin_isnan(value) == 0) {
        rule.map.apply(tables, value, inputs);
      } else if (rule.kind == InputRule::Kind::kMarkedNumber) {
        inputs[rule.count - 1] = 1;
      }
      return;
    }
    const float* own = row_of(codes, row, code_count) + rule.source;
    if (rule.kind == InputRule::Kind::kCopy) {
      for (int i = 0; i < rule.count; ++i) inputs[i] = own[i];
    } else if (const auto level = static_cast<int>(*own); level < rule.count) {
      inputs[level] = 1;
    }
  }
};

}  // namespace lockstep::kernels
