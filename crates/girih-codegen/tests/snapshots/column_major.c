typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
typedef u16 f16; typedef float f32; typedef double f64;
typedef struct Host { void *(*ask)(struct Host *, i64 buffer, i64 value); } Host;
#define bool _Bool

static __attribute__((noinline)) int run(const f32 *restrict input0, const f32 *restrict input1, f32 *restrict output0, i64 v0, i64 v1, i64 v2, i64 v3, i64 v4, i64 v5, i64 v6, i64 v7, i64 v8, i64 v9, i64 *details, const u8 *cancelled, Host *host) {
  bool v10 = v0 < v1;
  bool v11 = v2 < v3;
  bool v12 = v10 & v11;
  if (v12) {
    for (i64 v13 = v2; v13 < v3; v13 += 1) {
      i64 v14 = v8 + v13;
      f32 v15 = input1[v14];
      f32 v16 = __builtin_sqrtf(v15);
      #pragma omp simd
      for (i64 v17 = v0; v17 < v1; v17 += 1) {
        i64 v18 = v6 + v17;
        i64 v19 = v13 * v7;
        i64 v20 = v18 + v19;
        f32 v21 = input0[v20];
        f32 v22 = v21 / v16;
        i64 v23 = v9 + v17;
        f32 v24 = output0[v23];
        f32 v25 = (v24 > v22) | (v24 != v24) ? v24 : v22;
        output0[v23] = v25;
      }
    }
  }
  return 0;
}

int girih_kernel(void *const *buffers, const i64 *words, i64 *details, const u8 *cancelled, Host *host) {
  return run(buffers[0], buffers[1], buffers[2], words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], words[8], words[9], details, cancelled, host);
}
