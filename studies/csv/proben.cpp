#include "studies/csv/proben.hpp"

#include <array>

#include "base/error.hpp"

namespace lockstep {
namespace {

Names numbered(std::string_view stem, size_t count) {
  Names names;
  for (size_t i = 0; i < count; ++i) names.push_back(fmt::format("{}_{}", stem, i));
  return names;
}

}  // namespace

std::optional<ProbenHeader> ProbenHeader::read(std::string_view text, const std::string& path) {
  constexpr std::array<std::string_view, kLines> kKeys{
      "bool_in",      "real_in", "bool_out", "real_out", "training_examples", "validation_examples",
      "test_examples"};
  constexpr int64_t kMostColumns = 1000000;
  if (!text.starts_with("bool_in") || !trim(text.substr(7, 8)).starts_with('=')) {
    return std::nullopt;
  }
  std::array<size_t, kLines> counts{};
  size_t start = 0;
  for (size_t i = 0; i < kLines; ++i) {
    const size_t end = std::min(text.find_first_of("\r\n", start), text.size());
    const std::string_view line = text.substr(start, end - start);
    const size_t equals = line.find('=');
    const int64_t count = parse_integer(trim(line.substr(equals + 1))).value_or(-1);
    if (trim(line.substr(0, equals)) != kKeys[i] || count < 0 || (i < 4 && count > kMostColumns)) {
      refuse("{}, line {}: a PROBEN1 file has {}=COUNT here, but this one has {}.", path, i + 1,
             kKeys[i], quote(line));
    }
    counts[i] = count;
    start = std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size());
  }
  if (counts[0] + counts[1] == 0 || counts[2] + counts[3] == 0) {
    refuse("{}: its header must give at least one input and one output.", path);
  }
  return ProbenHeader{.inputs = numbered("input", counts[0] + counts[1]),
                      .outputs = numbered("output", counts[2] + counts[3]),
                      .has_classes = counts[3] == 0,
                      .training = counts[4],
                      .validation = counts[5],
                      .test = counts[6],
                      .bytes = start};
}

}  // namespace lockstep
