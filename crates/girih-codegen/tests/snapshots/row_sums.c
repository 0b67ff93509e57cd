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
    i64 v12 = v1 - v0;
    i64 v13 = v12 & (-8L);
    bool v14 = 64L <= v12;
    i64 v15 = v14 ? v13 : 0L;
    i64 v16 = v15 >> ((u64)2L < 64 ? 2L : 64 - 1);
    i64 v32 = v3 - v2;
    i64 v34 = v32 & (-8L);
    i64 v35 = v2 + v34;
    bool v36 = v2 < v35;
    i64 v126 = v36 ? v2 : v3;
    for (i64 v17 = 0L; v17 < v12; v17 += 2) {
      i64 v18 = v17 >> ((u64)1L < 64 ? 1L : 64 - 1);
      i64 v19 = v18 & 3L;
      i64 v20 = v18 >> ((u64)2L < 64 ? 2L : 64 - 1);
      i64 v21 = v19 * v16;
      i64 v22 = v20 * 2L;
      i64 v23 = v21 + v22;
      bool v24 = v17 < v15;
      i64 v25 = v24 ? v23 : v17;
      i64 v26 = v0 + v25;
      i64 v27 = v26 + 2L;
      i64 v28 = v27 < v1 ? v27 : v1;
      for (i64 v29 = v26; v29 < v28; v29 += 1) {
        i64 v30 = v8 + v29;
        f64 v31 = output0[v30];
        if (v36) {
          f64x4 v37 = ALL_f64x4(0.0);
          f64x4 v38 = v37;
          f64x4 v39 = v37;
          i64 v40 = v35 - v2;
          i64 v41 = v40 & (-128L);
          bool v42 = 1024L <= v40;
          i64 v43 = v42 ? v41 : 0L;
          i64 v44 = v43 >> ((u64)2L < 64 ? 2L : 64 - 1);
          i64 v58 = 2L * v7;
          bool v59 = v32 <= 1024L;
          i64 v60 = v59 ? v58 : 128L;
          bool v61 = v32 <= 256L;
          i64 v62 = v61 ? v58 : v60;
          i64 v63 = 8L * v7;
          bool v64 = v32 <= 64L;
          i64 v65 = v64 ? v63 : v62;
          i64 v66 = 32L * v7;
          bool v67 = v32 <= 16L;
          i64 v68 = v67 ? v66 : v65;
          i64 v69 = v29 * v7;
          i64 v70 = v6 + v69;
          for (i64 v45 = 0L; v45 < v40; v45 += 32) {
            i64 v46 = v45 >> ((u64)5L < 64 ? 5L : 64 - 1);
            i64 v47 = v46 & 3L;
            i64 v48 = v46 >> ((u64)2L < 64 ? 2L : 64 - 1);
            i64 v49 = v47 * v44;
            i64 v50 = v48 * 32L;
            i64 v51 = v49 + v50;
            bool v52 = v45 < v43;
            i64 v53 = v52 ? v51 : v45;
            i64 v54 = v2 + v53;
            i64 v55 = v54 + 32L;
            i64 v56 = v55 < v35 ? v55 : v35;
            for (i64 v57 = v54; v57 < v56; v57 += 8) {
              i64 v71 = v70 + v57;
              i64 v72 = v71 + v68;
              __builtin_prefetch(&input0[v72]);
              f32x8 v73 = *(f32x8_stored *)&input0[v71];
              f32x4 v74 = pick_f32x8_0_1_2_3(v73, v73);
              f64x4 v75 = f64x4_from_f32x4(v74);
              f32x4 v76 = pick_f32x8_4_5_6_7(v73, v73);
              f64x4 v77 = f64x4_from_f32x4(v76);
              f64x4 v78 = v38;
              f64x4 v79 = v39;
              f64x4 v80 = v78 + v75;
              f64x4 v81 = v79 + v77;
              v38 = v80;
              v39 = v81;
            }
          }
          bool v82 = v35 < v3;
          if (v82) {
            i64 v83 = v3 - 8L;
            i64 v90 = v70 + v83;
            i64 v91 = v90 + v68;
            __builtin_prefetch(&input0[v91]);
            f32x8 v92 = *(f32x8_stored *)&input0[v90];
            f32x4 v93 = pick_f32x8_0_1_2_3(v92, v92);
            f64x4 v94 = f64x4_from_f32x4(v93);
            f32x4 v95 = pick_f32x8_4_5_6_7(v92, v92);
            f64x4 v96 = f64x4_from_f32x4(v95);
            f64x4 v97 = v38;
            f64x4 v98 = v39;
            f64x4 v99 = v97 + v94;
            f64x4 v100 = v98 + v96;
            i64x4 v101 = ALL_i64x4(v35);
            i64x4 v102 = (i64x4){0L, 1L, 2L, 3L};
            i64x4 v103 = (i64x4){4L, 5L, 6L, 7L};
            i64x4 v104 = ALL_i64x4(v83);
            i64x4 v105 = v102 + v104;
            i64x4 v106 = v103 + v104;
            i64x4 v107 = (i64x4)(v101 <= v105);
            i64x4 v108 = (i64x4)(v101 <= v106);
            f64x4 v109 = select_f64x4(v107, v99, v97);
            f64x4 v110 = select_f64x4(v108, v100, v98);
            v38 = v109;
            v39 = v110;
          }
          f64x4 v111 = v38;
          f64x4 v112 = v39;
          f64x4 v113 = v111 + v112;
          f64x4 v115 = pick_f64x4_2_3_0_1(v113, v113);
          f64x4 v117 = v113 + v115;
          f64x4 v119 = pick_f64x4_1_0_3_2(v117, v117);
          f64x4 v121 = v117 + v119;
          f64 v123 = v121[0];
          f64 v124 = v31;
          f64 v125 = v124 + v123;
          v31 = v125;
        }
        i64 v128 = v29 * v7;
        i64 v129 = v6 + v128;
        for (i64 v127 = v2; v127 < v126; v127 += 1) {
          i64 v130 = v129 + v127;
          f32 v131 = input0[v130];
          f64 v132 = (f64)v131;
          f64 v133 = v31;
          f64 v134 = v133 + v132;
          v31 = v134;
        }
        f64 v135 = v31;
        output0[v30] = v135;
      }
    }
  }
  return 0;
}

int girih_kernel(void *const *buffers, const i64 *words, i64 *details, const u8 *cancelled, Host *host) {
  return run(buffers[0], buffers[1], words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], words[8], details, cancelled, host);
}
