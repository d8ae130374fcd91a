// A first pass reads the columns whose schema is known, and surveys the others. A second reads
// those again that their survey does not hold as their inferred schema has them.
#include "io/columns/rows.hpp"

#include "io/columns/table_reader.hpp"
#include "io/expression/evaluation.hpp"

namespace lockstep::io {
namespace {

bool is_declared_as(FileColumn::Kind kind, std::span<const RowSource> sources,
                    const std::string& name) {
  return std::ranges::any_of(sources, [&](const RowSource& source) {
    return source.file->has(name) &&
           source.file->columns()[source.file->position_of(name)].kind == kind;
  });
}

// Returns what the request, the options and the files say of a column's type.
std::optional<ColumnSchema> given_schema(const ColumnRequest& request,
                                         std::span<const RowSource> sources,
                                         const ReadOptions& options) {
  using enum ColumnRequest::Type;
  ColumnSchema categories{ColumnType::kCategory, ""};
  if (request.type == kText || request.type == kVerbatim) return categories;
  std::optional<ColumnSchema> given =
      request.by_source.empty() ? schema_of(options.types, request.name) : std::nullopt;
  if (given && given->is_numeric()) return given;
  const bool is_categorical =
      given || is_declared_as(FileColumn::Kind::kCategories, sources, request.name);
  return request.type == kInferred && is_categorical ? std::optional(categories) : std::nullopt;
}

ColumnSchema inferred_schema(const ColumnRequest& request, const ColumnSurvey& survey,
                             std::span<const RowSource> sources, const ReadOptions& options) {
  ColumnFacts facts{
      .name = request.name,
      .must_be_numeric = request.type == ColumnRequest::Type::kNumbers,
      .is_declared_text = is_declared_as(FileColumn::Kind::kText, sources, request.name),
      .has_first_edition_cells = options.has_first_edition_cells};
  if (const auto given = given_schema(request, sources, options)) facts.type = given->type;
  const ColumnSchema schema = infer_schema(survey, facts);
  const bool names_classes =
      schema.type == ColumnType::kBoolean && request.is_label && !facts.must_be_numeric;
  const bool keeps_text = schema.type == ColumnType::kText && !request.omits_free_text;
  return names_classes || keeps_text ? ColumnSchema{ColumnType::kCategory, ""} : schema;
}

// An operand's type is inferred from all its rows, once a cell shows that it needs one.
TablePass read_with_operands(std::span<const RowSource> sources, std::span<const ColumnTask> tasks,
                             ReadOptions& options) {
  while (true) {
    try {
      return read_pass(sources, tasks, options);
    } catch (const UnreadableOperand& error) {
      const std::optional<ColumnSchema> given = schema_of(options.types, error.column);
      if (given && (given->format || !given->is_numeric())) throw;
      std::vector<RowSource> uncut;
      for (const RowSource& source : sources) {
        if (source.file->has(error.column)) uncut.push_back({source.file});
      }
      const ColumnRequest request{error.column};
      const ColumnTask task{&request};
      const TablePass pass = read_pass(uncut, {&task, 1}, options);
      const ColumnSchema schema =
          inferred_schema(request, pass.builders[0].survey(), uncut, options);
      if (!schema.is_numeric()) throw;
      options.types[error.column] = schema;
    }
  }
}

void warn_of_mixed_cells(const ColumnRequest& request, const ColumnSurvey& survey,
                         const Warn& warn) {
  if (survey.numbers == 0 || std::ranges::all_of(survey.column.levels, is_absent)) return;
  warn(fmt::format(
      "column {} holds both text and numbers, and is read as categories.{}", quote(request.name),
      request.text_hint.empty() ? "" : " To confirm that, " + request.text_hint + "."));
}

}  // namespace

Rows read_rows(std::span<const RowSource> sources, const std::vector<ColumnRequest>& requests,
               const ReadOptions& options, const Warn& warn) {
  ReadOptions typed = options;
  std::vector<ColumnTask> tasks;
  tasks.reserve(requests.size());
  for (const ColumnRequest& request : requests) {
    const std::optional<ColumnSchema> given = given_schema(request, sources, options);
    tasks.push_back({&request, given && given->format ? given : std::nullopt});
  }
  TablePass first = read_with_operands(sources, tasks, typed);
  Rows rows{.table = {std::vector<Column>(requests.size())}, .types = typed.types};
  const auto take = [&](ColumnBuilder& builder, const ColumnRequest& request,
                        const ColumnSchema& schema) {
    first.refuse_cell(request, builder.error(schema));
    rows.table.columns[&request - requests.data()] = builder.take(schema);
  };
  std::vector<ColumnTask> again;
  for (size_t i = 0; i < tasks.size(); ++i) {
    const ColumnRequest& request = requests[i];
    const std::optional<ColumnSchema>& known = tasks[i].schema;
    ColumnBuilder builder = std::move(first.builders[i]);
    const ColumnSchema schema =
        known ? *known : inferred_schema(request, builder.survey(), sources, typed);
    if (request.type != ColumnRequest::Type::kVerbatim && request.by_source.empty()) {
      rows.types[request.name] = schema;
    }
    if (schema.type == ColumnType::kText) {
      rows.table.columns[i] = {.name = request.name, .is_text = true};
    } else if (known || builder.agrees_with(schema)) {
      take(builder, request, schema);
    } else {
      if (!schema.is_numeric()) warn_of_mixed_cells(request, builder.survey(), warn);
      again.push_back({&request, schema});
    }
  }
  if (!again.empty()) {
    TablePass second = read_pass(sources, again, typed);
    for (size_t i = 0; i < again.size(); ++i) {
      take(second.builders[i], *again[i].request, again[i].schema.value_or(ColumnSchema()));
    }
  }
  std::ranges::for_each(first.warnings, warn);
  rows.origins = std::move(first.origins);
  return rows;
}

}  // namespace lockstep::io
