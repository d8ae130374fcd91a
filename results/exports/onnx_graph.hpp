// An OnnxGraph builds an ONNX model and writes its protocol buffer. It writes the few messages
// directly, since loading the protobuf runtime would add 2.7 ms to every start of the program.
#pragma once

#include <map>
#include <variant>

#include "base/text/text.hpp"

namespace lockstep::results {

class OnnxGraph {
 public:
  // These are values of TensorProto.DataType.
  enum Type : uint8_t { kFloat = 1, kInt64 = 7, kString = 8, kDouble = 11 };

  using Tensor = std::string;  // A tensor is known by its name.
  using Shape = std::vector<int64_t>;
  using Attributes = std::map<std::string, std::variant<int64_t, Shape, Names>>;

  // Both have any number of rows.
  Tensor input(const std::string& name, Type type, size_t columns);
  void output(const std::string& name, const Tensor& value, Type type, size_t columns);

  // Without a shape, the constant has one dimension.
  template <class T>
  Tensor constant(const std::vector<T>& values, const Shape& shape = {}) {
    static_assert(std::is_floating_point_v<T> || std::is_same_v<T, int64_t>);
    constexpr Type kReal = std::is_same_v<T, float> ? kFloat : kDouble;
    return add_constant(std::is_integral_v<T> ? kInt64 : kReal,
                        shape.empty() ? Shape{std::ssize(values)} : shape,
                        {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  }
  Tensor scalar(double value);

  // Adds an operator with one output.
  Tensor apply(const std::string& operation, const std::vector<Tensor>& inputs,
               const Attributes& attributes = {});
  Tensor cast(const Tensor& value, Type type) {
    return apply("Cast", {value}, {{"to", int64_t{type}}});
  }
  Tensor clip(const Tensor& doubles, double low, double high) {
    return apply("Clip", {doubles, scalar(low), scalar(high)});
  }
  Tensor columns_of(const Tensor& matrix, const std::vector<int64_t>& columns) {
    return apply("Gather", {matrix, constant(columns)}, {{"axis", 1}});
  }
  Tensor sum_along(const Tensor& value, int64_t axis) {
    return apply("ReduceSum", {value, constant(Shape{axis})}, {{"keepdims", 0}});
  }

  // Throws InputError if it is too large for the format.
  std::string file(const std::map<std::string, std::string>& metadata) const;

 private:
  Tensor add_constant(Type type, const Shape& shape, std::string_view bytes);
  void add_node(const std::string& operation, const std::vector<Tensor>& inputs,
                const Tensor& output, const Attributes& attributes);

  std::string fields_;  // These are the GraphProto's encoded fields.
  size_t tensors_ = 0;
  bool uses_ml_domain_ = false;
};

}  // namespace lockstep::results
