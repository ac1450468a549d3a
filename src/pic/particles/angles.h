/* Angles round a cylindrical grid's axis, in turns from -1/2 to 1/2.
 *
 * Their functions are Chebyshev fits, good to rounding. Unlike the C library's, they give the same
 * bits on the CPU and the GPU, and a page's loops over them compile to vector instructions. */
#ifndef SILT_PIC_PARTICLES_ANGLES_H
#define SILT_PIC_PARTICLES_ANGLES_H

#include "pic/mesh.h"

#define PIC_PHASE SILT_SUFFIXED(pic_phase)

/* By Horner's rule, from the highest power down. */
#define PIC_POLYNOMIAL(Real, multiply_add, x, ...)                                                 \
    const Real factors[] = {__VA_ARGS__};                                                          \
    Real sum = factors[0];                                                                         \
    SILT_UNROLL                                                                                    \
    for (int k = 1; k < (int)(sizeof factors / sizeof *factors); k++)                              \
        sum = multiply_add(sum, x, factors[k]);                                                    \
    return sum

/* Of x^2: sin(2 pi x)/x and cos(2 pi x) up to a quarter turn, and atan(x)/(pi x) up to 1. */
SILT_INLINE float SILT_F32(pic_sine_fit)(float square) {
    PIC_POLYNOMIAL(float, fmaf, square, 39.7598271F, -76.5811726F, 81.6024764F, -41.3416806F,
                   6.28318528F);
}

SILT_INLINE float SILT_F32(pic_cosine_fit)(float square) {
    PIC_POLYNOMIAL(float, fmaf, square, -25.2181623F, 60.1790383F, -85.4553575F, 64.9393826F,
                   -19.7392088F, 1);
}

SILT_INLINE float SILT_F32(pic_arctangent_fit)(float square) {
    PIC_POLYNOMIAL(float, fmaf, square, -0.00145142687F, 0.00756957417F, -0.018726092F,
                   0.0314135744F, -0.044573857F, 0.0635568135F, -0.106098455F, 0.318309849F);
}

SILT_INLINE double SILT_F64(pic_sine_fit)(double square) {
    PIC_POLYNOMIAL(double, fma, square, -0.69250670107207168, 3.817365633469135,
                   -15.094506140734291, 42.058689953950939, -76.705859689628667, 81.605249275579766,
                   -41.341702240398284, 6.2831853071795853);
}

SILT_INLINE double SILT_F64(pic_cosine_fit)(double square) {
    PIC_POLYNOMIAL(double, fma, square, 0.27304915518927331, -1.7134856385866277,
                   7.9034886245575313, -26.4262553864964, 60.244641349672371, -85.456817206520341,
                   64.93939402266777, -19.739208802178716, 1);
}

/* Of x^2 and x^4, in two halves that need not wait for each other. */
SILT_INLINE double pic_arctangent_even_terms(double fourth) {
    PIC_POLYNOMIAL(double, fma, fourth, 9.4526438899469526e-06, 0.0005010036302373819,
                   0.0036382895350846331, 0.0095251218848611367, 0.014536806567606978,
                   0.018677711112552439, 0.024484238623385689, 0.035367758243639226,
                   0.063661977231169911, 0.31830988618379058);
}

SILT_INLINE double pic_arctangent_odd_terms(double fourth) {
    PIC_POLYNOMIAL(double, fma, fourth, -0.0001000132125051434, -0.0015916660767648846,
                   -0.0064715169262304119, -0.012263228430358175, -0.016560335786133834,
                   -0.021212195031202745, -0.028937154184238818, -0.045472840614233276,
                   -0.10610329539455063);
}

SILT_INLINE double SILT_F64(pic_arctangent_fit)(double square) {
    return fma(square, pic_arctangent_odd_terms(square * square),
               pic_arctangent_even_terms(square * square));
}

/* A record holds its angle where the fraction of its first axis would be. In float32 that is an
 * integer of 2^-32 turns, since a float would lose slow moves far from the axis. */
SILT_INLINE float SILT_F32(pic_angle_of)(float held) {
    return (float)(int32_t)silt_float_bits(held) * 0x1p-32F;
}

SILT_INLINE double SILT_F64(pic_angle_of)(double held) { return held; }

SILT_INLINE double SILT_F32(pic_exact_angle_of)(float held) {
    return (int32_t)silt_float_bits(held) * 0x1p-32;
}

SILT_INLINE double SILT_F64(pic_exact_angle_of)(double held) { return held; }

