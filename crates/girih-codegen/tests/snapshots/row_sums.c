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
    bool v13 = 64L <= v12;
    i64 v14 = v3 - v2;
    bool v15 = v14 <= 128L;
    bool v16 = v13 & v15;
    i64 v17 = v12 & (-8L);
    i64 v18 = v16 ? v17 : 0L;
    i64 v19 = v18 >> ((u64)2L < 64 ? 2L : 64 - 1);
    bool v35 = 1024L <= v14;
    i64 v37 = v14 & (-8L);
    i64 v38 = v2 + v37;
    bool v39 = v2 < v38;
    i64 v134 = v39 ? v2 : v3;
    for (i64 v20 = 0L; v20 < v12; v20 += 2) {
      i64 v21 = v20 >> ((u64)1L < 64 ? 1L : 64 - 1);
      i64 v22 = v21 & 3L;
      i64 v23 = v21 >> ((u64)2L < 64 ? 2L : 64 - 1);
      i64 v24 = v22 * v19;
      i64 v25 = v23 * 2L;
      i64 v26 = v24 + v25;
      bool v27 = v20 < v18;
      i64 v28 = v27 ? v26 : v20;
      i64 v29 = v0 + v28;
      i64 v30 = v29 + 2L;
      i64 v31 = v30 < v1 ? v30 : v1;
      for (i64 v32 = v29; v32 < v31; v32 += 1) {
        i64 v33 = v8 + v32;
        f64 v34 = output0[v33];
        if (v39) {
          f64x4 v40 = ALL_f64x4(0.0);
          f64x4 v41 = v40;
          f64x4 v42 = v40;
          i64 v43 = v38 - v2;
          i64 v44 = v43 & (-128L);
          i64 v45 = v35 ? v44 : 0L;
          i64 v46 = v45 >> ((u64)2L < 64 ? 2L : 64 - 1);
          i64 v60 = v35 ? 128L : 512L;
          i64 v61 = v16 ? 2L : 2L;
          i64 v62 = v61 * v7;
          bool v63 = v14 <= 1024L;
          i64 v64 = v63 ? v62 : v60;
          i64 v65 = v16 ? 2L : 8L;
          i64 v66 = v65 * v7;
          bool v67 = v14 <= 256L;
          i64 v68 = v67 ? v66 : v64;
          i64 v69 = v16 ? 8L : 32L;
          i64 v70 = v69 * v7;
          bool v71 = v14 <= 64L;
          i64 v72 = v71 ? v70 : v68;
          i64 v73 = v16 ? 32L : 128L;
          i64 v74 = v73 * v7;
          bool v75 = v14 <= 16L;
          i64 v76 = v75 ? v74 : v72;
          i64 v77 = v32 * v7;
          i64 v78 = v6 + v77;
          for (i64 v47 = 0L; v47 < v43; v47 += 32) {
            i64 v48 = v47 >> ((u64)5L < 64 ? 5L : 64 - 1);
            i64 v49 = v48 & 3L;
            i64 v50 = v48 >> ((u64)2L < 64 ? 2L : 64 - 1);
            i64 v51 = v49 * v46;
            i64 v52 = v50 * 32L;
            i64 v53 = v51 + v52;
            bool v54 = v47 < v45;
            i64 v55 = v54 ? v53 : v47;
            i64 v56 = v2 + v55;
            i64 v57 = v56 + 32L;
            i64 v58 = v57 < v38 ? v57 : v38;
            for (i64 v59 = v56; v59 < v58; v59 += 8) {
              i64 v79 = v78 + v59;
              i64 v80 = v79 + v76;
              __builtin_prefetch(&input0[v80]);
              f32x8 v81 = *(f32x8_stored *)&input0[v79];
              f32x4 v82 = pick_f32x8_0_1_2_3(v81, v81);
              f64x4 v83 = f64x4_from_f32x4(v82);
              f32x4 v84 = pick_f32x8_4_5_6_7(v81, v81);
              f64x4 v85 = f64x4_from_f32x4(v84);
              f64x4 v86 = v41;
              f64x4 v87 = v42;
              f64x4 v88 = v86 + v83;
              f64x4 v89 = v87 + v85;
              v41 = v88;
              v42 = v89;
            }
          }
          bool v90 = v38 < v3;
          if (v90) {
            i64 v91 = v3 - 8L;
            i64 v98 = v78 + v91;
            i64 v99 = v98 + v76;
            __builtin_prefetch(&input0[v99]);
            f32x8 v100 = *(f32x8_stored *)&input0[v98];
            f32x4 v101 = pick_f32x8_0_1_2_3(v100, v100);
            f64x4 v102 = f64x4_from_f32x4(v101);
            f32x4 v103 = pick_f32x8_4_5_6_7(v100, v100);
            f64x4 v104 = f64x4_from_f32x4(v103);
            f64x4 v105 = v41;
            f64x4 v106 = v42;
            f64x4 v107 = v105 + v102;
            f64x4 v108 = v106 + v104;
            i64x4 v109 = ALL_i64x4(v38);
            i64x4 v110 = (i64x4){0L, 1L, 2L, 3L};
            i64x4 v111 = (i64x4){4L, 5L, 6L, 7L};
            i64x4 v112 = ALL_i64x4(v91);
            i64x4 v113 = v110 + v112;
            i64x4 v114 = v111 + v112;
            i64x4 v115 = (i64x4)(v109 <= v113);
            i64x4 v116 = (i64x4)(v109 <= v114);
            f64x4 v117 = select_f64x4(v115, v107, v105);
            f64x4 v118 = select_f64x4(v116, v108, v106);
            v41 = v117;
            v42 = v118;
          }
          f64x4 v119 = v41;
          f64x4 v120 = v42;
          f64x4 v121 = v119 + v120;
          f64x4 v123 = pick_f64x4_2_3_0_1(v121, v121);
          f64x4 v125 = v121 + v123;
          f64x4 v127 = pick_f64x4_1_0_3_2(v125, v125);
          f64x4 v129 = v125 + v127;
          f64 v131 = v129[0];
          f64 v132 = v34;
          f64 v133 = v132 + v131;
          v34 = v133;
        }
        i64 v136 = v32 * v7;
        i64 v137 = v6 + v136;
        for (i64 v135 = v2; v135 < v134; v135 += 1) {
          i64 v138 = v137 + v135;
          f32 v139 = input0[v138];
          f64 v140 = (f64)v139;
          f64 v141 = v34;
          f64 v142 = v141 + v140;
          v34 = v142;
        }
        f64 v143 = v34;
        output0[v33] = v143;
      }
    }
  }
  return 0;
}

int girih_kernel(void *const *buffers, const i64 *words, i64 *details, const u8 *cancelled, Host *host) {
  return run(buffers[0], buffers[1], words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], words[8], details, cancelled, host);
}
