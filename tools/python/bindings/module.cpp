// This file defines the module, and translates C++ exceptions to Python's.
#include <nlohmann/json.hpp>

#include "base/version.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/python/bindings/bindings.hpp"

namespace lockstep::python {
namespace {

engine::DeviceChoice device_of(const std::string& name, int threads,
                               const std::optional<std::string>& memory) {
  engine::DeviceChoice choice{name, threads};
  if (memory) choice.memory_cap = cli::parse_memory_cap("device_memory", *memory);
  return choice;
}

int run_as_program(Names words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size());
  for (std::string& word : words) pointers.push_back(word.data());
  return cli::run_command_line(static_cast<int>(pointers.size()), pointers.data());
}

// The exception types match the command's exit statuses.
void translate_errors(py::module_& module) {
  static const py::handle input_error =
      PyErr_NewExceptionWithDoc("lockstep.InputError", "A bad study, table, database or argument.",
                                PyExc_ValueError, nullptr);
  module.attr("InputError") = input_error;
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const py::builtin_exception&) {
      throw;
    } catch (const InputError& error) {
      py::set_error(input_error, text_of(error.what()));
    } catch (const Json::exception& error) {
      py::set_error(input_error,
                    text_of(fmt::format("a record in the database is damaged: {}", error.what())));
    } catch (const std::runtime_error& error) {
      py::set_error(PyExc_RuntimeError, text_of(error.what()));
    }
  });
}

}  // namespace

py::str text_of(const std::string& bytes) {
  return py::reinterpret_steal<py::str>(
      PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

}  // namespace lockstep::python

PYBIND11_MODULE(_core, module) {
  using namespace lockstep::python;
  translate_errors(module);
  module.def("version", &lockstep::version);
  module.def("main", &run_as_program, WithoutGil());
  py::class_<lockstep::engine::DeviceChoice>(module, "Device").def(py::init(&device_of));
  py::class_<CallContext>(module, "CallContext")
      .def(py::init())
      .def("stop", &CallContext::stop)
      .def("take_warnings", [](CallContext& context) {
        py::list texts;
        for (const std::string& warning : context.take_warnings()) texts.append(text_of(warning));
        return texts;
      });
  bind_tables(module);
  bind_metric(module);
  bind_runs(module);
  bind_queries(module);
}
