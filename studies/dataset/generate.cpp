#include "studies/dataset/generate.hpp"

#include "io/columns/rows.hpp"
#include "io/open.hpp"
#include "lockstep/engine/quantile_sketch.hpp"

namespace lockstep::studies {

Table generate_from_columns(const ColumnSource& source, size_t count, uint64_t seed,
                            kernels::Device& device, const Warn& warn) {
  Names names = source.columns;
  if (source.weight) names.push_back(*source.weight);
  std::vector<io::ColumnRequest> requests;
  for (const std::string& name : names) {
    if (find_named(requests, name) != nullptr) refuse("column {} is given twice.", quote(name));
    requests.push_back({name, io::ColumnRequest::Type::kNumbers});
  }
  const io::ReadOptions options{.encoding = source.encoding};
  const io::RowSource rows{io::open_table(io::TableAddress::parse(source.file), options, names)};
  const auto [table, origins, types] = io::read_rows({&rows, 1}, requests, options, warn);
  std::vector<double> weights;
  if (source.weight) weights = table.columns.back().numbers.doubles();
  for (size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] >= 0) continue;
    refuse("{}: {}.", origins.location(row, names.back()),
           std::isnan(weights[row]) ? "the weight is missing. Fill it in, or remove the row"
                                    : "a distribution needs a weight of 0 or more");
  }
  Table drawn;
  for (const Column& column : std::span(table.columns).first(source.columns.size())) {
    const engine::QuantileSketch sketch =
        engine::QuantileSketch::exact(column.numbers.doubles(), weights);
    if (sketch.empty()) {
      refuse("{} has no value in column {}.", rows.file->path(), quote(column.name));
    }
    const kernels::Key key = kernels::make_key(seed, drawn.columns.size());
    drawn.columns.push_back(
        {.name = column.name,
         .numbers = sketch.table().draw(count, uint64_t{key.high} << 32 | key.low, device)});
  }
  return drawn;
}

}  // namespace lockstep::studies
