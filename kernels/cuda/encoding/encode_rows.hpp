// This file encodes rows on a GPU. It includes no CUDA header.
#pragma once

#include "kernels/common/encoding/rules.hpp"
#include "kernels/common/growable_buffer.hpp"

namespace lockstep::kernels::cuda {

// Returns the scratch that the job needs.
size_t encoding_bytes(const EncodingJob& job);
// The job's arrays are in host memory, but for its sets' inputs. Those need not start as 0.
void encode_rows(Device& device, GrowableBuffer& scratch, const EncodingJob& job);

}  // namespace lockstep::kernels::cuda
