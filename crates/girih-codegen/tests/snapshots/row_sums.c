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
    i64 v15 = v3 - v2;
    i64 v17 = v15 & (-8L);
    i64 v18 = v2 + v17;
    bool v19 = v2 < v18;
    i64 v79 = v19 ? v2 : v3;
    for (i64 v12 = v0; v12 < v1; v12 += 1) {
      i64 v13 = v8 + v12;
      f64 v14 = output0[v13];
      if (v19) {
        f64x4 v20 = ALL_f64x4(0.0);
        f64x4 v21 = v20;
        f64x4 v22 = v20;
        i64 v24 = v12 * v7;
        i64 v25 = v6 + v24;
        for (i64 v23 = v2; v23 < v18; v23 += 8) {
          i64 v26 = v25 + v23;
          f32x8 v27 = *(f32x8_stored *)&input0[v26];
          f32x4 v28 = pick_f32x8_0_1_2_3(v27, v27);
          f64x4 v29 = f64x4_from_f32x4(v28);
          f32x4 v30 = pick_f32x8_4_5_6_7(v27, v27);
          f64x4 v31 = f64x4_from_f32x4(v30);
          f64x4 v32 = v21;
          f64x4 v33 = v22;
          f64x4 v34 = v32 + v29;
          f64x4 v35 = v33 + v31;
          v21 = v34;
          v22 = v35;
        }
        bool v36 = v18 < v3;
        if (v36) {
          i64 v37 = v3 - 8L;
          i64 v44 = v25 + v37;
          f32x8 v45 = *(f32x8_stored *)&input0[v44];
          f32x4 v46 = pick_f32x8_0_1_2_3(v45, v45);
          f64x4 v47 = f64x4_from_f32x4(v46);
          f32x4 v48 = pick_f32x8_4_5_6_7(v45, v45);
          f64x4 v49 = f64x4_from_f32x4(v48);
          f64x4 v50 = v21;
          f64x4 v51 = v22;
          f64x4 v52 = v50 + v47;
          f64x4 v53 = v51 + v49;
          i64x4 v54 = ALL_i64x4(v18);
          i64x4 v55 = (i64x4){0L, 1L, 2L, 3L};
          i64x4 v56 = (i64x4){4L, 5L, 6L, 7L};
          i64x4 v57 = ALL_i64x4(v37);
          i64x4 v58 = v55 + v57;
          i64x4 v59 = v56 + v57;
          i64x4 v60 = (i64x4)(v54 <= v58);
          i64x4 v61 = (i64x4)(v54 <= v59);
          f64x4 v62 = select_f64x4(v60, v52, v50);
          f64x4 v63 = select_f64x4(v61, v53, v51);
          v21 = v62;
          v22 = v63;
        }
        f64x4 v64 = v21;
        f64x4 v65 = v22;
        f64x4 v66 = v64 + v65;
        f64x4 v68 = pick_f64x4_2_3_0_1(v66, v66);
        f64x4 v70 = v66 + v68;
        f64x4 v72 = pick_f64x4_1_0_3_2(v70, v70);
        f64x4 v74 = v70 + v72;
        f64 v76 = v74[0];
        f64 v77 = v14;
        f64 v78 = v77 + v76;
        v14 = v78;
      }
      i64 v81 = v12 * v7;
      i64 v82 = v6 + v81;
      for (i64 v80 = v2; v80 < v79; v80 += 1) {
        i64 v83 = v82 + v80;
        f32 v84 = input0[v83];
        f64 v85 = (f64)v84;
        f64 v86 = v14;
        f64 v87 = v86 + v85;
        v14 = v87;
      }
      f64 v88 = v14;
      output0[v13] = v88;
    }
  }
  return 0;
}

int girih_kernel(void *const *buffers, const i64 *words, i64 *details, const u8 *cancelled, Host *host) {
  return run(buffers[0], buffers[1], words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], words[8], details, cancelled, host);
}