/* Adds up to half a turn, and gives what it has added after rounding. */
SILT_INLINE float SILT_F32(pic_add_angle)(float *held, float turns) {
    const float whole = floorf(turns * 0x1p32F + 0.5F), most = 0x1p31F - 128;
    const float added = whole > most ? most : whole < -most ? -most : whole;
    *held = silt_bits_float(silt_float_bits(*held) + (uint32_t)(int32_t)added);
    return added * 0x1p-32F;
}

SILT_INLINE double SILT_F64(pic_add_angle)(double *held, double turns) {
    const double sum = *held + turns, added = sum - *held;
    *held = sum > 0.5 ? sum - 1 : sum < -0.5 ? sum + 1 : sum;
    return added;
}

SILT_INLINE double pic_angle_in(const pic_mesh *mesh, const char *record) {
    return mesh->wide ? *(const double *)record
                      : SILT_F32(pic_exact_angle_of)(*(const float *)record);
}

SILT_INLINE void pic_put_angle(const pic_mesh *mesh, char *record, double turns) {
    if (mesh->wide)
        *(double *)record = turns;
    else
        *(float *)record = silt_bits_float((uint32_t)(int64_t)rint(turns * 0x1p32));
}

#define SILT_TYPED_HEADER "pic/particles/angles.h"
#include "runtime/both_precisions.h"

/* From an angle and r to y and x, which are the first two axes of a cylindrical grid's frame. */
SILT_INLINE void pic_leave_polar(double place[2]) {
    const pic_phase_f64 phase = SILT_F64(pic_phase_of)(place[0]);
    place[0] = place[1] * phase.sine;
    place[1] *= phase.cosine;
}

#elif defined(SILT_REAL)

typedef struct PIC_PHASE {
    SILT_REAL cosine, sine;
} PIC_PHASE;

/* Of up to a quarter turn. */
SILT_INLINE PIC_PHASE SILT_TYPED(pic_small_phase)(SILT_REAL turns) {
    const PIC_PHASE phase = {SILT_TYPED(pic_cosine_fit)(turns * turns),
                             turns * SILT_TYPED(pic_sine_fit)(turns * turns)};
    return phase;
}

/* Of up to three quarters. */
SILT_INLINE PIC_PHASE SILT_TYPED(pic_phase_of)(SILT_REAL turns) {
    const SILT_REAL half = (SILT_REAL)(turns < 0 ? -0.5 : 0.5);
    const bool is_behind = turns * half > (SILT_REAL)0.125;
    PIC_PHASE phase = SILT_TYPED(pic_small_phase)(is_behind ? half - turns : turns);
    phase.cosine = is_behind ? -phase.cosine : phase.cosine;
    return phase;
}

SILT_INLINE PIC_PHASE SILT_TYPED(pic_add_phases)(PIC_PHASE a, PIC_PHASE b) {
    const PIC_PHASE sum = {SILT_FMA(a.cosine, b.cosine, -(a.sine * b.sine)),
                           SILT_FMA(a.cosine, b.sine, a.sine * b.cosine)};
    return sum;
}

/* For terms that are taken in order: keeps `phase` at the term's multiple of `first`. */
SILT_INLINE void SILT_TYPED(pic_reach_term)(int term, PIC_PHASE first, PIC_PHASE *phase) {
    if (term > 1 && term % 2 == 1)
        *phase = SILT_TYPED(pic_add_phases)(*phase, first);
}

SILT_INLINE SILT_REAL SILT_TYPED(pic_term_weight)(int term, PIC_PHASE phase) {
    return term == 0 ? 1 : term % 2 == 1 ? phase.cosine : phase.sine;
}

/* Takes a vector's first two components from theta and r to y and x, or back with -sine. */
SILT_INLINE void SILT_TYPED(pic_turn_vector)(SILT_REAL cosine, SILT_REAL sine, SILT_REAL *vector) {
    const SILT_REAL around = vector[0], outwards = vector[1];
    vector[0] = SILT_FMA(outwards, sine, around * cosine);
    vector[1] = SILT_FMA(outwards, cosine, -(around * sine));
}

/* Mirrors a momentum in the outer wall. */
SILT_INLINE void SILT_TYPED(pic_reverse_radially)(SILT_REAL turns, SILT_REAL *momentum) {
    const PIC_PHASE at = SILT_TYPED(pic_phase_of)(turns);
    SILT_TYPED(pic_turn_vector)(at.cosine, -at.sine, momentum);
    momentum[1] = -momentum[1];
    SILT_TYPED(pic_turn_vector)(at.cosine, at.sine, momentum);
}

#endif
