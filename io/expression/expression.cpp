#include "io/expression/expression.hpp"

#include "io/columns/date.hpp"

namespace lockstep::io {
namespace {

class FileScope final : public expressions::Scope {
 public:
  explicit FileScope(const TableFile& file) : Scope(file.path(), "column"), file_(file) {}

  const Names& names() const override { return file_.names(); }
  bool has(std::string_view name) const override { return file_.has(name); }
  Step step_of(const std::string& name) const override {
    const size_t position = file_.position_of(name);
    return {.kind = Step::Kind::kColumn,
            .position = position,
            .is_array = file_.columns()[position].kind == FileColumn::Kind::kArrays};
  }
  std::string explain_absence(const std::string& name) const override {
    return file_.explain_absence(name);
  }
  std::optional<double> number_of(const std::string& text) const override {
    return parse_iso_date(text);
  }

 private:
  const TableFile& file_;
};

}  // namespace

Expression Expression::parse(const std::string& text, const TableFile& file) {
  return {text, expressions::parse(text, FileScope(file))};
}

std::optional<size_t> Expression::position() const {
  if (steps.size() > 1 || steps[0].kind != Step::Kind::kColumn) return std::nullopt;
  return steps[0].position;
}

std::vector<size_t> Expression::positions() const {
  std::vector<size_t> found;
  for (const Step& step : steps) {
    if (step.kind == Step::Kind::kColumn || step.kind == Step::Kind::kMatch) {
      found.push_back(step.position);
    }
  }
  return found;
}

}  // namespace lockstep::io
