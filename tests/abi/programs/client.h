// What the client programs share: a check, a report, and one convolution's data and answer.
#pragma once

#include <dnnl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(...) check((__VA_ARGS__) ? 1 : 0, #__VA_ARGS__, __LINE__)

static inline void check(int holds, const char* condition, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\n", line, condition);
  exit(1);
}

static inline int runs_on_tilednn(void) { return strstr(dnnl_version()->hash, "tileDNN") != NULL; }

static inline void report(void) {
#ifdef TILEDNN
  const char* headers = "ours";
#else
  const char* headers = "stock";
#endif
  printf("%s headers, %s library\n", headers, runs_on_tilednn() ? "ours" : "stock");
}

// A 3 x 3 convolution with padding 1, bias and ReLU, in nchw and oihw. The values are small
// integers, so every order of summation gives the same result.
enum { kInputs = 19, kOutputs = 35, kSide = 7 };
static float src[kInputs][kSide][kSide];
static float weights[kOutputs][kInputs][3][3];
static float bias[kOutputs];
static float dst[kOutputs][kSide][kSide];

static inline void fill(void* values, size_t bytes) {
  for (size_t i = 0; i < bytes / sizeof(float); ++i) ((float*)values)[i] = (float)(rand() % 9 - 4);
}

static inline void fill_inputs(void) {
  fill(src, sizeof src);
  fill(weights, sizeof weights);
  fill(bias, sizeof bias);
}

static inline void check_result_within(float error) {
  for (int at = 0; at < kOutputs * kSide * kSide; ++at) {
    const int o = at / (kSide * kSide), y = at / kSide % kSide, x = at % kSide;
    float sum = bias[o];
    for (int tap = 0; tap < kInputs * 9; ++tap) {
      const int i = tap / 9, ky = tap / 3 % 3, kx = tap % 3, sy = y + ky - 1, sx = x + kx - 1;
      if (sy >= 0 && sy < kSide && sx >= 0 && sx < kSide)
        sum += src[i][sy][sx] * weights[o][i][ky][kx];
    }
    const float excess = dst[o][y][x] - (sum > 0 ? sum : 0);
    CHECK(-error <= excess && excess <= error);
  }
}

static inline void check_result(void) { check_result_within(0); }
