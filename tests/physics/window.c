/* A moving window shows what a long grid would, and makes its plasma by the box's rules. */
#include <sys/stat.h>

#include "driver/simulations.h"
#include "vacuum.h"

SUITE(window);

/* A pulse enters a ramp of plasma. The window goes 60 cells, or 6 wavelengths. */
static const char WAKE[] =
    "{'units': 'normalized', 'shape': 'quadratic', 'grid': {'axes': ['x', 'z'], 'cells': [6, 80],"
    "'lower': [-3, -8], 'upper': [3, 0], 'boundary': ['periodic', 'open']}, 'time': {'steps': 80, "
    "'dt': 0.09},"
    "'window': {'axis': 'z', 'start': 1.2}, 'fields': {'solver': 'electromagnetic', 'filter': 1,"
    "'self_field': false, 'external': {'B': [0, '0.1*sin(z)', 0]}, 'lasers': [{'wavelength': 1, "
    "'a0': 1,"
    "'duration': 0.7, 'peak_time': 2.5, 'plane': -2, 'direction': [0, 0, 1], 'polarization': [1, "
    "1, 0],"
    "'waist': 1.5}]}, 'species': [{'name': 'e', 'charge': -1, 'mass': '1 + 0.01*z', 'source': "
    "{'generate': 'box',"
    "'density': 'max(z + 1, 0)*(2 + sin(x))', 'per_cell': 2, 'placement': 'quiet'}}],"
    "'deposits': [{'name': 'n', 'per_volume': true}], 'output': {'particles': true}}";

/* Away from the window's ends, where the long grid's field has nothing to do with it. */
static double difference(Array seen, Array whole) {
    double worst = 0;
    for (int64_t row = 0; row < 6; row++)
        for (int64_t k = 12; k < 76; k++)
            worst = worse(worst, fabs(seen.at[81 * row + k] - whole.at[141 * row + 60 + k]));
    return worst / farthest_from(whole, 0);
}

Test(window, shows_a_part_of_a_long_grid) {
    static const char *const meshes[] = {"E/x", "E/z", "B/y", "J/z", "n"};
    needs_full_size();
    const Series *whole = series_on_each_backend(
        config(WAKE), WORDS("window.start=100", "grid.cells.1=140", "grid.upper.1=6"));
    FOR_RUNS(run, config(WAKE), NULL) {
        const Run file = {.file = step_file(run->folder, 80)};
        for (int i = 0; i < COUNT_OF(meshes); i++) {
            const char *path = text("meshes/%s", meshes[i]);
            require_below(
                run, text("the difference of %s", meshes[i]),
                difference(series_dataset(run, 80, path), series_dataset(whole, 80, path)), 1e-12);
        }
        REQUIRE_NUMBERS(attribute(&file, "/data/80/meshes/E", "gridGlobalOffset"), 1e-15, -3, -2);
        REQUIRE_NUMBERS(attribute(&file, "/data/80/meshes/n", "gridGlobalOffset"), 1e-15, -3, -2);
    }
}

#define WARM                                                                                       \
    ("species.0.source={'generate': 'box', 'density': '2 + sin(z)', 'per_cell': 3, 'thermal': "    \
     "[0.1, 0.1, 0.1]}")
#define LAYERS "grid.boundary='open'", "fields.boundary='pml'", "fields.pml_cells=3"

