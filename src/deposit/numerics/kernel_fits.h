/* The factors of the kernels' projections that have no short formula, as tools/fit_kernels.py
 * prints them. For x from 0 to 1, they err by 6e-7 at most in float32, and 4e-14 in float64. */
#ifndef SILT_DEPOSIT_NUMERICS_KERNEL_FITS_H
#define SILT_DEPOSIT_NUMERICS_KERNEL_FITS_H

#include "runtime/inline.h"

#define SILT_TYPED_HEADER "deposit/numerics/kernel_fits.h"
#include "runtime/both_precisions.h"

SILT_INLINE float SILT_F32(silt_wendland_fit)(float x) {
    const float above[] = {-0.0219407622F, 1.7220876F,      1.93412387F,   0.434809871F,
                           0.0237593101F,  0.000287275197F, 5.0928885e-07F};
    const float below[] = {1.0F,          2.28393438F,     1.3035816F,     0.223418448F,
                           0.0110375993F, 0.000129613545F, 2.28568328e-07F};
    return SILT_F32(silt_rational)(above, below, sizeof above / sizeof *above, x);
}

SILT_INLINE double SILT_F64(silt_wendland_fit)(double x) {
    const double above[] = {
        -0.059121666396592033,   3.0030125009009989,      -64.137887890824871,
        -194.34428515537209,     -171.24682551317144,     -61.325926812643665,
        -10.017493525674647,     -0.78367573010529779,    -0.029838999651157876,
        -0.0005504942711914133,  -4.8238988109834224e-06, -1.9426502471633083e-08,
        -3.4350865304050266e-11, -2.5126591756226289e-14, -7.0352007214898706e-18,
        -6.7956885460314325e-22, -1.9535878143307742e-26, -1.3223208593678283e-31,
        -1.3199469730735813e-37};
    const double below[] = {1.0,
                            -36.013900640874624,
                            -158.58964707152856,
                            -219.78208400764294,
                            -131.1805841385723,
                            -37.48389318654668,
                            -5.3517263170021749,
                            -0.38673700940009059,
                            -0.014072505296357242,
                            -0.00025324266316944903,
                            -2.1904228650515674e-06,
                            -8.7642231412551069e-09,
                            -1.5450253545353146e-11,
                            -1.1286236128641374e-14,
                            -3.1583048494561062e-18,
                            -3.0501608516062554e-22,
                            -8.7678596367428193e-27,
                            -5.9345799109654886e-32,
                            -5.9239081624802831e-38};
    return SILT_F64(silt_rational)(above, below, sizeof above / sizeof *above, x);
}

SILT_INLINE float SILT_F32(silt_cone_fit)(float x) {
    const float above[] = {0.0753019453F, -0.556855835F,   2.10122718F,    0.473192886F,
                           0.0194481242F, 0.000112204484F, -4.5165819e-09F};
    const float below[] = {1.0F,           1.46324453F,     0.971055696F,    0.187288585F,
                           0.00763754235F, 4.40625382e-05F, -1.77365662e-09F};
    return SILT_F32(silt_rational)(above, below, sizeof above / sizeof *above, x);
}

SILT_INLINE double SILT_F64(silt_cone_fit)(double x) {
    const double above[] = {-2.4608134763871272e-05, 0.0002704651633082061,  -0.0014832003748506198,
                            6.0054695580841901,      5.5007008146850485,     1.7995170394589501,
                            0.26984343683135786,     0.019917455741856386,   0.00073306501898168501,
                            1.3278270506507392e-05,  1.1516460428267945e-07, 4.6050182440864442e-10,
                            8.0902522212668011e-13,  5.8770973057156916e-16, 1.6331431803080935e-19,
                            1.5647953165907816e-23,  4.4603952256472273e-28, 2.9929927555728954e-33,
                            2.9615154999028544e-39};
    const double below[] = {1.0,
                            4.314659272250605,
                            7.4435369167378536,
                            6.5513211112783827,
                            3.1223155752738281,
                            0.80610196940976975,
                            0.11077204202255489,
                            0.0079307379564684463,
                            0.00028902419488812005,
                            5.2198269633625717e-06,
                            4.5236251220633461e-08,
                            1.8084806395285877e-10,
                            3.1770646724135337e-13,
                            2.3079340109361037e-16,
                            6.4133393489537218e-20,
                            6.1449369223865857e-24,
                            1.7515931101168119e-28,
                            1.1753455066458646e-33,
                            1.1629844172483667e-39};
    return SILT_F64(silt_rational)(above, below, sizeof above / sizeof *above, x);
}

/* Wendland's projection itself, from its rim to this 1 - q^2, which is most of its area. It takes
 * no root and no quotient, and errs by 1e-7 of the kernel's peak. */
#define SILT_CORE_DEPTH 0.8125F

SILT_INLINE float silt_wendland_outskirts(float depth) {
    const float c[] = {10.6599143F, -1.80022236F, -1.75585263F, 2.81052602F, -0.0734766798F,
                       1.17051641F, 0.533457484F, 1.37492637F,  0.698780225F};
    const float x = depth - SILT_CORE_DEPTH / 2, x2 = x * x, square = depth * depth;
    const float even = fmaf(fmaf(fmaf(fmaf(c[0], x2, c[2]), x2, c[4]), x2, c[6]), x2, c[8]);
    const float odd = fmaf(fmaf(fmaf(c[1], x2, c[3]), x2, c[5]), x2, c[7]);
    return fmaf(odd, x, even) * (square * square);
}

#elif defined(SILT_REAL)

SILT_INLINE SILT_REAL SILT_TYPED(silt_rational)(const SILT_REAL *above, const SILT_REAL *below,
                                                int terms, SILT_REAL x) {
    SILT_REAL numerator = above[0], denominator = below[0];
    SILT_UNROLL
    for (int k = 1; k < terms; k += 2) { /* in pairs, or the loop is too long to be unrolled */
        numerator = SILT_FMA(SILT_FMA(numerator, x, above[k]), x, above[k + 1]);
        denominator = SILT_FMA(SILT_FMA(denominator, x, below[k]), x, below[k + 1]);
    }
    return numerator / denominator;
}

#endif
