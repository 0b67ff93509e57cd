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
        i64 v39 = v16 * v7;
        f32x8 v42 = ALL_f32x8(v22);
        i64 v44 = v19 * v7;
        f32x8 v47 = ALL_f32x8(v25);
        i64 v49 = v18 * v7;
        f32x8 v52 = ALL_f32x8(v28);
        i64 v54 = v17 * v7;
        f32x8 v57 = ALL_f32x8(v31);
        for (i64 v37 = v0; v37 < v35; v37 += 8) {
          i64 v38 = v6 + v37;
          i64 v40 = v38 + v39;
          f32x8 v41 = *(f32x8_stored *)&input0[v40];
          f32x8 v43 = v41 / v42;
          i64 v45 = v38 + v44;
          f32x8 v46 = *(f32x8_stored *)&input0[v45];
          f32x8 v48 = v46 / v47;
          i64 v50 = v38 + v49;
          f32x8 v51 = *(f32x8_stored *)&input0[v50];
          f32x8 v53 = v51 / v52;
          i64 v55 = v38 + v54;
          f32x8 v56 = *(f32x8_stored *)&input0[v55];
          f32x8 v58 = v56 / v57;
          i64 v59 = v9 + v37;
          f32x8 v60 = *(f32x8_stored *)&output0[v59];
          f32x8 v61 = max_f32x8(v60, v43);
          f32x8 v62 = max_f32x8(v61, v48);
          f32x8 v63 = max_f32x8(v62, v53);
          f32x8 v64 = max_f32x8(v63, v58);
          *(f32x8_stored *)&output0[v59] = v64;
        }
      }
      i64 v67 = v16 * v7;
      i64 v71 = v19 * v7;
      i64 v75 = v18 * v7;
      i64 v79 = v17 * v7;
      for (i64 v65 = v35; v65 < v1; v65 += 1) {
        i64 v66 = v6 + v65;
        i64 v68 = v66 + v67;
        f32 v69 = input0[v68];
        f32 v70 = v69 / v22;
        i64 v72 = v66 + v71;
        f32 v73 = input0[v72];
        f32 v74 = v73 / v25;
        i64 v76 = v66 + v75;
        f32 v77 = input0[v76];
        f32 v78 = v77 / v28;
        i64 v80 = v66 + v79;
        f32 v81 = input0[v80];
        f32 v82 = v81 / v31;
        i64 v83 = v9 + v65;
        f32 v84 = output0[v83];
        f32 v85 = v84 != v84 ? v84 + v84 : v84 > v70 ? v84 : v70;
        f32 v86 = v85 != v85 ? v85 + v85 : v85 > v74 ? v85 : v74;
        f32 v87 = v86 != v86 ? v86 + v86 : v86 > v78 ? v86 : v78;
        f32 v88 = v87 != v87 ? v87 + v87 : v87 > v82 ? v87 : v82;
        output0[v83] = v88;
      }
    }
    for (i64 v89 = v15; v89 < v3; v89 += 1) {
      i64 v90 = v8 + v89;
      f32 v91 = input1[v90];
      f32 v92 = __builtin_sqrtf(v91);
      if (v36) {
        i64 v95 = v89 * v7;
        f32x8 v98 = ALL_f32x8(v92);
        for (i64 v93 = v0; v93 < v35; v93 += 8) {
          i64 v94 = v6 + v93;
          i64 v96 = v94 + v95;
          f32x8 v97 = *(f32x8_stored *)&input0[v96];
          f32x8 v99 = v97 / v98;
          i64 v100 = v9 + v93;
          f32x8 v101 = *(f32x8_stored *)&output0[v100];
          f32x8 v102 = max_f32x8(v101, v99);
          *(f32x8_stored *)&output0[v100] = v102;
        }
      }
      i64 v105 = v89 * v7;
      for (i64 v103 = v35; v103 < v1; v103 += 1) {
        i64 v104 = v6 + v103;
        i64 v106 = v104 + v105;
        f32 v107 = input0[v106];
        f32 v108 = v107 / v92;
        i64 v109 = v9 + v103;
        f32 v110 = output0[v109];
        f32 v111 = v110 != v110 ? v110 + v110 : v110 > v108 ? v110 : v108;
        output0[v109] = v111;
      }
    }
  }
  return 0;
}

int girih_kernel(void *const *buffers, const i64 *words, i64 *details, const u8 *cancelled, Host *host) {
  return run(buffers[0], buffers[1], buffers[2], words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], words[8], words[9], details, cancelled, host);
}