Test(window, keeps_gauss_s_law_and_the_charge_s_account) {
    static const char *const cases[][2] = {{"precision='float64'", "shape='cubic'"},
                                           {"precision='float32'", "shape='linear'"}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        FOR_RUNS(run, config(WAKE),
                 WORDS(WARM, LAYERS, cases[i][0], cases[i][1], "window.start=0",
                       text("time.steps=%d", (int)full_or_quick(200, 14)))) {
            const double flowed = last_of(run, "charge_in") - last_of(run, "charge_out");
            cr_assert(last_of(run, "charge_in") < 0);
            require_below(run, "Gauss's residual",
                          farthest_from(series_history(run, "gauss_residual"), 0),
                          i ? 1e-4 : 1e-13);
            require_below(run, "the charge that is not accounted for",
                          fabs((change_of(run, "charge") - flowed) / last_of(run, "charge")),
                          i ? 1e-6 : 1e-14);
        }
}

Test(window, resumes_with_the_same_bits) {
    const int steps = (int)full_or_quick(60, 8);
    config(WAKE);
    ON_EACH_BACK_END(backend) {
        const char *whole = text("whole_%s", backend), *parts = text("parts_%s", backend);
        const char *all = text("time.steps=%d", steps), *save = "output.checkpoint_every=1000";
        simulate(backend, whole, WORDS(WARM, LAYERS, "window.start=0", all), NULL);
        simulate(backend, parts,
                 WORDS(WARM, LAYERS, "window.start=0", save, text("time.steps=%d", steps / 2 + 1)),
                 NULL);
        simulate(backend, parts, WORDS(WARM, LAYERS, "window.start=0", all), "--resume");
        require_same_step(whole, parts, steps);
        const Array one = history_column(whole, "gauss_residual"),
                    other = history_column(parts, "gauss_residual");
        cr_assert(one.at[one.count - 1] == other.at[other.count - 1]);
        require_one_error(finish_program(start_run(backend, "config.json", parts,
                                                   WORDS(WARM, LAYERS, "window.start=0", all,
                                                         "species.0.source.upper=[3, 5]"),
                                                   "--resume")),
                          2, "species.0.source|changed");
    }
}

/* Neutral particles, which only the window and their own drift move. */
static const char GAS[] = "{'units': 'normalized', 'grid': {'axes': ['z'], 'cells': [32], 'lower': "
                          "[0], 'upper': [32], 'boundary': 'open'},"
                          "'time': {'steps': 100, 'cfl': 0.9}, 'window': {'axis': 'z'}, 'fields': "
                          "{'solver': 'electromagnetic'},"
                          "'species': [{'name': 'n', 'charge': 0, 'mass': 1, 'source': "
                          "{'generate': 'box', 'density': '100 + z',"
                          "'per_cell': 2, 'placement': 'quiet'}}], 'output': {'particles': true}}";

Test(window, a_drifting_plasma_comes_without_gaps) {
    static const double drifts[] = {0, -3, 0.5, 0.5};
    for (int i = 0; i < COUNT_OF(drifts); i++)
        FOR_RUNS(run, config(GAS),
                 WORDS(text("species.0.source.drift=[0, 0, %g]", drifts[i]),
                       i < 3 ? "time.steps=100" : "window.start=9")) {
            const Array z = series_dataset(run, 100, "particles/n/position/z");
            const Array weights = series_dataset(run, 100, "particles/n/weighting");
            const double gone = 90 * drifts[i] / hypot(1, drifts[i]);
            const double back = i < 3 ? 90 : 81;
            cr_assert(z.at[0] < back + 0.5 && z.at[z.count - 1] > back + 29, "from %g to %g",
                      z.at[0], z.at[z.count - 1]);
            for (int64_t k = 0; k < z.count; k++) {
                require_near(z.at[k], z.at[0] + 0.5 * (double)k, 1e-11);
                require_near(weights.at[k], 0.5 * (100 + z.at[k] - gone), 1e-11);
            }
        }
}

Test(window, new_particles_have_their_spread_and_ids_of_their_own) {
    static const char *const placements[] = {"random", "quiet"};
    for (int i = 0; i < COUNT_OF(placements); i++)
        FOR_RUNS(run, config(GAS),
                 WORDS("time.steps=40", "species.0.source.per_cell=100",
                       "species.0.source.thermal=[0.2, 0.1, 0]",
                       text("species.0.source.placement='%s'", placements[i]),
                       "species.0.weight='id'")) {
            const Array ids = series_dataset(run, 40, "particles/n/id");
            const Array weights = series_dataset(run, 40, "particles/n/weighting");
            cr_assert(ids.count == 3200);
            for (int64_t k = 0; k < ids.count; k++)
                cr_assert(ids.at[k] == (double)(3600 + k) && weights.at[k] == ids.at[k]);
            require_theory(run, "the rms of ux",
                           rms_of(series_dataset(run, 40, "particles/n/momentum/x")), 0.2,
                           i ? 0.003 : 0.04);
            require_theory(run, "the rms of uy",
                           rms_of(series_dataset(run, 40, "particles/n/momentum/y")), 0.1,
                           i ? 0.003 : 0.04);
        }
}

static double checkpoint_bytes(const Series *run) {
    struct stat status = {0};
    cr_assert(stat(text("%s/checkpoint.silt", run->folder), &status) == 0);
    return (double)status.st_size;
}

Test(window, holds_no_more_after_a_hundred_lengths) {
    needs_full_size();
    const Series *near = series_on_each_backend(config(GAS), WORDS("output.checkpoint_every=1e6"));
    FOR_RUNS(run, config(GAS), WORDS("output.checkpoint_every=1e6", "time.steps=3600")) {
        cr_assert(farthest_from(series_history(run, "particles"), 64) == 0);
        cr_assert(checkpoint_bytes(run) == checkpoint_bytes(near));
    }
}

/* The first overtakes the window, and the second runs out of its back. */
Test(window, a_slow_one_lets_light_out) {
    for (int forwards = -1; forwards <= 1; forwards += 2)
        FOR_RUNS(run,
                 config(VACUUM("'axes': ['z'], 'cells': [200], 'lower': [0], 'upper': [10]",
                               ", 'lasers': [{" PULSE ", 'plane': 5, 'polarization': [1, 1, 0]}]")),
                 WORDS(text("time.steps=%d", (int)full_or_quick(400, 4)),
                       "window={'axis': 'z', 'speed': 0.4}",
                       quick_run() ? "window.start=0" : "window.start=7",
                       text("fields.lasers.0.direction=[0, 0, %d]", forwards)))
    require_below(run, "the share that stays", share_left(run), quick_run() ? 1 : 5e-4);
}
