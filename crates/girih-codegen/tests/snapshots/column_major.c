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
VECTOR(f32, 8)
#define ALL_f32x8(a) ((f32x8){a, a, a, a, a, a, a, a})
VECTOR(i32, 8)
static inline __attribute__((always_inline)) f32x8 select_f32x8(i32x8 a, f32x8 b, f32x8 c) {
#if defined(__AVX__) && __has_builtin(__builtin_ia32_blendvps256)
  return (f32x8)__builtin_ia32_blendvps256((f32x8)c, (f32x8)b, (f32x8)a);
#endif
  return (f32x8)(a & (i32x8)b | ~a & (i32x8)c);
}
static inline __attribute__((always_inline)) f32x8 max_f32x8(f32x8 a, f32x8 b) {
#if defined(__AVX__) && __has_builtin(__builtin_ia32_maxps256)
  return select_f32x8((i32x8)(a != a), a, __builtin_ia32_maxps256(a, b));
#endif
  return select_f32x8((i32x8)((a > b) | (a != a)), a, b);
}

static __attribute__((noinline)) int run(const f32 *restrict input0, const f32 *restrict input1, f32 *restrict output0, i64 v0, i64 v1, i64 v2, i64 v3, i64 v4, i64 v5, i64 v6, i64 v7, i64 v8, i64 v9, i64 *details, const u8 *cancelled, Host *host) {
  bool v10 = v0 < v1;
  bool v11 = v2 < v3;
  bool v12 = v10 & v11;
  if (v12) {
    i64 v13 = v3 - v2;
    i64 v14 = v13 & (-4L);
    i64 v15 = v2 + v14;
    i64 v32 = v1 - v0;
    i64 v34 = v32 & (-8L);
    i64 v35 = v0 + v34;
    bool v36 = v0 < v35;
    for (i64 v16 = v2; v16 < v15; v16 += 4) {
      i64 v17 = v16 + 3L;
      i64 v18 = v16 + 2L;
      i64 v19 = v16 + 1L;
      i64 v20 = v8 + v16;
      f32 v21 = input1[v20];
      f32 v22 = __builtin_sqrtf(v21);
      i64 v23 = v8 + v19;
      f32 v24 = input1[v23];
      f32 v25 = __builtin_sqrtf(v24);
      i64 v26 = v8 + v18;
      f32 v27 = input1[v26];
      f32 v28 = __builtin_sqrtf(v27);
      i64 v29 = v8 + v17;
      f32 v30 = input1[v29];
      f32 v31 = __builtin_sqrtf(v30);
      if (v36) {
        i64 v38 = 4L * v7;
        bool v39 = v32 <= 1024L;
        i64 v40 = v39 ? v38 : 512L;
        i64 v41 = 8L * v7;
        bool v42 = v32 <= 256L;
        i64 v43 = v42 ? v41 : v40;
        i64 v44 = 32L * v7;
        bool v45 = v32 <= 64L;
        i64 v46 = v45 ? v44 : v43;
        i64 v47 = 128L * v7;
        bool v48 = v32 <= 16L;
        i64 v49 = v48 ? v47 : v46;
        i64 v51 = v16 * v7;
        f32x8 v55 = ALL_f32x8(v22);
        i64 v57 = v19 * v7;
        f32x8 v61 = ALL_f32x8(v25);
        i64 v63 = v18 * v7;
        f32x8 v67 = ALL_f32x8(v28);
        i64 v69 = v17 * v7;
        f32x8 v73 = ALL_f32x8(v31);
        for (i64 v37 = v0; v37 < v35; v37 += 8) {
          i64 v50 = v6 + v37;
          i64 v52 = v50 + v51;
          i64 v53 = v52 + v49;
          __builtin_prefetch(&input0[v53]);
          f32x8 v54 = *(f32x8_stored *)&input0[v52];
          f32x8 v56 = v54 / v55;
          i64 v58 = v50 + v57;
          i64 v59 = v58 + v49;
          __builtin_prefetch(&input0[v59]);
          f32x8 v60 = *(f32x8_stored *)&input0[v58];
          f32x8 v62 = v60 / v61;
          i64 v64 = v50 + v63;
          i64 v65 = v64 + v49;
          __builtin_prefetch(&input0[v65]);
          f32x8 v66 = *(f32x8_stored *)&input0[v64];
          f32x8 v68 = v66 / v67;
          i64 v70 = v50 + v69;
          i64 v71 = v70 + v49;
          __builtin_prefetch(&input0[v71]);
          f32x8 v72 = *(f32x8_stored *)&input0[v70];
          f32x8 v74 = v72 / v73;
          i64 v75 = v9 + v37;
          f32x8 v76 = *(f32x8_stored *)&output0[v75];
          f32x8 v77 = max_f32x8(v76, v56);
          f32x8 v78 = max_f32x8(v77, v62);
          f32x8 v79 = max_f32x8(v78, v68);
          f32x8 v80 = max_f32x8(v79, v74);
          *(f32x8_stored *)&output0[v75] = v80;
        }
      }
      i64 v83 = v16 * v7;
      i64 v87 = v19 * v7;
      i64 v91 = v18 * v7;
      i64 v95 = v17 * v7;
      for (i64 v81 = v35; v81 < v1; v81 += 1) {
        i64 v82 = v6 + v81;
        i64 v84 = v82 + v83;
        f32 v85 = input0[v84];
        f32 v86 = v85 / v22;
        i64 v88 = v82 + v87;
        f32 v89 = input0[v88];
        f32 v90 = v89 / v25;
        i64 v92 = v82 + v91;
        f32 v93 = input0[v92];
        f32 v94 = v93 / v28;
        i64 v96 = v82 + v95;
        f32 v97 = input0[v96];
        f32 v98 = v97 / v31;
        i64 v99 = v9 + v81;
        f32 v100 = output0[v99];
        f32 v101 = v100 != v100 ? v100 + v100 : v100 > v86 ? v100 : v86;
        f32 v102 = v101 != v101 ? v101 + v101 : v101 > v90 ? v101 : v90;
        f32 v103 = v102 != v102 ? v102 + v102 : v102 > v94 ? v102 : v94;
        f32 v104 = v103 != v103 ? v103 + v103 : v103 > v98 ? v103 : v98;
        output0[v99] = v104;
      }
    }
    for (i64 v105 = v15; v105 < v3; v105 += 1) {
      i64 v106 = v8 + v105;
      f32 v107 = input1[v106];
      f32 v108 = __builtin_sqrtf(v107);
      if (v36) {
        i64 v110 = 4L * v7;
        bool v111 = v32 <= 1024L;
        i64 v112 = v111 ? v110 : 512L;
        i64 v113 = 8L * v7;
        bool v114 = v32 <= 256L;
        i64 v115 = v114 ? v113 : v112;
        i64 v116 = 32L * v7;
        bool v117 = v32 <= 64L;
        i64 v118 = v117 ? v116 : v115;
        i64 v119 = 128L * v7;
        bool v120 = v32 <= 16L;
        i64 v121 = v120 ? v119 : v118;
        i64 v123 = v105 * v7;
        f32x8 v127 = ALL_f32x8(v108);
        for (i64 v109 = v0; v109 < v35; v109 += 8) {
          i64 v122 = v6 + v109;
          i64 v124 = v122 + v123;
          i64 v125 = v124 + v121;
          __builtin_prefetch(&input0[v125]);
          f32x8 v126 = *(f32x8_stored *)&input0[v124];
          f32x8 v128 = v126 / v127;
          i64 v129 = v9 + v109;
          f32x8 v130 = *(f32x8_stored *)&output0[v129];
          f32x8 v131 = max_f32x8(v130, v128);
          *(f32x8_stored *)&output0[v129] = v131;
        }
      }
      i64 v134 = v105 * v7;
      for (i64 v132 = v35; v132 < v1; v132 += 1) {
        i64 v133 = v6 + v132;
        i64 v135 = v133 + v134;
        f32 v136 = input0[v135];
        f32 v137 = v136 / v108;
        i64 v138 = v9 + v132;
        f32 v139 = output0[v138];
        f32 v140 = v139 != v139 ? v139 + v139 : v139 > v137 ? v139 : v137;
        output0[v138] = v140;
      }
    }
  }
  return 0;
}

int girih_kernel(void *const *buffers, const i64 *words, i64 *details, const u8 *cancelled, Host *host) {
  return run(buffers[0], buffers[1], buffers[2], words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], words[8], words[9], details, cancelled, host);
}
