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
VECTOR(i64, 4)
static inline __attribute__((always_inline)) f64x4 fma_f64x4(f64x4 a, f64x4 b, f64x4 c) {
#if defined(__FMA__) && __has_builtin(__builtin_ia32_vfmaddpd256)
  return __builtin_ia32_vfmaddpd256(a, b, c);
#endif
  return (f64x4){__builtin_fma(a[0], b[0], c[0]), __builtin_fma(a[1], b[1], c[1]), __builtin_fma(a[2], b[2], c[2]), __builtin_fma(a[3], b[3], c[3])};
}
static inline __attribute__((always_inline)) f64x4 select_f64x4(i64x4 a, f64x4 b, f64x4 c) {
#if defined(__AVX__) && __has_builtin(__builtin_ia32_blendvpd256)
  return (f64x4)__builtin_ia32_blendvpd256((f64x4)c, (f64x4)b, (f64x4)a);
#endif
  return (f64x4)(a & (i64x4)b | ~a & (i64x4)c);
}
static inline __attribute__((always_inline)) f64x4 min_f64x4(f64x4 a, f64x4 b) {
#if defined(__AVX__) && __has_builtin(__builtin_ia32_minpd256)
  return select_f64x4((i64x4)(a != a), a, __builtin_ia32_minpd256(a, b));
#endif
  return select_f64x4((i64x4)((a < b) | (a != a)), a, b);
}

