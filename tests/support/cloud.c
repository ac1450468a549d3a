#include "cloud.h"

#include <math.h>
#include <stdbool.h>

int64_t axis_samples(const silt_axis *axis) {
    return axis->cells + (axis->centering == SILT_NODE && axis->boundary != SILT_PERIODIC);
}

int kernel_width(const silt_grid *grid) {
    static const int widths[] = {[SILT_NEAREST] = 1, [SILT_LINEAR] = 2,  [SILT_QUADRATIC] = 3,
                                 [SILT_CUBIC] = 4,   [SILT_QUARTIC] = 5, [SILT_ES] = 0};
    return grid->shape == SILT_ES ? grid->es_width : widths[grid->shape];
}

static double es_beta(const silt_grid *grid) {
    return grid->es_beta != 0 ? grid->es_beta : 2.3 * grid->es_width;
}

/* The Cox-de Boor recursion on the knots 0, 1, ... width. */
static long double b_spline(int width, long double distance) {
    const long double x = distance + width / 2.0L;
    long double pieces[MAX_AXIS_TAPS] = {0};
    for (int knot = 0; knot < width; knot++) {
        pieces[knot] = x >= knot && x < knot + 1;
    }
    for (int degree = 1; degree < width; degree++) {
        for (int knot = 0; knot + degree < width; knot++) {
            pieces[knot] =
                ((x - knot) * pieces[knot] + (knot + degree + 1 - x) * pieces[knot + 1]) / degree;
        }
    }
    return pieces[0];
}

long double kernel_weight(const silt_grid *grid, long double distance) {
    if (grid->shape != SILT_ES) {
        return b_spline(kernel_width(grid), distance);
    }
    const long double z = 2 * distance / grid->es_width;
    return fabsl(z) < 1 ? expl(es_beta(grid) * (sqrtl(1 - z * z) - 1)) : 0;
}

/* A few roundings in the formula, and what a shift of the distance does. A B-spline's slope is at
 * most 1; es is steep near its rim and has a step there. */
static double weight_rounding(const silt_grid *grid, long double distance, long double weight,
                              double roundoff, double shift) {
    if (grid->shape != SILT_ES) {
        return 3 * roundoff + shift;
    }
    const long double change =
        kernel_weight(grid, distance + shift) - kernel_weight(grid, distance - shift);
    return (double)(fabsl(change) + (3 + 2 * es_beta(grid) * weight) * roundoff);
}

static int64_t modulo(int64_t number, int64_t period) {
    return (number % period + period) % period;
}

static int64_t fold(const silt_axis *axis, int64_t sample) {
    if (axis->boundary == SILT_PERIODIC) {
        return modulo(sample, axis->cells);
    }
    if (axis->boundary == SILT_OPEN) {
        return sample >= 0 && sample < axis_samples(axis) ? sample : DROPPED;
    }
    const int64_t image = modulo(sample, 2 * axis->cells);
    if (image < axis_samples(axis)) {
        return image;
    }
    return 2 * axis->cells - image - (axis->centering == SILT_CELL);
}

static int axis_taps(const silt_grid *grid, const silt_axis *axis, double x, double roundoff,
                     Tap *taps) {
    const double cells = (double)axis->cells;
    const double span = axis->upper - axis->lower, h = span / cells;
    const double from_lower = (x - axis->lower) / h;
    const bool periodic = axis->boundary == SILT_PERIODIC;
    /* The wrap is exact, so it goes first: the division then rounds as for a row inside. */
    const long double centre =
        (long double)(periodic ? fmod(x - axis->lower, span) / h : fmin(from_lower, cells)) -
        (axis->centering == SILT_CELL ? 0.5L : 0);
    if (grid->shape == SILT_NEAREST) {
        const int64_t nearest = (int64_t)floorl(centre + 0.5L);
        const bool has_none = !periodic && nearest == axis_samples(axis);
        taps[0] = (Tap){1, 0, fold(axis, nearest - has_none)};
        return 1;
    }
    /* The fraction is narrowed once, and the float64 coordinate may round as it is centred. */
    const double shift = roundoff + 0x1p-52 * fmax(fabs(from_lower), from_lower < 0 ? cells : 0);
    const long double reach = kernel_width(grid) / 2.0L + fmin(shift, 0.25);
    const int64_t last = (int64_t)floorl(centre + reach);
    int count = 0;
    for (int64_t sample = (int64_t)ceill(centre - reach); sample <= last; sample++) {
        const long double weight = kernel_weight(grid, centre - sample);
        const double rounding = weight_rounding(grid, centre - sample, weight, roundoff, shift);
        taps[count++] = (Tap){weight, rounding, fold(axis, sample)};
    }
    return count;
}

static Tap tap_product(Tap outer, Tap inner, int64_t inner_samples, double roundoff) {
    const bool dropped = outer.place == DROPPED || inner.place == DROPPED;
    const long double weight = outer.weight * inner.weight;
    const double rounding = outer.rounding * ((double)inner.weight + inner.rounding) +
                            inner.rounding * (double)outer.weight + roundoff * (double)weight;
    return (Tap){weight, rounding, dropped ? DROPPED : outer.place * inner_samples + inner.place};
}

int cloud_taps(const silt_grid *grid, const double position[3], double roundoff, Tap *taps) {
    int count = 1;
    taps[0] = (Tap){1, 0, 0};
    for (int d = 0; d < grid->dimensions; d++) {
        Tap along[MAX_AXIS_TAPS];
        const int width = axis_taps(grid, &grid->axes[d], position[d], roundoff, along);
        const int64_t samples = axis_samples(&grid->axes[d]);
        /* Backwards, so that the products can overwrite their factors. */
        for (int outer = count - 1; outer >= 0; outer--) {
            for (int inner = width - 1; inner >= 0; inner--) {
                taps[outer * width + inner] =
                    tap_product(taps[outer], along[inner], samples, roundoff);
            }
        }
        count *= width;
    }
    return count;
}

long double sample_volume(const silt_grid *grid, int64_t place) {
    long double volume = 1;
    for (int d = grid->dimensions - 1; d >= 0; d--) {
        const silt_axis *axis = &grid->axes[d];
        const int64_t sample = place % axis_samples(axis);
        const bool on_wall = axis->boundary == SILT_REFLECT && axis->centering == SILT_NODE &&
                             (sample == 0 || sample == axis->cells);
        volume *= ((long double)axis->upper - axis->lower) / axis->cells / (on_wall ? 2 : 1);
        place /= axis_samples(axis);
    }
    return volume;
}
