typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
typedef u16 f16; typedef float f32; typedef double f64;
typedef struct Host { void *(*ask)(struct Host *, i64 buffer, i64 value); } Host;
#define bool _Bool

#ifndef __has_builtin
#define __has_builtin(name) 0
#endif
#define VECTOR(T, lanes) typedef T T##x##lanes __attribute__((vector_size(sizeof(T) * lanes))); \
  typedef T##x##lanes T##x##lanes##_stored __attribute__((aligned(1), may_alias));
typedef char c8; typedef long long c64;
VECTOR(f64, 4)
#define ALL_f64x4(a) ((f64x4){a, a, a, a})
VECTOR(f32, 8)
VECTOR(f32, 4)
static inline __attribute__((always_inline)) f32x4 pick_f32x8_0_1_2_3(f32x8 a, f32x8 b) {
#if defined(__GNUC__) && __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, b, 0, 1, 2, 3);
#endif
  return (f32x4){a[0], a[1], a[2], a[3]};
}
static inline __attribute__((always_inline)) f64x4 f64x4_from_f32x4(f32x4 a) {
#if defined(__AVX2__) && __has_builtin(__builtin_ia32_cvtps2pd256)
  return (f64x4)__builtin_ia32_cvtps2pd256((f32x4)a);
#endif
  return (f64x4){a[0], a[1], a[2], a[3]};
}
static inline __attribute__((always_inline)) f32x4 pick_f32x8_4_5_6_7(f32x8 a, f32x8 b) {
#if defined(__GNUC__) && __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, b, 4, 5, 6, 7);
#endif
  return (f32x4){a[4], a[5], a[6], a[7]};
}
VECTOR(i64, 4)
#define ALL_i64x4(a) ((i64x4){a, a, a, a})
static inline __attribute__((always_inline)) f64x4 select_f64x4(i64x4 a, f64x4 b, f64x4 c) {
#if defined(__AVX__) && __has_builtin(__builtin_ia32_blendvpd256)
  return (f64x4)__builtin_ia32_blendvpd256((f64x4)c, (f64x4)b, (f64x4)a);
#endif
  return (f64x4)(a & (i64x4)b | ~a & (i64x4)c);
}
static inline __attribute__((always_inline)) f64x4 pick_f64x4_2_3_0_1(f64x4 a, f64x4 b) {
#if defined(__GNUC__) && __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, b, 2, 3, 0, 1);
#endif
  return (f64x4){a[2], a[3], a[0], a[1]};
}
static inline __attribute__((always_inline)) f64x4 pick_f64x4_1_0_3_2(f64x4 a, f64x4 b) {
#if defined(__GNUC__) && __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, b, 1, 0, 3, 2);
#endif
  return (f64x4){a[1], a[0], a[3], a[2]};
}

