#include "kernels/cuda/runtime/cublas.hpp"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace lockstep::kernels::cuda {
namespace {

// Tries the system's search path, NVIDIA's Python package, and the toolkit of the build.
void* open_library() {
  const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
  for (const std::string& path :
       {name, "$ORIGIN/../nvidia/cublas/lib/" + name, LOCKSTEP_CUDA_LIBRARIES "/" + name}) {
    if (void* library = dlopen(path.c_str(), RTLD_LAZY); library != nullptr) return library;
  }
  throw std::runtime_error("a network this large needs cuBLAS, but " + name +
                           " could not be loaded. Add its folder to LD_LIBRARY_PATH or, with the "
                           "wheel, run \"pip install nvidia-cublas-cu12\".");
}

CublasApi load() {
  void* library = open_library();
  const auto find = [&]<class Function>(Function& function, const std::string& name) {
    function = reinterpret_cast<Function>(dlsym(library, name.c_str()));
    if (function == nullptr) throw std::runtime_error("this cuBLAS has no " + name);
  };
  CublasApi functions{};
  find(functions.create, "cublasCreate_v2");
  find(functions.destroy, "cublasDestroy_v2");
  find(functions.set_math_mode, "cublasSetMathMode");
  find(functions.set_stream, "cublasSetStream_v2");
  find(functions.set_workspace, "cublasSetWorkspace_v2");
  find(functions.describe, "cublasGetStatusString");
  find(functions.gemm, "cublasGemmEx");
  return functions;
}

}  // namespace

const CublasApi& cublas() {
  static const CublasApi functions = load();
  return functions;
}

}  // namespace lockstep::kernels::cuda
