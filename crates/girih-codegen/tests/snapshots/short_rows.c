typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
typedef u16 f16; typedef float f32; typedef double f64;
typedef struct Host { void *(*ask)(struct Host *, i64 buffer, i64 value); } Host;
#define bool _Bool

static __attribute__((noinline)) int run(const f64 *restrict input0, const f64 *restrict input1, f64 *restrict output0, i64 v0, i64 v1, i64 v2, i64 v3, i64 v4, i64 v5, i64 v6, i64 *details, const u8 *cancelled, Host *host) {
  bool v7 = v0 < v1;
  if (v7) {
    #pragma omp simd
    for (i64 v8 = v0; v8 < v1; v8 += 1) {
      f64 v9 = 0.0;
      v9 = 0.0;
      f64 v10 = v9;
      #pragma GCC unroll 1024
      for (i64 v11 = 0L; v11 < 3L; v11 += 1) {
        i64 v12 = v8 * v4;
        i64 v13 = v3 + v12;
        i64 v14 = v13 + v11;
        f64 v15 = input0[v14];
        i64 v16 = v5 + v11;
        f64 v17 = input1[v16];
        f64 v18 = v15 * v17;
        f64 v19 = v10;
        f64 v20 = v19 + v18;
        v10 = v20;
      }
      f64 v21 = v10;
      v9 = v21;
      f64 v22 = v9;
      i64 v23 = v6 + v8;
      output0[v23] = v22;
    }
  }
  return 0;
}

int girih_kernel(void *const *buffers, const i64 *words, i64 *details, const u8 *cancelled, Host *host) {
  return run(buffers[0], buffers[1], buffers[2], words[0], words[1], words[2], words[3], words[4], words[5], words[6], details, cancelled, host);
}
