// This file passes tables in both directions. Python's arrays are read in place.
#include <pybind11/numpy.h>

#include "io/formats/memory_table.hpp"
#include "io/served/servers.hpp"
#include "tools/python/bindings/bindings.hpp"

namespace lockstep::python {
namespace {

using ColumnKind = io::FileColumn::Kind;

// A HeldArray keeps a one-dimensional array alive. Any thread may read or destroy it.
template <class T>
class HeldArray {
 public:
  explicit HeldArray(const py::array_t<T>& array)
      : array_(new py::object(array),
               [](const py::object* held) {
                 const py::gil_scoped_acquire gil;
                 delete held;
               }),
        first_(reinterpret_cast<const std::byte*>(array.data())),
        stride_(array.strides(0)) {}

  T operator[](size_t index) const {
    T value;
    std::memcpy(&value, first_ + static_cast<ptrdiff_t>(index) * stride_, sizeof value);
    return value;
  }

  template <class As>
  std::vector<As> slice(size_t first, size_t count) const {
    std::vector<As> values(count);
    for (size_t i = 0; i < count; ++i) values[i] = static_cast<As>((*this)[first + i]);
    return values;
  }

 private:
  std::shared_ptr<const py::object> array_;
  const std::byte* first_;
  ptrdiff_t stride_;
};

struct TableRegistration {
  std::unique_ptr<io::RegisteredTable> table;
};

void append(io::MemoryColumns& to, size_t rows, io::MemoryColumn column) {
  if (!to.columns.empty() && rows != to.rows) {
    refuse("column {} has {}, and the first has {}.", quote(column.column.name),
           counted(rows, "row"), with_commas(to.rows));
  }
  to.rows = rows;
  to.columns.push_back(std::move(column));
}

template <class T>
void add_numbers(io::MemoryColumns& to, const std::string& name, const py::array_t<T>& values) {
  append(
      to, values.size(),
      {{name},
       [held = HeldArray(values)]([[maybe_unused]] io::Block& holder, size_t first, size_t count) {
         if constexpr (std::is_integral_v<T>) {
           return holder.of_integers(held.template slice<uint64_t>(first, count),
                                     std::is_signed_v<T>);
         } else {
           return io::Cells{.numbers = held.template slice<double>(first, count)};
         }
       }});
}

void add_text(io::MemoryColumns& to, const std::string& name, const py::array_t<int64_t>& codes,
              Names levels) {
  const auto texts = std::make_shared<const Names>(std::move(levels));
  append(to, codes.size(),
         {{name, ColumnKind::kText},
          [held = HeldArray(codes), texts](io::Block& /*holder*/, size_t first, size_t count) {
            io::Cells cells;
            cells.texts.reserve(count);
            for (size_t row = first; row < first + count; ++row) {
              cells.texts.push_back(held[row] < 0 ? std::string_view() : texts->at(held[row]));
            }
            return cells;
          }});
}

// Says what the numbers of the last column stand for.
void declare_last(io::MemoryColumns& to, const std::string& kind) {
  static const std::map<std::string, ColumnKind> kinds{{"categories", ColumnKind::kCategories},
                                                       {"dates", ColumnKind::kDates},
                                                       {"booleans", ColumnKind::kBooleans}};
  to.columns.back().column.kind = kinds.at(kind);
}

// Row i has the values from starts[i] to starts[i + 1].
void add_arrays(io::MemoryColumns& to, const std::string& name, const py::array_t<double>& values,
                const py::array_t<int64_t>& starts) {
  append(to, starts.size() - 1,
         {{name, ColumnKind::kArrays},
          [held = HeldArray(values), at = HeldArray(starts)](io::Block& /*holder*/, size_t first,
                                                             size_t count) {
            io::Cells cells{.numbers = held.slice<double>(at[first], at[first + count] - at[first]),
                            .ends = at.slice<size_t>(first + 1, count)};
            for (size_t& end : cells.ends) end -= at[first];
            return cells;
          }});
}

void add_unreadable(io::MemoryColumns& to, const std::string& name, size_t rows,
                    const std::string& type) {
  append(to, rows, {{.name = name, .kind = ColumnKind::kUnreadable, .type = type}});
}

// Returns each column's name, its numbers or codes, and its levels if it is text.
py::list columns_of(const Table& table) {
  py::list columns;
  for (const Column& column : table.columns) {
    if (!column.is_text) {
      const std::vector<double> numbers = column.numbers.doubles();
      columns.append(py::make_tuple(text_of(column.name),
                                    py::array(std::ssize(numbers), numbers.data()), py::none()));
      continue;
    }
    py::list levels;
    for (const std::string& level : column.levels) levels.append(text_of(level));
    columns.append(py::make_tuple(
        text_of(column.name), py::array(std::ssize(column.codes), column.codes.data()), levels));
  }
  return columns;
}

}  // namespace

void bind_tables(py::module_& module) {
  if (const py::object python = py::module_::import("sys").attr("executable"); py::bool_(python)) {
    io::served::set_python(python.cast<std::string>());
  }
  const auto name = py::arg("name");
  const auto exact = py::arg("values").noconvert();
  py::class_<io::MemoryColumns>(module, "Columns")
      .def(py::init())
      .def("add_numbers", &add_numbers<double>, name, exact)
      .def("add_numbers", &add_numbers<float>, name, exact)
      .def("add_numbers", &add_numbers<int64_t>, name, exact)
      .def("add_numbers", &add_numbers<uint64_t>, name, exact)
      .def("declare_last", &declare_last)
      .def("add_text", &add_text)
      .def("add_arrays", &add_arrays)
      .def("add_unreadable", &add_unreadable);
  py::class_<TableRegistration>(module, "TableRegistration")
      .def(py::init([](io::MemoryColumns columns) {
        return TableRegistration{std::make_unique<io::RegisteredTable>(std::move(columns))};
      }))
      .def("path", [](const TableRegistration& registration) { return registration.table->path(); })
      .def("close", [](TableRegistration& registration) { registration.table.reset(); });
  py::class_<Table>(module, "Table")
      .def("columns", &columns_of)
      .def("label_kind", [](const Table& table) {
        constexpr std::array kKinds{"unknown", "words", "numbers", "booleans"};
        return kKinds.at(static_cast<size_t>(table.columns.at(0).text_kind));
      });
}

}  // namespace lockstep::python
