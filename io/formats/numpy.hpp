// This file reads NumPy's .npy and .npz files. An array's first dimension counts the rows.
#pragma once

#include "io/formats/array_file.hpp"

namespace lockstep::io {

constexpr std::string_view kNpySignature = "\x93NUMPY";

// A record's fields are columns of their names. Otherwise the columns are `name` for one dimension,
// and name_0, name_1, ... for more. Without a name they are positional.
ArrayLayout npy_layout(const FileBytes& bytes, const std::string& name = "");

// With a `part` such as train, only the arrays NAME_train or train_NAME are read, as NAME. Among
// arrays of several lengths, it reads those that are as long as the `expected` columns.
ArrayLayout npz_layout(const FileBytes& bytes, const std::optional<std::string>& part,
                       const Names& expected);

}  // namespace lockstep::io
