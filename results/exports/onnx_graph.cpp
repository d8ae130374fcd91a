#include "results/exports/onnx_graph.hpp"

#include "base/error.hpp"
#include "base/version.hpp"

namespace lockstep {
namespace {

// Those of ONNX 1.8, which every runtime since 2020 reads.
constexpr int64_t kIrVersion = 7;
constexpr int64_t kOperatorSet = 13;
constexpr int64_t kMlOperatorSet = 2;
constexpr const char* kMlDomain = "ai.onnx.ml";

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

// Each call's number is that of the field in onnx.proto.
std::string field(uint64_t number, int64_t value) { return varint(number << 3) + varint(value); }

std::string field(uint64_t number, std::string_view bytes) {
  return (varint(number << 3 | 2) + varint(bytes.size())).append(bytes);
}

template <class Items>
std::string fields(uint64_t number, const Items& items) {
  std::string bytes;
  for (const auto& item : items) bytes += field(number, item);
  return bytes;
}

std::string value_info(const std::string& name, OnnxGraph::Type type, size_t columns) {
  const std::string shape =
      field(1, field(2, "rows")) + field(1, field(1, static_cast<int64_t>(columns)));
  return field(1, name) + field(2, field(1, field(1, type) + field(2, shape)));
}

std::string attribute_value(int64_t value) { return field(3, value) + field(20, 2); }
std::string attribute_value(const OnnxGraph::Shape& values) {
  return fields(8, values) + field(20, 7);
}
std::string attribute_value(const Names& values) { return fields(9, values) + field(20, 8); }

template <class T>
std::string_view raw_bytes(const std::vector<T>& values, OnnxGraph::Shape& shape) {
  if (shape.empty()) shape = {std::ssize(values)};
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

}  // namespace

OnnxGraph::Tensor OnnxGraph::input(const std::string& name, Type type, size_t columns) {
  fields_ += field(11, value_info(name, type, columns));
  return name;
}

void OnnxGraph::output(const std::string& name, const Tensor& value, Type type, size_t columns) {
  add_node("Cast", {value}, name, {{"to", int64_t{type}}});
  fields_ += field(12, value_info(name, type, columns));
}

OnnxGraph::Tensor OnnxGraph::constant(const std::vector<float>& values, Shape shape) {
  const std::string_view bytes = raw_bytes(values, shape);
  return add_constant(kFloat, shape, bytes);
}

OnnxGraph::Tensor OnnxGraph::constant(const std::vector<double>& values, Shape shape) {
  const std::string_view bytes = raw_bytes(values, shape);
  return add_constant(kDouble, shape, bytes);
}

OnnxGraph::Tensor OnnxGraph::constant(const std::vector<int64_t>& values, Shape shape) {
  const std::string_view bytes = raw_bytes(values, shape);
  return add_constant(kInt64, shape, bytes);
}

OnnxGraph::Tensor OnnxGraph::scalar(double value) {
  return add_constant(kDouble, {}, {reinterpret_cast<const char*>(&value), sizeof value});
}

OnnxGraph::Tensor OnnxGraph::add_constant(Type type, const Shape& shape, std::string_view bytes) {
  Tensor name = fmt::format("constant_{}", tensors_++);
  fields_ += field(5, fields(1, shape) + field(2, type) + field(8, name) + field(9, bytes));
  return name;
}

OnnxGraph::Tensor OnnxGraph::apply(const std::string& operation, const std::vector<Tensor>& inputs,
                                   const Attributes& attributes) {
  Tensor name = fmt::format("{}_{}", lower(operation), tensors_++);
  add_node(operation, inputs, name, attributes);
  return name;
}

void OnnxGraph::add_node(const std::string& operation, const std::vector<Tensor>& inputs,
                         const Tensor& output, const Attributes& attributes) {
  std::string node = fields(1, inputs) + field(2, output) + field(4, operation);
  for (const auto& [name, value] : attributes) {
    node += field(5, field(1, name) +
                         std::visit([](const auto& one) { return attribute_value(one); }, value));
  }
  if (operation == "LabelEncoder") {
    node += field(7, kMlDomain);
    uses_ml_domain_ = true;
  }
  fields_ += field(1, node);
}

std::string OnnxGraph::file(const std::map<std::string, std::string>& metadata) const {
  std::string model = field(1, kIrVersion) + field(2, "lockstep") + field(3, version()) +
                      field(7, field(2, "lockstep") + fields_) + field(8, field(2, kOperatorSet));
  if (uses_ml_domain_) model += field(8, field(1, kMlDomain) + field(2, kMlOperatorSet));
  for (const auto& [key, value] : metadata) model += field(14, field(1, key) + field(2, value));
  if (model.size() > INT32_MAX) {
    refuse("an ONNX file holds at most 2 GiB, and this model needs more.");
  }
  return model;
}

}  // namespace lockstep
