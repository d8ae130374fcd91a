// This file wraps wgmma, the GEMM of a warpgroup of four warps, which needs compute capability 9.0.
#pragma once

#include <cstdint>

namespace lockstep::kernels::cuda::ptx {

// This describes an operand in shared memory, which is made of 8 x 8 matrices of 128 bytes.
struct MatrixDescriptor {
  uint32_t low, high;

  // The steps are the bytes from a matrix to the next along the sum, and along the other side.
  __device__ static MatrixDescriptor at(uint32_t address, uint32_t depth_step, uint32_t side_step) {
    return {(address >> 4) + (depth_step << 12), side_step >> 4};
  }

  __device__ void advance(uint32_t bytes) { low += bytes >> 4; }
  __device__ uint64_t descriptor() const { return uint64_t{high} << 32 | low; }
};

// Keeps the compiler from moving the use of a sum across the instructions around it.
template <int kCells>
__device__ __forceinline__ void fence_registers(float (&sum)[kCells]) {
#pragma unroll
  for (int i = 0; i < kCells; ++i) asm volatile("" : "+f"(sum[i])::"memory");
}

// Orders this thread's writes to shared memory before any wgmma that follows the next barrier.
__device__ __forceinline__ void fence_async_proxy() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// A wgmma goes between a fence and a commit, and its sums are ready after a wait.
__device__ __forceinline__ void wgmma_fence() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ __forceinline__ void wgmma_commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

__device__ __forceinline__ void wgmma_wait() {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
}

#define LOCKSTEP_WGMMA(columns) "wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32.f16.f16 "
#define LOCKSTEP_NAMES_8 "%0, %1, %2, %3, %4, %5, %6, %7"
#define LOCKSTEP_NAMES_16 LOCKSTEP_NAMES_8 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define LOCKSTEP_NAMES_32 \
  LOCKSTEP_NAMES_16       \
  ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define LOCKSTEP_NAMES_48 \
  LOCKSTEP_NAMES_32       \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define LOCKSTEP_NAMES_64 \
  LOCKSTEP_NAMES_48       \
  ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define LOCKSTEP_CELLS_4(s) "+f"((s)[0]), "+f"((s)[1]), "+f"((s)[2]), "+f"((s)[3])
#define LOCKSTEP_CELLS_8(s) LOCKSTEP_CELLS_4(s), LOCKSTEP_CELLS_4(s + 4)
#define LOCKSTEP_CELLS_16(s) LOCKSTEP_CELLS_8(s), LOCKSTEP_CELLS_8(s + 8)
#define LOCKSTEP_CELLS_32(s) LOCKSTEP_CELLS_16(s), LOCKSTEP_CELLS_16(s + 16)
#define LOCKSTEP_CELLS_64(s) LOCKSTEP_CELLS_32(s), LOCKSTEP_CELLS_32(s + 32)

// Adds a (64 x 16) times b to sum (64 x 2 kCells), of which each warp has 16 rows. The 16 terms run
// along the rows of an operand's matrices, or down their columns under kDownA and kDownB.
template <int kDownA, int kDownB, int kCells>
__device__ __forceinline__ void wgmma(float (&sum)[kCells], MatrixDescriptor a,
                                      MatrixDescriptor b) {
#define LOCKSTEP_INPUTS "l"(a.descriptor()), "l"(b.descriptor()), "n"(kDownA), "n"(kDownB)
  if constexpr (kCells == 8) {
    asm volatile(LOCKSTEP_WGMMA(16) "{" LOCKSTEP_NAMES_8 "}, %8, %9, 1, 1, 1, %10, %11;"
                 : LOCKSTEP_CELLS_8(sum)
                 : LOCKSTEP_INPUTS);
  } else if constexpr (kCells == 16) {
    asm volatile(LOCKSTEP_WGMMA(32) "{" LOCKSTEP_NAMES_16 "}, %16, %17, 1, 1, 1, %18, %19;"
                 : LOCKSTEP_CELLS_16(sum)
                 : LOCKSTEP_INPUTS);
  } else if constexpr (kCells == 32) {
    asm volatile(LOCKSTEP_WGMMA(64) "{" LOCKSTEP_NAMES_32 "}, %32, %33, 1, 1, 1, %34, %35;"
                 : LOCKSTEP_CELLS_32(sum)
                 : LOCKSTEP_INPUTS);
  } else if constexpr (kCells == 48) {
    asm volatile(LOCKSTEP_WGMMA(96) "{" LOCKSTEP_NAMES_48 "}, %48, %49, 1, 1, 1, %50, %51;"
                 : LOCKSTEP_CELLS_32(sum), LOCKSTEP_CELLS_16(sum + 32)
                 : LOCKSTEP_INPUTS);
  } else {
    asm volatile(LOCKSTEP_WGMMA(128) "{" LOCKSTEP_NAMES_64 "}, %64, %65, 1, 1, 1, %66, %67;"
                 : LOCKSTEP_CELLS_64(sum)
                 : LOCKSTEP_INPUTS);
  }
#undef LOCKSTEP_INPUTS
}

// Does the same with each warp's rows of `a` in its registers, as mma takes them.
template <int kDownB, int kCells>
__device__ __forceinline__ void wgmma(float (&sum)[kCells], const uint32_t (&a)[4],
                                      MatrixDescriptor b) {
#define LOCKSTEP_INPUTS "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b.descriptor()), "n"(kDownB)
  if constexpr (kCells == 8) {
    asm volatile(LOCKSTEP_WGMMA(16) "{" LOCKSTEP_NAMES_8 "}, {%8, %9, %10, %11}, %12, 1, 1, 1, %13;"
                 : LOCKSTEP_CELLS_8(sum)
                 : LOCKSTEP_INPUTS);
  } else if constexpr (kCells == 16) {
    asm volatile(LOCKSTEP_WGMMA(32) "{" LOCKSTEP_NAMES_16
                                    "}, {%16, %17, %18, %19}, %20, 1, 1, 1, %21;"
                 : LOCKSTEP_CELLS_16(sum)
                 : LOCKSTEP_INPUTS);
  } else {
    asm volatile(LOCKSTEP_WGMMA(64) "{" LOCKSTEP_NAMES_32
                                    "}, {%32, %33, %34, %35}, %36, 1, 1, 1, %37;"
                 : LOCKSTEP_CELLS_32(sum)
                 : LOCKSTEP_INPUTS);
  }
#undef LOCKSTEP_INPUTS
}

}  // namespace lockstep::kernels::cuda::ptx
