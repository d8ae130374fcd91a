// This file wraps every PTX instruction that the kernels use, except those in ptx_hopper.cuh.
// tests/emulator has host versions of both files.
#pragma once

#include <cuda_fp16.h>

#include <cstddef>
#include <cstdint>

namespace lockstep::kernels::cuda::ptx {

// Returns the kernel for the host to launch. The emulator's version also registers it.
template <class Kernel>
Kernel entry(Kernel kernel) {
  return kernel;
}

// Returns the launch's dynamic shared memory.
__device__ __forceinline__ std::byte* shared_memory() {
  extern __shared__ __align__(128) std::byte memory[];
  return memory;
}

// Returns the block's own T, in static shared memory. The emulator has one copy of a plain
// __shared__ variable, which blocks that wait for each other would overwrite.
template <class T>
__device__ __forceinline__ T& block_variable() {
  __shared__ T own;
  return own;
}

// Returns the start of shared_memory() in the shared address space, which PTX instructions take.
__device__ __forceinline__ uint32_t shared_address() {
  return static_cast<uint32_t>(__cvta_generic_to_shared(shared_memory()));
}

template <class T>
__device__ __forceinline__ T* at_address(uint32_t address) {
  asm("" : "+r"(address));  // nvcc 13.0 never finishes if it can trace this through a loop.
  return static_cast<T*>(__cvta_shared_to_generic(address));
}

// Tells the compiler that what is stored through the pointer leaves shared memory as it is.
template <class T>
__device__ __forceinline__ T* in_device_memory(T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

// Hides the value's origin from the compiler. What follows from it is then computed again in each
// iteration of a loop, and holds no registers between them.
__device__ __forceinline__ int opaque(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

// Moves a value that all lanes share into a uniform register, which the warp has only once.
template <class T>
__device__ __forceinline__ T uniform(T value) {
#if __CUDA_ARCH__ >= 800
  value = static_cast<T>(__reduce_or_sync(0xFFFFFFFF, static_cast<uint32_t>(value)));
#endif
  return value;
}

__device__ __forceinline__ uint64_t nanoseconds() {
  uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__device__ __forceinline__ float exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ __forceinline__ float log2(float x) {
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ __forceinline__ float reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ __forceinline__ float rsqrt(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ __forceinline__ float tanh(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

// Within half a turn of 0, these two err by less than 1e-6.
__device__ __forceinline__ float sine(float x) {
  asm("sin.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ __forceinline__ float cosine(float x) {
  asm("cos.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Rounds two values to float16, and clips them to its range.
__device__ __forceinline__ uint32_t pack(float low, float high) {
  uint32_t both = 0;
#if __CUDA_ARCH__ >= 800
  asm("cvt.rn.satfinite.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
#else
  __trap();  // The host offers mixed precision only from compute capability 8.0.
#endif
  return both;
}

__device__ __forceinline__ float2 unpack(uint32_t pair) {
  return __half22float2(reinterpret_cast<const half2&>(pair));
}

__device__ __forceinline__ uint32_t multiply_pairs(uint32_t a, uint32_t b) {
  const half2 product = reinterpret_cast<const half2&>(a) * reinterpret_cast<const half2&>(b);
  return reinterpret_cast<const uint32_t&>(product);
}

// Replaces each infinity by the largest float16 of its sign.
__device__ __forceinline__ uint32_t clip_pair(uint32_t pair) {
#if __CUDA_ARCH__ >= 860
  asm("min.NaN.xorsign.abs.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(0x7BFF7BFFU));
#elif __CUDA_ARCH__ >= 800
  asm("min.NaN.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(0x7BFF7BFFU));
  asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(0xFBFFFBFFU));
#endif
  return pair;
}

// Loads four 8 x 8 matrices of float16. Lane 8 m + r gives the address of row r of matrix m, and
// lane 4 g + q gets columns 2 q and 2 q + 1 of row g of each.
template <bool kTransposed>
__device__ __forceinline__ void load_matrices(uint32_t (&to)[4], uint32_t row) {
  if constexpr (kTransposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(row)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(row)
                 : "memory");
  }
}

// This needs compute capability 9.0.
template <bool kTransposed>
__device__ __forceinline__ void store_matrices(uint32_t row, const uint32_t (&from)[4]) {
  if constexpr (kTransposed) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%4], {%0, %1, %2, %3};"
                 :
                 : "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3]), "r"(row)
                 : "memory");
  } else {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0, %1, %2, %3};"
                 :
                 : "r"(from[0]), "r"(from[1]), "r"(from[2]), "r"(from[3]), "r"(row)
                 : "memory");
  }
}

__device__ __forceinline__ uint32_t transpose_matrix(uint32_t pair) {
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pair));
  return pair;
}

// Adds a (16 x 16) times the columns in b0 and b1 to sum (16 x 8).
__device__ __forceinline__ void mma(float* sum, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// Does the same for an `a` of 16 x 8.
__device__ __forceinline__ void mma_k8(float* sum, uint2 a, uint32_t b) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
      "{%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a.x), "r"(a.y), "r"(b));
}

// Before compute capability 8.0, the copy is made at once.
template <int kBytes>
__device__ __forceinline__ void copy_async(uint32_t to, const void* from) {
#if __CUDA_ARCH__ < 800
  struct alignas(kBytes) Piece {
    std::byte bytes[kBytes];
  };
  *static_cast<Piece*>(__cvta_shared_to_generic(to)) = *static_cast<const Piece*>(from);
#else
  // The copy uses the L1 cache. Without it, each lane would access shared memory on its own.
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(from), "n"(kBytes)
               : "memory");
#endif
}

// Copies 16 bytes, and leaves the L1 cache alone.
__device__ __forceinline__ void copy_async_past_l1(uint32_t to, const void* from) {
#if __CUDA_ARCH__ < 800
  copy_async<16>(to, from);
#else
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
#endif
}

// Makes a group of this thread's copies since the last call.
__device__ __forceinline__ void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all but this thread's latest groups of copies.
template <int kGroups>
__device__ __forceinline__ void wait_for_copies_but() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(kGroups) : "memory");
#endif
}

// These three order a thread's other accesses for the whole GPU, as their C++ namesakes do.
__device__ __forceinline__ unsigned load_acquire(const unsigned* from) {
  unsigned value;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(from) : "memory");
  return value;
}

__device__ __forceinline__ void store_release(unsigned* to, unsigned value) {
  asm volatile("st.release.gpu.global.u32 [%0], %1;" ::"l"(to), "r"(value) : "memory");
}

__device__ __forceinline__ void add_release(unsigned* to, unsigned term) {
  asm volatile("red.release.gpu.global.add.u32 [%0], %1;" ::"l"(to), "r"(term) : "memory");
}

// Leaves the multiprocessor to others for a moment.
__device__ __forceinline__ void pause() { __nanosleep(100); }

// Prefetches a line of 128 bytes from device memory into the L2 cache.
__device__ __forceinline__ void prefetch(const void* line) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(line));
}

// Waits for this thread's copies; a barrier then shows them to the others.
__device__ __forceinline__ void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace lockstep::kernels::cuda::ptx