static __attribute__((noinline)) int run(const f32 *restrict input0, f64 *restrict output0, i64 v0, i64 v1, i64 v2, i64 v3, i64 v4, i64 v5, i64 v6, i64 v7, i64 v8, i64 *details, const u8 *cancelled, Host *host) {
  bool v9 = v0 < v1;
  bool v10 = v2 < v3;
  bool v11 = v9 & v10;
  if (v11) {
    i64 v16 = v3 - v2;
    i64 v18 = v16 & (-8L);
    i64 v19 = v2 + v18;
    bool v20 = v2 < v19;
    i64 v94 = v20 ? v2 : v3;
    for (i64 v13 = v0; v13 < v1; v13 += 1) {
      i64 v14 = v8 + v13;
      f64 v15 = output0[v14];
      if (v20) {
        f64x4 v21 = ALL_f64x4(0.0);
        f64x4 v22 = v21;
        f64x4 v23 = v21;
        i64 v25 = 2L * v7;
        bool v26 = v16 <= 1024L;
        i64 v27 = v26 ? v25 : 512L;
        i64 v28 = 8L * v7;
        bool v29 = v16 <= 256L;
        i64 v30 = v29 ? v28 : v27;
        i64 v31 = 32L * v7;
        bool v32 = v16 <= 64L;
        i64 v33 = v32 ? v31 : v30;
        i64 v34 = 128L * v7;
        bool v35 = v16 <= 16L;
        i64 v36 = v35 ? v34 : v33;
        i64 v37 = v13 * v7;
        i64 v38 = v6 + v37;
        for (i64 v24 = v2; v24 < v19; v24 += 8) {
          i64 v39 = v38 + v24;
          i64 v40 = v39 + v36;
          __builtin_prefetch(&input0[v40]);
          f32x8 v41 = *(f32x8_stored *)&input0[v39];
          f32x4 v42 = pick_f32x8_0_1_2_3(v41, v41);
          f64x4 v43 = f64x4_from_f32x4(v42);
          f32x4 v44 = pick_f32x8_4_5_6_7(v41, v41);
          f64x4 v45 = f64x4_from_f32x4(v44);
          f64x4 v46 = v22;
          f64x4 v47 = v23;
          f64x4 v48 = v46 + v43;
          f64x4 v49 = v47 + v45;
          v22 = v48;
          v23 = v49;
        }
        bool v50 = v19 < v3;
        if (v50) {
          i64 v51 = v3 - 8L;
          i64 v58 = v38 + v51;
          i64 v59 = v58 + v36;
          __builtin_prefetch(&input0[v59]);
          f32x8 v60 = *(f32x8_stored *)&input0[v58];
          f32x4 v61 = pick_f32x8_0_1_2_3(v60, v60);
          f64x4 v62 = f64x4_from_f32x4(v61);
          f32x4 v63 = pick_f32x8_4_5_6_7(v60, v60);
          f64x4 v64 = f64x4_from_f32x4(v63);
          f64x4 v65 = v22;
          f64x4 v66 = v23;
          f64x4 v67 = v65 + v62;
          f64x4 v68 = v66 + v64;
          i64x4 v69 = ALL_i64x4(v19);
          i64x4 v70 = (i64x4){0L, 1L, 2L, 3L};
          i64x4 v71 = (i64x4){4L, 5L, 6L, 7L};
          i64x4 v72 = ALL_i64x4(v51);
          i64x4 v73 = v70 + v72;
          i64x4 v74 = v71 + v72;
          i64x4 v75 = (i64x4)(v69 <= v73);
          i64x4 v76 = (i64x4)(v69 <= v74);
          f64x4 v77 = select_f64x4(v75, v67, v65);
          f64x4 v78 = select_f64x4(v76, v68, v66);
          v22 = v77;
          v23 = v78;
        }
        f64x4 v79 = v22;
        f64x4 v80 = v23;
        f64x4 v81 = v79 + v80;
        f64x4 v83 = pick_f64x4_2_3_0_1(v81, v81);
        f64x4 v85 = v81 + v83;
        f64x4 v87 = pick_f64x4_1_0_3_2(v85, v85);
        f64x4 v89 = v85 + v87;
        f64 v91 = v89[0];
        f64 v92 = v15;
        f64 v93 = v92 + v91;
        v15 = v93;
      }
      i64 v96 = v13 * v7;
      i64 v97 = v6 + v96;
      for (i64 v95 = v2; v95 < v94; v95 += 1) {
        i64 v98 = v97 + v95;
        f32 v99 = input0[v98];
        f64 v100 = (f64)v99;
        f64 v101 = v15;
        f64 v102 = v101 + v100;
        v15 = v102;
      }
      f64 v103 = v15;
      output0[v14] = v103;
    }
  }
  return 0;
}

int girih_kernel(void *const *buffers, const i64 *words, i64 *details, const u8 *cancelled, Host *host) {
  return run(buffers[0], buffers[1], words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], words[8], details, cancelled, host);
}