static __attribute__((noinline)) int run(const f64 *restrict input0, const f64 *restrict input1, f64 *restrict output0, i64 v0, i64 v1, i64 v2, i64 v3, i64 v4, i64 v5, i64 v6, i64 v7, i64 *details, const u8 *cancelled, Host *host) {
  f64 local3[96] __attribute__((aligned(64)));
  f64 local4[8] __attribute__((aligned(64)));
  bool v8 = v0 < v1;
  if (v8) {
    i64 v14 = v1 - 8L;
    i64 v15 = v14 > v0 ? v14 : v0;
    f64x4 v66 = ALL_f64x4(0.0);
    f64x4 v69 = ALL_f64x4(__builtin_inf());
    for (i64 v13 = v0; v13 < v1; v13 += 8) {
      i64 v16 = v13 < v15 ? v13 : v15;
      i64 v17 = v1 - v16;
      i64 v18 = v17 < 8L ? v17 : 8L;
      i64 v19 = v18 - 1L;
      i64 v30 = v16 * v4;
      i64 v31 = v3 + v30;
      i64 v34 = 1L < v19 ? 1L : v19;
      i64 v35 = v34 * v4;
      i64 v38 = 2L < v19 ? 2L : v19;
      i64 v39 = v38 * v4;
      i64 v42 = 3L < v19 ? 3L : v19;
      i64 v43 = v42 * v4;
      i64 v46 = 4L < v19 ? 4L : v19;
      i64 v47 = v46 * v4;
      i64 v50 = 5L < v19 ? 5L : v19;
      i64 v51 = v50 * v4;
      i64 v54 = 6L < v19 ? 6L : v19;
      i64 v55 = v54 * v4;
      i64 v58 = 7L < v19 ? 7L : v19;
      i64 v59 = v58 * v4;
      for (i64 v29 = 0L; v29 < 12L; v29 += 1) {
        i64 v32 = v31 + v29;
        f64 v33 = input0[v32];
        i64 v36 = v32 + v35;
        f64 v37 = input0[v36];
        i64 v40 = v32 + v39;
        f64 v41 = input0[v40];
        i64 v44 = v32 + v43;
        f64 v45 = input0[v44];
        i64 v48 = v32 + v47;
        f64 v49 = input0[v48];
        i64 v52 = v32 + v51;
        f64 v53 = input0[v52];
        i64 v56 = v32 + v55;
        f64 v57 = input0[v56];
        i64 v60 = v32 + v59;
        f64 v61 = input0[v60];
        f64x4 v62 = (f64x4){v33, v37, v41, v45};
        f64x4 v63 = (f64x4){v49, v53, v57, v61};
        i64 v64 = v29 * 8L;
        *(f64x4_stored *)&local3[v64] = v62;
        i64 v65 = v64 + 4L;
        *(f64x4_stored *)&local3[v65] = v63;
      }
      f64x4 v67 = v66;
      f64x4 v68 = v66;
      v67 = v69;
      v68 = v69;
      f64x4 v70 = v67;
      f64x4 v71 = v68;
      f64x4 v72 = v70;
      f64x4 v73 = v71;
      i64 v79 = v31 + 96L;
      for (i64 v74 = 0L; v74 < 12L; v74 += 4) {
        i64 v75 = v74 + 3L;
        i64 v76 = v74 + 2L;
        i64 v77 = v74 + 1L;
        i64 v78 = v74 * 8L;
        i64 v80 = v79 + v78;
        __builtin_prefetch(&input0[v80]);
        f64x4 v81 = v66;
        f64x4 v82 = v66;
        v81 = v66;
        v82 = v66;
        f64x4 v83 = v81;
        f64x4 v84 = v82;
        f64x4 v85 = v83;
        f64x4 v86 = v84;
        i64 v87 = v77 * 8L;
        i64 v88 = v79 + v87;
        __builtin_prefetch(&input0[v88]);
        f64x4 v89 = v66;
        f64x4 v90 = v66;
        v89 = v66;
        v90 = v66;
        f64x4 v91 = v89;
        f64x4 v92 = v90;
        f64x4 v93 = v91;
        f64x4 v94 = v92;
        i64 v95 = v76 * 8L;
        i64 v96 = v79 + v95;
        __builtin_prefetch(&input0[v96]);
        f64x4 v97 = v66;
        f64x4 v98 = v66;
        v97 = v66;
        v98 = v66;
        f64x4 v99 = v97;
        f64x4 v100 = v98;
        f64x4 v101 = v99;
        f64x4 v102 = v100;
        i64 v103 = v75 * 8L;
        i64 v104 = v79 + v103;
        __builtin_prefetch(&input0[v104]);
        f64x4 v105 = v66;
        f64x4 v106 = v66;
        v105 = v66;
        v106 = v66;
        f64x4 v107 = v105;
        f64x4 v108 = v106;
        f64x4 v109 = v107;
        f64x4 v110 = v108;
        i64 v116 = v74 * v6;
        i64 v117 = v5 + v116;
        i64 v131 = v77 * v6;
        i64 v132 = v5 + v131;
        i64 v146 = v76 * v6;
        i64 v147 = v5 + v146;
        i64 v161 = v75 * v6;
        i64 v162 = v5 + v161;
        for (i64 v111 = 0L; v111 < 12L; v111 += 1) {
          i64 v112 = v111 * 8L;
          f64x4 v113 = *(f64x4_stored *)&local3[v112];
          i64 v114 = v112 + 4L;
          f64x4 v115 = *(f64x4_stored *)&local3[v114];
          i64 v118 = v117 + v111;
          f64 v119 = input1[v118];
          f64x4 v120 = ALL_f64x4(v119);
          f64x4 v121 = v113 - v120;
          f64x4 v122 = v115 - v120;
          f64x4 v125 = v85;
          f64x4 v126 = v86;
          f64x4 v127 = fma_f64x4(v121, v121, v125);
          f64x4 v128 = fma_f64x4(v122, v122, v126);
          v85 = v127;
          v86 = v128;
          f64x4 v129 = *(f64x4_stored *)&local3[v112];
          f64x4 v130 = *(f64x4_stored *)&local3[v114];
          i64 v133 = v132 + v111;
          f64 v134 = input1[v133];
          f64x4 v135 = ALL_f64x4(v134);
          f64x4 v136 = v129 - v135;
          f64x4 v137 = v130 - v135;
          f64x4 v140 = v93;
          f64x4 v141 = v94;
          f64x4 v142 = fma_f64x4(v136, v136, v140);
          f64x4 v143 = fma_f64x4(v137, v137, v141);
          v93 = v142;
          v94 = v143;
          f64x4 v144 = *(f64x4_stored *)&local3[v112];
          f64x4 v145 = *(f64x4_stored *)&local3[v114];
          i64 v148 = v147 + v111;
          f64 v149 = input1[v148];
          f64x4 v150 = ALL_f64x4(v149);
          f64x4 v151 = v144 - v150;
          f64x4 v152 = v145 - v150;
          f64x4 v155 = v101;
          f64x4 v156 = v102;
          f64x4 v157 = fma_f64x4(v151, v151, v155);
          f64x4 v158 = fma_f64x4(v152, v152, v156);
          v101 = v157;
          v102 = v158;
          f64x4 v159 = *(f64x4_stored *)&local3[v112];
          f64x4 v160 = *(f64x4_stored *)&local3[v114];
          i64 v163 = v162 + v111;
          f64 v164 = input1[v163];
          f64x4 v165 = ALL_f64x4(v164);
          f64x4 v166 = v159 - v165;
          f64x4 v167 = v160 - v165;
          f64x4 v170 = v109;
          f64x4 v171 = v110;
          f64x4 v172 = fma_f64x4(v166, v166, v170);
          f64x4 v173 = fma_f64x4(v167, v167, v171);
          v109 = v172;
          v110 = v173;
        }
        f64x4 v174 = v85;
        f64x4 v175 = v86;
        v81 = v174;
        v82 = v175;
        f64x4 v176 = v81;
        f64x4 v177 = v82;
        f64x4 v178 = v93;
        f64x4 v179 = v94;
        v89 = v178;
        v90 = v179;
        f64x4 v180 = v89;
        f64x4 v181 = v90;
        f64x4 v182 = v101;
        f64x4 v183 = v102;
        v97 = v182;
        v98 = v183;
        f64x4 v184 = v97;
        f64x4 v185 = v98;
        f64x4 v186 = v109;
        f64x4 v187 = v110;
        v105 = v186;
        v106 = v187;
        f64x4 v188 = v105;
        f64x4 v189 = v106;
        f64x4 v190 = v72;
        f64x4 v191 = v73;
        f64x4 v192 = min_f64x4(v190, v176);
        f64x4 v193 = min_f64x4(v191, v177);
        f64x4 v194 = min_f64x4(v192, v180);
        f64x4 v195 = min_f64x4(v193, v181);
        f64x4 v196 = min_f64x4(v194, v184);
        f64x4 v197 = min_f64x4(v195, v185);
        f64x4 v198 = min_f64x4(v196, v188);
        f64x4 v199 = min_f64x4(v197, v189);
        v72 = v198;
        v73 = v199;
      }
      f64x4 v200 = v72;
      f64x4 v201 = v73;
      v67 = v200;
      v68 = v201;
      f64x4 v202 = v67;
      f64x4 v203 = v68;
      i64 v204 = v7 + v16;
      bool v205 = v19 < 7L;
      if (__builtin_expect(v205, 0)) {
        *(f64x4_stored *)&local4[0L] = v202;
        *(f64x4_stored *)&local4[4L] = v203;
        i64 v206 = v19 + 1L;
        for (i64 v207 = 0L; v207 < v206; v207 += 1) {
          i64 v208 = v204 + v207;
          f64 v209 = local4[v207];
          output0[v208] = v209;
        }
      }
      else {
        *(f64x4_stored *)&output0[v204] = v202;
        i64 v210 = v204 + 4L;
        *(f64x4_stored *)&output0[v210] = v203;
      }
    }
  }
  return 0;
}

int girih_kernel(void *const *buffers, const i64 *words, i64 *details, const u8 *cancelled, Host *host) {
  return run(buffers[0], buffers[1], buffers[2], words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], details, cancelled, host);
}
