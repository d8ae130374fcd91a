#include "studies/dataset/normalisation.hpp"

#include "studies/dataset/column_roles.hpp"

namespace lockstep::studies {
namespace {

// Returns the sum of these expressions' product over all rows, whatever the cuts.
double sum_of_product(const std::shared_ptr<const io::TableFile>& file, const Names& factors,
                      const io::ReadOptions& options) {
  std::vector<io::ColumnRequest> requests;
  requests.reserve(factors.size());
  for (const std::string& factor : factors) {
    requests.push_back(
        {.name = "weight", .type = io::ColumnRequest::Type::kNumbers, .by_source = {factor}});
  }
  const io::RowSource source{file};
  const io::Rows read = io::read_rows({&source, 1}, requests, options, [](const std::string&) {});
  double sum = 0;
  for (size_t row = 0; row < read.table.rows(); ++row) {
    double product = 1;
    for (size_t i = 0; i < factors.size(); ++i) {
      product *= read.table.columns[i].numbers[row];
      if (!std::isnan(product)) continue;
      refuse("{}: the weight is missing, and the sample is normalised by its sum. Fill it in.",
             read.origins.location(row, factors[i]));
    }
    sum += product;
  }
  return sum;
}

double generated_weight(const DataFile& file, const io::RowSource& source,
                        const std::optional<std::string>& weight, const io::ReadOptions& options) {
  const std::optional<Node>& given = file.sum_of_weights;
  if (!given) {
    const std::string own = file.weight ? checked_expression(*file.weight, *source.file)
                                        : source.file->hints().weight.value_or("");
    return sum_of_product(source.file, {weight.value_or(""), weight && !file.weight ? "" : own},
                          options);
  }
  if (!given->is_map()) {
    return sum_of_product(source.file, {checked_expression(*given, *source.file)}, options);
  }
  given->allow_only({"tree", "column"});
  const std::shared_ptr<const io::TableFile> other =
      io::open_table({.path = file.address.path, .tree = given->get("tree").scalar()}, options, {});
  return sum_of_product(other, {checked_expression(given->get("column"), *other)}, options);
}

}  // namespace

void normalise_samples(DataFiles& files, std::span<const io::RowSource> sources,
                       const std::optional<std::string>& weight, const DataSpec& spec) {
  std::map<size_t, double> sums;
  for (size_t i = 0; i < files.size(); ++i) {
    const DataFile& file = files[i];
    if (!file.cross_section) continue;
    const std::optional<Node>& given = file.sum_of_weights;
    if (given && !given->is_map() && parse_number(given->scalar())) {
      sums[file.sample] = given->number();
    } else {
      sums[file.sample] += generated_weight(file, sources[i], weight, spec.reading);
    }
  }
  for (DataFile& file : files) {
    if (!file.cross_section) continue;
    const double sum = sums.at(file.sample);
    if (!(sum > 0) || !std::isfinite(sum)) {
      file.cross_section->fail(
          "the sample's generator weights sum to {}, and must sum to more than 0.", sum);
    }
    file.scale *= file.cross_section->number() * spec.luminosity / sum;
  }
}

}  // namespace lockstep::studies
