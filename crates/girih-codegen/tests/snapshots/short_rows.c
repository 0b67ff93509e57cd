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
static inline __attribute__((always_inline)) f64x4 fma_f64x4(f64x4 a, f64x4 b, f64x4 c) {
#if defined(__FMA__) && __has_builtin(__builtin_ia32_vfmaddpd256)
  return __builtin_ia32_vfmaddpd256(a, b, c);
#endif
  return (f64x4){__builtin_fma(a[0], b[0], c[0]), __builtin_fma(a[1], b[1], c[1]), __builtin_fma(a[2], b[2], c[2]), __builtin_fma(a[3], b[3], c[3])};
}

static __attribute__((noinline)) int run(const f64 *restrict input0, const f64 *restrict input1, f64 *restrict output0, i64 v0, i64 v1, i64 v2, i64 v3, i64 v4, i64 v5, i64 v6, i64 *details, const u8 *cancelled, Host *host) {
  bool v7 = v0 < v1;
  if (v7) {
    i64 v8 = v1 - v0;
    i64 v9 = v8 & (-8L);
    i64 v10 = v0 + v9;
    bool v11 = v0 < v10;
    if (v11) {
      f64x4 v13 = ALL_f64x4(0.0);
      i64 v25 = 2L * v4;
      i64 v28 = 3L * v4;
      i64 v31 = 4L * v4;
      i64 v34 = 5L * v4;
      i64 v37 = 6L * v4;
      i64 v40 = 7L * v4;
      i64 v71 = v5 + 1L;
      i64 v98 = v5 + 2L;
      for (i64 v12 = v0; v12 < v10; v12 += 8) {
        f64x4 v14 = v13;
        f64x4 v15 = v13;
        v14 = v13;
        v15 = v13;
        f64x4 v16 = v14;
        f64x4 v17 = v15;
        f64x4 v18 = v16;
        f64x4 v19 = v17;
        i64 v20 = v12 * v4;
        i64 v21 = v3 + v20;
        f64 v22 = input0[v21];
        i64 v23 = v21 + v4;
        f64 v24 = input0[v23];
        i64 v26 = v21 + v25;
        f64 v27 = input0[v26];
        i64 v29 = v21 + v28;
        f64 v30 = input0[v29];
        i64 v32 = v21 + v31;
        f64 v33 = input0[v32];
        i64 v35 = v21 + v34;
        f64 v36 = input0[v35];
        i64 v38 = v21 + v37;
        f64 v39 = input0[v38];
        i64 v41 = v21 + v40;
        f64 v42 = input0[v41];
        f64x4 v43 = (f64x4){v22, v24, v27, v30};
        f64x4 v44 = (f64x4){v33, v36, v39, v42};
        f64 v45 = input1[v5];
        f64x4 v46 = ALL_f64x4(v45);
        f64x4 v49 = v18;
        f64x4 v50 = v19;
        f64x4 v51 = fma_f64x4(v43, v46, v49);
        f64x4 v52 = fma_f64x4(v44, v46, v50);
        v18 = v51;
        v19 = v52;
        i64 v53 = v21 + 1L;
        f64 v54 = input0[v53];
        i64 v55 = v53 + v4;
        f64 v56 = input0[v55];
        i64 v57 = v53 + v25;
        f64 v58 = input0[v57];
        i64 v59 = v53 + v28;
        f64 v60 = input0[v59];
        i64 v61 = v53 + v31;
        f64 v62 = input0[v61];
        i64 v63 = v53 + v34;
        f64 v64 = input0[v63];
        i64 v65 = v53 + v37;
        f64 v66 = input0[v65];
        i64 v67 = v53 + v40;
        f64 v68 = input0[v67];
        f64x4 v69 = (f64x4){v54, v56, v58, v60};
        f64x4 v70 = (f64x4){v62, v64, v66, v68};
        f64 v72 = input1[v71];
        f64x4 v73 = ALL_f64x4(v72);
        f64x4 v76 = v18;
        f64x4 v77 = v19;
        f64x4 v78 = fma_f64x4(v69, v73, v76);
        f64x4 v79 = fma_f64x4(v70, v73, v77);
        v18 = v78;
        v19 = v79;
        i64 v80 = v21 + 2L;
        f64 v81 = input0[v80];
        i64 v82 = v80 + v4;
        f64 v83 = input0[v82];
        i64 v84 = v80 + v25;
        f64 v85 = input0[v84];
        i64 v86 = v80 + v28;
        f64 v87 = input0[v86];
        i64 v88 = v80 + v31;
        f64 v89 = input0[v88];
        i64 v90 = v80 + v34;
        f64 v91 = input0[v90];
        i64 v92 = v80 + v37;
        f64 v93 = input0[v92];
        i64 v94 = v80 + v40;
        f64 v95 = input0[v94];
        f64x4 v96 = (f64x4){v81, v83, v85, v87};
        f64x4 v97 = (f64x4){v89, v91, v93, v95};
        f64 v99 = input1[v98];
        f64x4 v100 = ALL_f64x4(v99);
        f64x4 v103 = v18;
        f64x4 v104 = v19;
        f64x4 v105 = fma_f64x4(v96, v100, v103);
        f64x4 v106 = fma_f64x4(v97, v100, v104);
        v18 = v105;
        v19 = v106;
        f64x4 v107 = v18;
        f64x4 v108 = v19;
        v14 = v107;
        v15 = v108;
        f64x4 v109 = v14;
        f64x4 v110 = v15;
        i64 v111 = v6 + v12;
        *(f64x4_stored *)&output0[v111] = v109;
        i64 v112 = v111 + 4L;
        *(f64x4_stored *)&output0[v112] = v110;
      }
      bool v113 = v10 < v1;
      if (v113) {
        i64 v114 = v1 - 8L;
        f64x4 v121 = v13;
        f64x4 v122 = v13;
        v121 = v13;
        v122 = v13;
        f64x4 v123 = v121;
        f64x4 v124 = v122;
        f64x4 v125 = v123;
        f64x4 v126 = v124;
        i64 v127 = v114 * v4;
        i64 v128 = v3 + v127;
        f64 v129 = input0[v128];
        i64 v130 = v128 + v4;
        f64 v131 = input0[v130];
        i64 v132 = v128 + v25;
        f64 v133 = input0[v132];
        i64 v134 = v128 + v28;
        f64 v135 = input0[v134];
        i64 v136 = v128 + v31;
        f64 v137 = input0[v136];
        i64 v138 = v128 + v34;
        f64 v139 = input0[v138];
        i64 v140 = v128 + v37;
        f64 v141 = input0[v140];
        i64 v142 = v128 + v40;
        f64 v143 = input0[v142];
        f64x4 v144 = (f64x4){v129, v131, v133, v135};
        f64x4 v145 = (f64x4){v137, v139, v141, v143};
        f64 v146 = input1[v5];
        f64x4 v147 = ALL_f64x4(v146);
        f64x4 v150 = v125;
        f64x4 v151 = v126;
        f64x4 v152 = fma_f64x4(v144, v147, v150);
        f64x4 v153 = fma_f64x4(v145, v147, v151);
        v125 = v152;
        v126 = v153;
        i64 v154 = v128 + 1L;
        f64 v155 = input0[v154];
        i64 v156 = v154 + v4;
        f64 v157 = input0[v156];
        i64 v158 = v154 + v25;
        f64 v159 = input0[v158];
        i64 v160 = v154 + v28;
        f64 v161 = input0[v160];
        i64 v162 = v154 + v31;
        f64 v163 = input0[v162];
        i64 v164 = v154 + v34;
        f64 v165 = input0[v164];
        i64 v166 = v154 + v37;
        f64 v167 = input0[v166];
        i64 v168 = v154 + v40;
        f64 v169 = input0[v168];
        f64x4 v170 = (f64x4){v155, v157, v159, v161};
        f64x4 v171 = (f64x4){v163, v165, v167, v169};
        f64 v172 = input1[v71];
        f64x4 v173 = ALL_f64x4(v172);
        f64x4 v176 = v125;
        f64x4 v177 = v126;
        f64x4 v178 = fma_f64x4(v170, v173, v176);
        f64x4 v179 = fma_f64x4(v171, v173, v177);
        v125 = v178;
        v126 = v179;
        i64 v180 = v128 + 2L;
        f64 v181 = input0[v180];
        i64 v182 = v180 + v4;
        f64 v183 = input0[v182];
        i64 v184 = v180 + v25;
        f64 v185 = input0[v184];
        i64 v186 = v180 + v28;
        f64 v187 = input0[v186];
        i64 v188 = v180 + v31;
        f64 v189 = input0[v188];
        i64 v190 = v180 + v34;
        f64 v191 = input0[v190];
        i64 v192 = v180 + v37;
        f64 v193 = input0[v192];
        i64 v194 = v180 + v40;
        f64 v195 = input0[v194];
        f64x4 v196 = (f64x4){v181, v183, v185, v187};
        f64x4 v197 = (f64x4){v189, v191, v193, v195};
        f64 v198 = input1[v98];
        f64x4 v199 = ALL_f64x4(v198);
        f64x4 v202 = v125;
        f64x4 v203 = v126;
        f64x4 v204 = fma_f64x4(v196, v199, v202);
        f64x4 v205 = fma_f64x4(v197, v199, v203);
        v125 = v204;
        v126 = v205;
        f64x4 v206 = v125;
        f64x4 v207 = v126;
        v121 = v206;
        v122 = v207;
        f64x4 v208 = v121;
        f64x4 v209 = v122;
        i64 v210 = v6 + v114;
        *(f64x4_stored *)&output0[v210] = v208;
        i64 v211 = v210 + 4L;
        *(f64x4_stored *)&output0[v211] = v209;
      }
    }
    i64 v212 = v11 ? v0 : v1;
    i64 v225 = v5 + 1L;
    i64 v232 = v5 + 2L;
    for (i64 v213 = v0; v213 < v212; v213 += 1) {
      f64 v214 = 0.0;
      v214 = 0.0;
      f64 v215 = v214;
      i64 v216 = v213 * v4;
      i64 v217 = v3 + v216;
      f64 v218 = input0[v217];
      f64 v219 = input1[v5];
      f64 v221 = v215;
      f64 v222 = __builtin_fma(v218, v219, v221);
      v215 = v222;
      i64 v223 = v217 + 1L;
      f64 v224 = input0[v223];
      f64 v226 = input1[v225];
      f64 v228 = v215;
      f64 v229 = __builtin_fma(v224, v226, v228);
      v215 = v229;
      i64 v230 = v217 + 2L;
      f64 v231 = input0[v230];
      f64 v233 = input1[v232];
      f64 v235 = v215;
      f64 v236 = __builtin_fma(v231, v233, v235);
      v215 = v236;
      f64 v237 = v215;
      v214 = v237;
      f64 v238 = v214;
      i64 v239 = v6 + v213;
      output0[v239] = v238;
    }
  }
  return 0;
}

int girih_kernel(void *const *buffers, const i64 *words, i64 *details, const u8 *cancelled, Host *host) {
  return run(buffers[0], buffers[1], buffers[2], words[0], words[1], words[2], words[3], words[4], words[5], words[6], details, cancelled, host);
}
