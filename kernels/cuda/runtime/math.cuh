// This file has elementary functions for device code, at three levels of accuracy.
#pragma once

#include "kernels/cuda/runtime/ptx.cuh"

namespace lockstep::kernels::cuda {

// These are within a few units in the last place of float32.
struct PreciseMath {
  __device__ static float exp2(float x) { return exp2f(x); }
  __device__ static float exp(float x) { return expf(x); }
  __device__ static float expm1(float x) { return expm1f(x); }
  __device__ static float log(float x) { return logf(x); }
  __device__ static float tanh(float x) { return tanhf(x); }
  __device__ static float sigmoid(float x) { return 1 / (1 + expf(-x)); }
  __device__ static float divide(float a, float b) { return a / b; }
  __device__ static float rsqrt(float x) { return rsqrtf(x); }
};

// These take one special-function instruction each. tanh is the coarsest, at 2^-11, which is as
// fine as the float16 that its result is stored in.
struct FastMath {
  __device__ static float exp(float x) { return ptx::exp2(1.44269504F * x); }
  __device__ static float expm1(float x) { return exp(x) - 1; }
  __device__ static float log(float x) { return 0.69314718F * ptx::log2(x); }
  __device__ static float tanh(float x) { return ptx::tanh(x); }
  __device__ static float sigmoid(float x) { return 0.5F + 0.5F * tanh(0.5F * x); }
  __device__ static float divide(float a, float b) { return a * ptx::reciprocal(b); }
  __device__ static float rsqrt(float x) { return ptx::rsqrt(x); }
  __device__ static float sqrt(float x) { return x * rsqrt(x); }  // x must be positive.
};

// These take up to two special-function instructions, and err by 4e-6 at most (expm1: 1e-7 of 1).
struct OnlineMath : FastMath {
  __device__ static float sigmoid(float x) { return ptx::reciprocal(1 + exp(-x)); }

  __device__ static float tanh(float x) {
    const float general = 1 - 2 * ptx::reciprocal(1 + ptx::exp2(2.88539008F * x));
    const float square = x * x;
    // `general` cancels near 0.
    return square < 0x1p-8F ? x + square * (x * (-1.0F / 3)) : general;
  }
};

}  // namespace lockstep::kernels::cuda
