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
        bool v50 = v7 == v32;
        bool v51 = v50 & v39;
        i64 v52 = 8L - v7;
        i64 v53 = v16 - v16;
        i64 v54 = v51 ? v52 : 0L;
        i64 v55 = v53 * v54;
        i64 v57 = v51 ? 3L : 0L;
        i64 v61 = v16 * v7;
        f32x8 v67 = ALL_f32x8(v22);
        i64 v69 = v19 - v16;
        i64 v70 = v69 * v54;
        i64 v72 = v19 * v7;
        f32x8 v77 = ALL_f32x8(v25);
        i64 v79 = v18 - v16;
        i64 v80 = v79 * v54;
        i64 v82 = v18 * v7;
        f32x8 v87 = ALL_f32x8(v28);
        i64 v89 = v17 - v16;
        i64 v90 = v89 * v54;
        i64 v92 = v17 * v7;
        f32x8 v97 = ALL_f32x8(v31);
        for (i64 v37 = v0; v37 < v35; v37 += 8) {
          i64 v56 = v37 - v0;
          i64 v58 = v56 * v57;
          i64 v59 = v55 + v58;
          i64 v60 = v6 + v37;
          i64 v62 = v60 + v61;
          i64 v63 = v62 + v49;
          i64 v64 = v63 + v59;
          __builtin_prefetch(&input0[v64]);
          f32x8 v66 = *(f32x8_stored *)&input0[v62];
          f32x8 v68 = v66 / v67;
          i64 v71 = v70 + v58;
          i64 v73 = v60 + v72;
          i64 v74 = v73 + v49;
          i64 v75 = v74 + v71;
          __builtin_prefetch(&input0[v75]);
          f32x8 v76 = *(f32x8_stored *)&input0[v73];
          f32x8 v78 = v76 / v77;
          i64 v81 = v80 + v58;
          i64 v83 = v60 + v82;
          i64 v84 = v83 + v49;
          i64 v85 = v84 + v81;
          __builtin_prefetch(&input0[v85]);
          f32x8 v86 = *(f32x8_stored *)&input0[v83];
          f32x8 v88 = v86 / v87;
          i64 v91 = v90 + v58;
          i64 v93 = v60 + v92;
          i64 v94 = v93 + v49;
          i64 v95 = v94 + v91;
          __builtin_prefetch(&input0[v95]);
          f32x8 v96 = *(f32x8_stored *)&input0[v93];
          f32x8 v98 = v96 / v97;
          i64 v99 = v9 + v37;
          f32x8 v100 = *(f32x8_stored *)&output0[v99];
          f32x8 v101 = max_f32x8(v100, v68);
          f32x8 v102 = max_f32x8(v101, v78);
          f32x8 v103 = max_f32x8(v102, v88);
          f32x8 v104 = max_f32x8(v103, v98);
          *(f32x8_stored *)&output0[v99] = v104;
        }
      }
      i64 v107 = v16 * v7;
      i64 v111 = v19 * v7;
      i64 v115 = v18 * v7;
      i64 v119 = v17 * v7;
      for (i64 v105 = v35; v105 < v1; v105 += 1) {
        i64 v106 = v6 + v105;
        i64 v108 = v106 + v107;
        f32 v109 = input0[v108];
        f32 v110 = v109 / v22;
        i64 v112 = v106 + v111;
        f32 v113 = input0[v112];
        f32 v114 = v113 / v25;
        i64 v116 = v106 + v115;
        f32 v117 = input0[v116];
        f32 v118 = v117 / v28;
        i64 v120 = v106 + v119;
        f32 v121 = input0[v120];
        f32 v122 = v121 / v31;
        i64 v123 = v9 + v105;
        f32 v124 = output0[v123];
        f32 v125 = v124 != v124 ? v124 + v124 : v124 > v110 ? v124 : v110;
        f32 v126 = v125 != v125 ? v125 + v125 : v125 > v114 ? v125 : v114;
        f32 v127 = v126 != v126 ? v126 + v126 : v126 > v118 ? v126 : v118;
        f32 v128 = v127 != v127 ? v127 + v127 : v127 > v122 ? v127 : v122;
        output0[v123] = v128;
      }
    }
    for (i64 v129 = v15; v129 < v3; v129 += 1) {
      i64 v130 = v8 + v129;
      f32 v131 = input1[v130];
      f32 v132 = __builtin_sqrtf(v131);
      if (v36) {
        i64 v134 = 4L * v7;
        bool v135 = v32 <= 1024L;
        i64 v136 = v135 ? v134 : 512L;
        i64 v137 = 8L * v7;
        bool v138 = v32 <= 256L;
        i64 v139 = v138 ? v137 : v136;
        i64 v140 = 32L * v7;
        bool v141 = v32 <= 64L;
        i64 v142 = v141 ? v140 : v139;
        i64 v143 = 128L * v7;
        bool v144 = v32 <= 16L;
        i64 v145 = v144 ? v143 : v142;
        i64 v147 = v129 * v7;
        f32x8 v151 = ALL_f32x8(v132);
        for (i64 v133 = v0; v133 < v35; v133 += 8) {
          i64 v146 = v6 + v133;
          i64 v148 = v146 + v147;
          i64 v149 = v148 + v145;
          __builtin_prefetch(&input0[v149]);
          f32x8 v150 = *(f32x8_stored *)&input0[v148];
          f32x8 v152 = v150 / v151;
          i64 v153 = v9 + v133;
          f32x8 v154 = *(f32x8_stored *)&output0[v153];
          f32x8 v155 = max_f32x8(v154, v152);
          *(f32x8_stored *)&output0[v153] = v155;
        }
      }
      i64 v158 = v129 * v7;
      for (i64 v156 = v35; v156 < v1; v156 += 1) {
        i64 v157 = v6 + v156;
        i64 v159 = v157 + v158;
        f32 v160 = input0[v159];
        f32 v161 = v160 / v132;
        i64 v162 = v9 + v156;
        f32 v163 = output0[v162];
        f32 v164 = v163 != v163 ? v163 + v163 : v163 > v161 ? v163 : v161;
        output0[v162] = v164;
      }
    }
  }
  return 0;
}

int girih_kernel(void *const *buffers, const i64 *words, i64 *details, const u8 *cancelled, Host *host) {
  return run(buffers[0], buffers[1], buffers[2], words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], words[8], words[9], details, cancelled, host);
}
