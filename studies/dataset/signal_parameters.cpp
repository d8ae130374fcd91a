#include "studies/dataset/signal_parameters.hpp"

#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::studies {
namespace {

constexpr size_t kMinEventsAtPoint = 20;  // With fewer on average, the parameters are continuous.

void equalise_points(std::span<const Column> parameters, std::span<const size_t> signal,
                     std::vector<double>& weights) {
  std::map<std::vector<double>, double> sums;
  std::vector<const double*> sum_of_event;
  double total = 0;
  for (const size_t e : signal) {
    std::vector<double> point;
    point.reserve(parameters.size());
    for (const Column& column : parameters) point.push_back(column.numbers[e]);
    sum_of_event.push_back(&(sums[point] += weights[e]));
    total += weights[e];
    if (sums.size() * kMinEventsAtPoint > signal.size()) return;
  }
  if (std::ranges::any_of(sums, [](const auto& one) { return one.second <= 0; })) return;
  for (size_t i = 0; i < signal.size(); ++i) {
    weights[signal[i]] *= total / static_cast<double>(sums.size()) / *sum_of_event[i];
  }
}

}  // namespace

std::vector<io::ColumnRequest> parameter_requests(const DataSpec& spec, const DataFiles& files,
                                                  std::span<const io::RowSource> sources) {
  std::vector<io::ColumnRequest> requests;
  for (const Node& parameter : spec.parameters) {
    const std::string& name = parameter.text;
    io::ColumnRequest request{name, io::ColumnRequest::Type::kNumbers};
    bool is_found = false;
    for (size_t i = 0; i < files.size(); ++i) {
      const auto given = files[i].parameters.find(name);
      const bool is_given = given != files[i].parameters.end();
      const bool is_column = sources[i].file->has(name);
      const std::string column = is_column ? name : "";
      request.by_source.push_back(is_given ? shortest(given->second) : column);
      is_found |= is_given || is_column;
    }
    if (!is_found) {
      parameter.fail("no sample gives its value, and {}", sources[0].file->explain_absence(name));
    }
    requests.push_back(std::move(request));
  }
  return requests;
}

void check_parameters(std::span<const io::ColumnRequest> requests, const engine::Target& target,
                      const engine::Sample& all, const io::RowOrigins& origins) {
  const auto columns = std::span(all.spectators.columns).last(requests.size());
  for (size_t i = 0; i < requests.size(); ++i) {
    for (size_t e = 0, file = 0; e < all.size(); ++e) {
      while (e >= origins.first_row(file + 1)) ++file;
      const bool is_missing = requests[i].by_source[file].empty() || columns[i].is_missing(e);
      if (!is_missing || all.targets[e] != target.signal) continue;
      refuse(
          "{}: this event of the signal {} lacks the parameter. Give it as a column, or under its "
          "sample's parameters.",
          origins.location(e, requests[i].name), quote(target.classes[target.signal]));
    }
  }
}

void add_parameters(size_t count, int signal, uint64_t seed, engine::Sample& all) {
  if (count == 0) return;
  const auto parameters = std::span(all.spectators.columns).last(count);
  std::vector<size_t> signal_events;
  for (size_t e = 0; e < all.size(); ++e) {
    if (all.targets[e] == signal) signal_events.push_back(e);
  }
  equalise_points(parameters, signal_events, all.weights);
  std::vector<double> weight_up_to;
  weight_up_to.reserve(signal_events.size());
  double total = 0;
  for (const size_t e : signal_events) weight_up_to.push_back(total += std::abs(all.weights[e]));
  kernels::RandomSequence random(seed, kernels::Stream::kEmpirical);
  std::vector<size_t> donors(all.size());
  for (size_t e = 0; e < donors.size(); ++e) {
    const auto drawn = std::ranges::lower_bound(weight_up_to, total * random.uniform());
    donors[e] = all.targets[e] == signal ? e : signal_events[drawn - weight_up_to.begin()];
  }
  for (const Column& column : parameters) all.features.columns.push_back(column.select(donors));
  all.spectators.columns.resize(all.spectators.columns.size() - count);
}

}  // namespace lockstep::studies
