// This file replaces the real kernels/cuda/runtime/ptx.cuh, which says what each function does.
#pragma once

#include <chrono>

#include "tests/emulator/matrices.hpp"

namespace lockstep::kernels::cuda::ptx {

template <class Argument>
auto entry(void (*kernel)(Argument)) {
  emulator::binders[reinterpret_cast<const void*>(kernel)] = [kernel](const void* argument) {
    return [kernel, copy = *static_cast<const Argument*>(argument)] { kernel(copy); };
  };
  return kernel;
}

inline std::byte* shared_memory() { return emulator::shared_memory(); }
inline uint32_t shared_address() { return 0; }

template <class T>
T* at_address(uint32_t address) {
  return reinterpret_cast<T*>(emulator::shared_bytes_at(address, sizeof(T)));
}

template <class T>
T* in_device_memory(T* pointer) {
  return pointer;
}

inline int opaque(int value) { return value; }

template <class T>
T uniform(T value) {
  return value;
}

template <class T>
T& block_variable() {
  static std::map<unsigned, T> of_block;
  return of_block[blockIdx.x];
}

inline uint64_t nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

inline float exp2(float x) { return exp2f(x); }
inline float log2(float x) { return log2f(x); }
inline float reciprocal(float x) { return 1 / x; }
inline float rsqrt(float x) { return rsqrtf(x); }
inline float tanh(float x) { return tanhf(x); }
inline float sine(float x) { return sinf(x); }
inline float cosine(float x) { return cosf(x); }

using emulator::multiply_pairs, emulator::pack;

inline float2 unpack(uint32_t pair) {
  return {emulator::to_float(pair, 0), emulator::to_float(pair, 1)};
}

inline uint32_t clip_pair(uint32_t pair) { return pack(unpack(pair).x, unpack(pair).y); }

inline uint32_t transpose_matrix(uint32_t pair) {
  return across_warp(emulator::MoveMatrix{pair}).pair;
}

template <bool kTransposed>
void load_matrices(uint32_t (&to)[4], uint32_t row) {
  across_warp(emulator::LoadMatrices{to, row, kTransposed});
}

template <bool kTransposed>
void store_matrices(uint32_t row, const uint32_t (&from)[4]) {
  across_warp(emulator::StoreMatrices{from, row, kTransposed});
}

inline void mma(float* sum, const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  across_warp(emulator::Mma{sum, a, {b0, b1}});
}

inline void mma_k8(float* sum, uint2 a, uint32_t b) { mma(sum, {a.x, a.y, 0, 0}, b, 0); }

template <int kBytes>
void copy_async(uint32_t to, const void* from) {
  emulator::start_copy(to, from, kBytes);
}

inline void prefetch(const void* /*line*/) {}

inline void copy_async_past_l1(uint32_t to, const void* from) { copy_async<16>(to, from); }

using emulator::commit_copies;

template <int kGroups>
void wait_for_copies_but() {
  emulator::finish_copies(kGroups);
}

inline void wait_for_copies() {
  commit_copies();
  wait_for_copies_but<0>();
}

inline unsigned load_acquire(const unsigned* from) {
  emulator::poll();
  return *from;
}

inline void store_release(unsigned* to, unsigned value) { *to = value; }
inline void add_release(unsigned* to, unsigned term) { *to += term; }
inline void pause() {}

}  // namespace lockstep::kernels::cuda::ptx
