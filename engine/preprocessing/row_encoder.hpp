// This file writes the inputs of a table's rows, on the host or on a GPU.
#pragma once

#include "engine/preprocessing/input_rules.hpp"
#include "kernels/common/growable_buffer.hpp"

namespace lockstep::engine {

// Returns what Preprocessing::apply does. `releasers` free the table's memory as it is read.
std::vector<float> encode_rows(const Preprocessing& preprocessing, const Table& table,
                               std::span<const float> held_out, std::span<PageReleaser> releasers);

// Returns the target statistics of rows that took no part in them, as Preprocessing::apply can take
// them in the place of `held_out`.
std::vector<float> look_up_statistics(const Preprocessing& preprocessing, const Table& table);

// A GpuEncoder writes the same bits in a GPU's memory, to which it sends only the rows' sources.
class GpuEncoder {
 public:
  explicit GpuEncoder(kernels::Device& gpu) : gpu_(gpu), scratch_(gpu) {}

  // Makes room for so many rows at once, and returns false if the GPU has none.
  bool reserve(const InputRules& rules, size_t rows);
  void encode(const InputRules& rules, const RowSources& sources,
              std::span<const kernels::InputSet> inputs);
  // Returns a whole table's inputs, and frees the table as it is read.
  kernels::DeviceMemory encode(const Preprocessing& preprocessing, Table table,
                               std::span<const float> held_out);

 private:
  kernels::Device& gpu_;
  kernels::GrowableBuffer scratch_;
  RowSources sources_;
};

}  // namespace lockstep::engine
