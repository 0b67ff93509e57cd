typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
typedef u16 f16; typedef float f32; typedef double f64;
typedef struct Host { void *(*ask)(struct Host *, i64 buffer, i64 value); } Host;
#define bool _Bool

static __attribute__((noinline)) int run(const f32 *restrict input0, f64 *restrict output0, i64 v0, i64 v1, i64 v2, i64 v3, i64 v4, i64 v5, i64 v6, i64 v7, i64 v8, i64 *details, const u8 *cancelled, Host *host) {
  f64 local2[16];
  bool v9 = v0 < v1;
  bool v10 = v2 < v3;
  bool v11 = v9 & v10;
  if (v11) {
    i64 v12 = v3 - v2;
    i64 v13 = v12 & (-16L);
    i64 v14 = v2 + v13;
    for (i64 v15 = v0; v15 < v1; v15 += 1) {
      i64 v16 = v8 + v15;
      f64 v17 = output0[v16];
      #pragma omp simd
      for (i64 v18 = 0L; v18 < 16L; v18 += 1) {
        local2[v18] = 0.0;
      }
      for (i64 v19 = v2; v19 < v14; v19 += 16) {
        #pragma omp simd
        for (i64 v20 = 0L; v20 < 16L; v20 += 1) {
          i64 v21 = v19 + v20;
          i64 v22 = v15 * v7;
          i64 v23 = v6 + v22;
          i64 v24 = v23 + v21;
          f32 v25 = input0[v24];
          f64 v26 = (f64)v25;
          f64 v27 = local2[v20];
          f64 v28 = v27 + v26;
          local2[v20] = v28;
        }
      }
      for (i64 v29 = v14; v29 < v3; v29 += 1) {
        i64 v30 = v15 * v7;
        i64 v31 = v6 + v30;
        i64 v32 = v31 + v29;
        f32 v33 = input0[v32];
        f64 v34 = (f64)v33;
        f64 v35 = v17;
        f64 v36 = v35 + v34;
        v17 = v36;
      }
      bool v37 = v2 < v14;
      if (v37) {
        #pragma omp simd
        for (i64 v38 = 0L; v38 < 8L; v38 += 1) {
          i64 v39 = v38 + 8L;
          f64 v40 = local2[v39];
          f64 v41 = local2[v38];
          f64 v42 = v41 + v40;
          local2[v38] = v42;
        }
        #pragma omp simd
        for (i64 v43 = 0L; v43 < 4L; v43 += 1) {
          i64 v44 = v43 + 4L;
          f64 v45 = local2[v44];
          f64 v46 = local2[v43];
          f64 v47 = v46 + v45;
          local2[v43] = v47;
        }
        #pragma omp simd
        for (i64 v48 = 0L; v48 < 2L; v48 += 1) {
          i64 v49 = v48 + 2L;
          f64 v50 = local2[v49];
          f64 v51 = local2[v48];
          f64 v52 = v51 + v50;
          local2[v48] = v52;
        }
        f64 v53 = local2[1L];
        f64 v54 = local2[0L];
        f64 v55 = v54 + v53;
        local2[0L] = v55;
        f64 v56 = local2[0L];
        f64 v57 = v17;
        f64 v58 = v57 + v56;
        v17 = v58;
      }
      f64 v59 = v17;
      output0[v16] = v59;
    }
  }
  return 0;
}

int girih_kernel(void *const *buffers, const i64 *words, i64 *details, const u8 *cancelled, Host *host) {
  return run(buffers[0], buffers[1], words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], words[8], details, cancelled, host);
}
