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
    i64 v13 = v1 - 8L;
    i64 v14 = v13 > v0 ? v13 : v0;
    f64x4 v65 = ALL_f64x4(0.0);
    f64x4 v68 = ALL_f64x4(__builtin_inf());
    for (i64 v12 = v0; v12 < v1; v12 += 8) {
      i64 v15 = v12 < v14 ? v12 : v14;
      i64 v16 = v1 - v15;
      i64 v17 = v16 < 8L ? v16 : 8L;
      i64 v18 = v17 - 1L;
      i64 v29 = v15 * v4;
      i64 v30 = v3 + v29;
      i64 v33 = 1L < v18 ? 1L : v18;
      i64 v34 = v33 * v4;
      i64 v37 = 2L < v18 ? 2L : v18;
      i64 v38 = v37 * v4;
      i64 v41 = 3L < v18 ? 3L : v18;
      i64 v42 = v41 * v4;
      i64 v45 = 4L < v18 ? 4L : v18;
      i64 v46 = v45 * v4;
      i64 v49 = 5L < v18 ? 5L : v18;
      i64 v50 = v49 * v4;
      i64 v53 = 6L < v18 ? 6L : v18;
      i64 v54 = v53 * v4;
      i64 v57 = 7L < v18 ? 7L : v18;
      i64 v58 = v57 * v4;
      for (i64 v28 = 0L; v28 < 12L; v28 += 1) {
        i64 v31 = v30 + v28;
        f64 v32 = input0[v31];
        i64 v35 = v31 + v34;
        f64 v36 = input0[v35];
        i64 v39 = v31 + v38;
        f64 v40 = input0[v39];
        i64 v43 = v31 + v42;
        f64 v44 = input0[v43];
        i64 v47 = v31 + v46;
        f64 v48 = input0[v47];
        i64 v51 = v31 + v50;
        f64 v52 = input0[v51];
        i64 v55 = v31 + v54;
        f64 v56 = input0[v55];
        i64 v59 = v31 + v58;
        f64 v60 = input0[v59];
        f64x4 v61 = (f64x4){v32, v36, v40, v44};
        f64x4 v62 = (f64x4){v48, v52, v56, v60};
        i64 v63 = v28 * 8L;
        *(f64x4_stored *)&local3[v63] = v61;
        i64 v64 = v63 + 4L;
        *(f64x4_stored *)&local3[v64] = v62;
      }
      f64x4 v66 = v65;
      f64x4 v67 = v65;
      v66 = v68;
      v67 = v68;
      f64x4 v69 = v66;
      f64x4 v70 = v67;
      f64x4 v71 = v69;
      f64x4 v72 = v70;
      i64 v78 = v30 + 96L;
      for (i64 v73 = 0L; v73 < 12L; v73 += 4) {
        i64 v74 = v73 + 3L;
        i64 v75 = v73 + 2L;
        i64 v76 = v73 + 1L;
        i64 v77 = v73 * 8L;
        i64 v79 = v78 + v77;
        __builtin_prefetch(&input0[v79]);
        f64x4 v80 = v65;
        f64x4 v81 = v65;
        v80 = v65;
        v81 = v65;
        f64x4 v82 = v80;
        f64x4 v83 = v81;
        f64x4 v84 = v82;
        f64x4 v85 = v83;
        i64 v86 = v76 * 8L;
        i64 v87 = v78 + v86;
        __builtin_prefetch(&input0[v87]);
        f64x4 v88 = v65;
        f64x4 v89 = v65;
        v88 = v65;
        v89 = v65;
        f64x4 v90 = v88;
        f64x4 v91 = v89;
        f64x4 v92 = v90;
        f64x4 v93 = v91;
        i64 v94 = v75 * 8L;
        i64 v95 = v78 + v94;
        __builtin_prefetch(&input0[v95]);
        f64x4 v96 = v65;
        f64x4 v97 = v65;
        v96 = v65;
        v97 = v65;
        f64x4 v98 = v96;
        f64x4 v99 = v97;
        f64x4 v100 = v98;
        f64x4 v101 = v99;
        i64 v102 = v74 * 8L;
        i64 v103 = v78 + v102;
        __builtin_prefetch(&input0[v103]);
        f64x4 v104 = v65;
        f64x4 v105 = v65;
        v104 = v65;
        v105 = v65;
        f64x4 v106 = v104;
        f64x4 v107 = v105;
        f64x4 v108 = v106;
        f64x4 v109 = v107;
        i64 v115 = v73 * v6;
        i64 v116 = v5 + v115;
        i64 v130 = v76 * v6;
        i64 v131 = v5 + v130;
        i64 v145 = v75 * v6;
        i64 v146 = v5 + v145;
        i64 v160 = v74 * v6;
        i64 v161 = v5 + v160;
        for (i64 v110 = 0L; v110 < 12L; v110 += 1) {
          i64 v111 = v110 * 8L;
          f64x4 v112 = *(f64x4_stored *)&local3[v111];
          i64 v113 = v111 + 4L;
          f64x4 v114 = *(f64x4_stored *)&local3[v113];
          i64 v117 = v116 + v110;
          f64 v118 = input1[v117];
          f64x4 v119 = ALL_f64x4(v118);
          f64x4 v120 = v112 - v119;
          f64x4 v121 = v114 - v119;
          f64x4 v124 = v84;
          f64x4 v125 = v85;
          f64x4 v126 = fma_f64x4(v120, v120, v124);
          f64x4 v127 = fma_f64x4(v121, v121, v125);
          v84 = v126;
          v85 = v127;
          f64x4 v128 = *(f64x4_stored *)&local3[v111];
          f64x4 v129 = *(f64x4_stored *)&local3[v113];
          i64 v132 = v131 + v110;
          f64 v133 = input1[v132];
          f64x4 v134 = ALL_f64x4(v133);
          f64x4 v135 = v128 - v134;
          f64x4 v136 = v129 - v134;
          f64x4 v139 = v92;
          f64x4 v140 = v93;
          f64x4 v141 = fma_f64x4(v135, v135, v139);
          f64x4 v142 = fma_f64x4(v136, v136, v140);
          v92 = v141;
          v93 = v142;
          f64x4 v143 = *(f64x4_stored *)&local3[v111];
          f64x4 v144 = *(f64x4_stored *)&local3[v113];
          i64 v147 = v146 + v110;
          f64 v148 = input1[v147];
          f64x4 v149 = ALL_f64x4(v148);
          f64x4 v150 = v143 - v149;
          f64x4 v151 = v144 - v149;
          f64x4 v154 = v100;
          f64x4 v155 = v101;
          f64x4 v156 = fma_f64x4(v150, v150, v154);
          f64x4 v157 = fma_f64x4(v151, v151, v155);
          v100 = v156;
          v101 = v157;
          f64x4 v158 = *(f64x4_stored *)&local3[v111];
          f64x4 v159 = *(f64x4_stored *)&local3[v113];
          i64 v162 = v161 + v110;
          f64 v163 = input1[v162];
          f64x4 v164 = ALL_f64x4(v163);
          f64x4 v165 = v158 - v164;
          f64x4 v166 = v159 - v164;
          f64x4 v169 = v108;
          f64x4 v170 = v109;
          f64x4 v171 = fma_f64x4(v165, v165, v169);
          f64x4 v172 = fma_f64x4(v166, v166, v170);
          v108 = v171;
          v109 = v172;
        }
        f64x4 v173 = v84;
        f64x4 v174 = v85;
        v80 = v173;
        v81 = v174;
        f64x4 v175 = v80;
        f64x4 v176 = v81;
        f64x4 v177 = v92;
        f64x4 v178 = v93;
        v88 = v177;
        v89 = v178;
        f64x4 v179 = v88;
        f64x4 v180 = v89;
        f64x4 v181 = v100;
        f64x4 v182 = v101;
        v96 = v181;
        v97 = v182;
        f64x4 v183 = v96;
        f64x4 v184 = v97;
        f64x4 v185 = v108;
        f64x4 v186 = v109;
        v104 = v185;
        v105 = v186;
        f64x4 v187 = v104;
        f64x4 v188 = v105;
        f64x4 v189 = v71;
        f64x4 v190 = v72;
        f64x4 v191 = min_f64x4(v189, v175);
        f64x4 v192 = min_f64x4(v190, v176);
        f64x4 v193 = min_f64x4(v191, v179);
        f64x4 v194 = min_f64x4(v192, v180);
        f64x4 v195 = min_f64x4(v193, v183);
        f64x4 v196 = min_f64x4(v194, v184);
        f64x4 v197 = min_f64x4(v195, v187);
        f64x4 v198 = min_f64x4(v196, v188);
        v71 = v197;
        v72 = v198;
      }
      f64x4 v199 = v71;
      f64x4 v200 = v72;
      v66 = v199;
      v67 = v200;
      f64x4 v201 = v66;
      f64x4 v202 = v67;
      i64 v203 = v7 + v15;
      bool v204 = v18 < 7L;
      if (__builtin_expect(v204, 0)) {
        *(f64x4_stored *)&local4[0L] = v201;
        *(f64x4_stored *)&local4[4L] = v202;
        i64 v205 = v18 + 1L;
        for (i64 v206 = 0L; v206 < v205; v206 += 1) {
          i64 v207 = v203 + v206;
          f64 v208 = local4[v206];
          output0[v207] = v208;
        }
      }
      else {
        *(f64x4_stored *)&output0[v203] = v201;
        i64 v209 = v203 + 4L;
        *(f64x4_stored *)&output0[v209] = v202;
      }
    }
  }
  return 0;
}

int girih_kernel(void *const *buffers, const i64 *words, i64 *details, const u8 *cancelled, Host *host) {
  return run(buffers[0], buffers[1], buffers[2], words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], details, cancelled, host);
}
