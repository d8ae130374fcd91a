// This file loads cuBLAS when a network first needs it. Linking it would slow the start of every
// command, and a machine without it could run none.
#pragma once

#include <cublas_v2.h>

namespace lockstep::kernels::cuda {

struct CublasApi {
  using GemmEx = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                    int, const void*, const void*, cudaDataType, int, const void*,
                                    cudaDataType, int, const void*, void*, cudaDataType, int,
                                    cublasComputeType_t, cublasGemmAlgo_t);

  decltype(&cublasCreate_v2) create;
  decltype(&cublasDestroy_v2) destroy;
  decltype(&cublasSetMathMode) set_math_mode;
  decltype(&cublasSetStream_v2) set_stream;
  decltype(&cublasSetWorkspace_v2) set_workspace;
  decltype(&cublasGetStatusString) describe;
  GemmEx gemm;
};

// Throws std::runtime_error if the library is absent.
const CublasApi& cublas();

}  // namespace lockstep::kernels::cuda
