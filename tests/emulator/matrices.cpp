#include "tests/emulator/matrices.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

namespace lockstep::emulator {
namespace {

constexpr float kMaxHalf = 65504;
constexpr uint32_t kSign = 0x8000, kInfinity = 0x7C00, kNan = 0x7FFF;
constexpr int kExtraBits = 13;          // The significand of float32 is that much longer.
constexpr float kBiasRatio = 0x1p112F;  // This converts between the two exponent biases.

// A matrix is eight rows of 16 bytes, which are also the pairs of lanes 0 to 31.
using Matrix = std::array<uint32_t, kLanes>;
constexpr size_t kRowBytes = 16;

Matrix transpose(const Matrix& pairs) {
  auto cells = std::bit_cast<std::array<std::array<uint16_t, 8>, 8>>(pairs);
  for (int row = 0; row < 8; ++row) {
    for (int column = 0; column < row; ++column) std::swap(cells[row][column], cells[column][row]);
  }
  return std::bit_cast<Matrix>(cells);
}

// Returns the 16 terms of one row of A, or of one column of B.
std::array<float, 16> terms_of(const MatrixDescriptor& operand, bool down, uint32_t side) {
  std::array<float, 16> terms{};
  for (uint32_t k = 0; k < terms.size(); ++k) {
    const uint32_t matrix =
        operand.address + k / 8 * operand.depth_step + side / 8 * operand.side_step;
    const std::byte* row = shared_bytes_at(matrix + (down ? k : side) % 8 * kRowBytes, kRowBytes);
    uint16_t bits = 0;
    std::memcpy(&bits, row + (down ? side : k) % 8 * sizeof bits, sizeof bits);
    terms[k] = to_float(bits, 0);
  }
  return terms;
}

}  // namespace

uint32_t to_half(float value) {
  if (std::isnan(value)) return kNan;
  const uint32_t sign = std::signbit(value) ? kSign : 0;
  const float size = std::abs(value);
  if (size < 0x1p-14F) return sign | static_cast<uint32_t>(std::lrint(size * 0x1p24F));
  const auto bits = std::bit_cast<uint32_t>(size / kBiasRatio);
  const uint32_t rounded = bits + (1U << (kExtraBits - 1)) - 1 + (bits >> kExtraBits & 1U);
  return sign | std::min(rounded >> kExtraBits, kInfinity);
}

float to_float(uint32_t pair, int half) {
  const uint32_t bits = pair >> (16 * half);
  const uint32_t size = bits & (kSign - 1);
  float value = size == kInfinity ? INFINITY : NAN;
  if (size < 0x400) {
    value = static_cast<float>(size) * 0x1p-24F;
  } else if (size < kInfinity) {
    value = std::bit_cast<float>(size << kExtraBits) * kBiasRatio;
  }
  return (bits & kSign) != 0 ? -value : value;
}

uint32_t pack(float low, float high) {
  const auto half = [](float x) { return to_half(std::clamp(x, -kMaxHalf, kMaxHalf)); };
  return half(low) | half(high) << 16;
}

uint32_t multiply_pairs(uint32_t a, uint32_t b) {
  return to_half(to_float(a, 0) * to_float(b, 0)) | to_half(to_float(a, 1) * to_float(b, 1)) << 16;
}

void LoadMatrices::execute(const Lanes<LoadMatrices>& lanes) {
  for (size_t m = 0; m < 4; ++m) {
    Matrix matrix{};
    for (size_t row = 0; row < 8; ++row) {
      std::memcpy(&matrix[4 * row], shared_bytes_at(lanes[8 * m + row]->row, kRowBytes), kRowBytes);
    }
    if (lanes[0]->transposed) matrix = transpose(matrix);
    for (int l = 0; l < kLanes; ++l) lanes[l]->pairs[m] = matrix[l];
  }
}

void StoreMatrices::execute(const Lanes<StoreMatrices>& lanes) {
  for (size_t m = 0; m < 4; ++m) {
    Matrix matrix{};
    for (int l = 0; l < kLanes; ++l) matrix[l] = lanes[l]->pairs[m];
    if (lanes[0]->transposed) matrix = transpose(matrix);
    for (size_t row = 0; row < 8; ++row) {
      std::memcpy(shared_bytes_at(lanes[8 * m + row]->row, kRowBytes), &matrix[4 * row], kRowBytes);
    }
  }
}

void MoveMatrix::execute(const Lanes<MoveMatrix>& lanes) {
  Matrix matrix{};
  for (int l = 0; l < kLanes; ++l) matrix[l] = lanes[l]->pair;
  matrix = transpose(matrix);
  for (int l = 0; l < kLanes; ++l) lanes[l]->pair = matrix[l];
}

void Mma::execute(const Lanes<Mma>& lanes) {
  float left[16][16];
  float right[16][8];
  for (int l = 0; l < kLanes; ++l) {
    for (int half = 0; half < 2; ++half) {
      const int k = l % 4 * 2 + half;
      for (int m = 0; m < 4; ++m) {
        left[l / 4 + m % 2 * 8][k + m / 2 * 8] = to_float(lanes[l]->left[m], half);
      }
      for (int m = 0; m < 2; ++m) right[k + m * 8][l / 4] = to_float(lanes[l]->right[m], half);
    }
  }
  float product[16][8] = {};
  for (int row = 0; row < 16; ++row) {
    for (int k = 0; k < 16; ++k) {
      for (int n = 0; n < 8; ++n) product[row][n] += left[row][k] * right[k][n];
    }
  }
  for (int l = 0; l < kLanes; ++l) {
    for (int i = 0; i < 4; ++i) lanes[l]->sum[i] += product[l / 4 + i / 2 * 8][l % 4 * 2 + i % 2];
  }
}

void Wgmma::execute(const Lanes<Wgmma>& lanes) {
  const Wgmma& first = *lanes[0];
  std::array<std::array<float, 16>, 16> left{};
  const uint32_t first_row = ids.thread.x / kLanes % 4 * 16;
  for (uint32_t row = 0; row < left.size(); ++row) {
    if (first.left_pairs == nullptr) {
      left[row] = terms_of(first.left, first.down_left, first_row + row);
      continue;
    }
    for (int k = 0; k < 16; ++k) {
      left[row][k] =
          to_float(lanes[row % 8 * 4 + k % 8 / 2]->left_pairs[k / 8 * 2 + row / 8], k % 2);
    }
  }
  for (int column = 0; column < first.columns; ++column) {
    const std::array<float, 16> right = terms_of(first.right, first.down_right, column);
    for (int row = 0; row < 16; ++row) {
      lanes[row % 8 * 4 + column % 8 / 2]->sum[column / 8 * 4 + row / 8 * 2 + column % 2] +=
          std::inner_product(right.begin(), right.end(), left[row].begin(), 0.0F);
    }
  }
}

}  // namespace lockstep::emulator
