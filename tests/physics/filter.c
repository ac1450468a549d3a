/* The filter is the convolution that it claims to be, and keeps Gauss's law at every wall. */
#include "driver/simulations.h"
#include "series.h"
#include "support/expect.h"

SUITE(filter);

/* One pass along an axis of a periodic plane. */
static Array smoothed(Array given, int axis) {
    Array made = given;
    const int64_t stride = axis == 0 ? given.shape[1] : 1, length = given.shape[axis];
    made.at = allocate((size_t)given.count * sizeof *made.at);
    for (int64_t at = 0; at < given.count; at++) {
        const int64_t place = at / stride % length, first = at - place * stride;
        made.at[at] = given.at[at] / 2 + given.at[first + (place + 1) % length * stride] / 4 +
                      given.at[first + (place + length - 1) % length * stride] / 4;
    }
    return made;
}

/* Without a field, the first step's particles move alike. */
Test(filter, is_the_binomial_convolution) {
    static const char *const paths[] = {"meshes/J/x", "meshes/J/y", "meshes/J/z", "meshes/rho"};
    const Series *plain = series_on_each_backend(config(NEUTRAL_PLASMA), WORDS("time.steps=1"));
    FOR_RUNS(run, config(NEUTRAL_PLASMA), WORDS("time.steps=1", "fields.filter=[2, 1]"))
    for (int i = 0; i < COUNT_OF(paths); i++) {
        const Array expected =
            smoothed(smoothed(smoothed(series_dataset(plain, 1, paths[i]), 0), 0), 1);
        require_numbers(series_dataset(run, 1, paths[i]), expected.at, expected.count, 1e-14);
    }
}

Test(filter, keeps_gauss_s_law) {
    static const char *const cases[][3] = {
        {"grid.boundary='periodic'", "fields.solver='electromagnetic'", "shape='linear'"},
        {"grid.boundary=['open', 'reflect']", "fields.solver='electromagnetic'", "shape='cubic'"},
        {"grid.boundary=[['reflect', 'open'], 'open']", "fields.boundary='pml'",
         "shape='quadratic'"},
        {"grid.boundary='reflect'", "fields.solver='electrostatic'", "shape='quadratic'"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        FOR_RUNS(run, config(PLASMA),
                 WORDS(cases[i][0], cases[i][1], cases[i][2], "fields.self_field=true",
                       "fields.filter=[3, 2]", text("time.steps=%d", (int)full_or_quick(100, 4))))
    require_below(run, "Gauss's residual", farthest_from(series_history(run, "gauss_residual"), 0),
                  1e-13);
}
