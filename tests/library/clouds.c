/* Clouds with a radius, on every back end. tests/pysilt holds them to their definition. */
#include "check.h"

#include <math.h>
#include <string.h>

TestSuite(clouds, .fini = arena_clear);

typedef struct Clouds {
    silt_grid grid;
    silt_type type;
    int64_t count, samples;
    int components;
    double *rows; /* positions, the radius, then the values */
    silt_options options;
} Clouds;

enum { RADIUS = 3, VALUES, MOST_COMPONENTS = 5, ROW = VALUES + MOST_COMPONENTS };

static Clouds random_clouds(silt_grid grid, int64_t count, double least, double most) {
    Clouds made = {
        grid,          SILT_FLOAT32, count, 1, 1, arena_host((size_t)count * ROW * sizeof(double)),
        SILT_OPTIONS()};
    int64_t samples[3];
    cr_assert_eq(silt_grid_samples(&grid, samples, NULL), SILT_OK);
    made.samples = samples[0] * samples[1] * samples[2];
    for (double *row = made.rows; row < made.rows + count * ROW; row += ROW) {
        for (int axis = 0; axis < grid.dimensions; axis++)
            row[axis] = random_between(grid.axes[axis].lower, grid.axes[axis].upper);
        row[RADIUS] = least * pow(most / least, random_between(0, 1));
        for (int c = VALUES; c < ROW; c++)
            row[c] = exp(5 * random_normal());
    }
    return made;
}

typedef struct Map {
    silt_status status;
    silt_report report;
    void *numbers;
    size_t bytes;
    double total, lost; /* of the first component */
} Map;

static Map draw(const Clouds *of, const Backend *backend) {
    const size_t row_bytes = (size_t)of->count * ROW * sizeof(double);
    Map map = {.report = SILT_REPORT(),
               .bytes =
                   (size_t)(of->samples * of->components) * (of->type == SILT_FLOAT32 ? 4 : 8)};
    double *rows = backend_allocate(backend, row_bytes), lost[MOST_COMPONENTS] = {0};
    void *result = backend_allocate(backend, map.bytes);
    map.numbers = arena_host(map.bytes);
    backend_copy(backend, rows, of->rows, row_bytes);
    backend_copy(backend, result, map.numbers, map.bytes);
    const silt_particles particles =
        SILT_PARTICLES(.count = of->count,
                       .positions = {.data = rows, .type = SILT_FLOAT64, .strides = {ROW}},
                       .radii = {.data = rows + RADIUS, .type = SILT_FLOAT64, .strides = {ROW}},
                       .values = {.data = rows + VALUES,
                                  .type = SILT_FLOAT64,
                                  .components = of->components,
                                  .strides = {ROW}});
    silt_options options = of->options;
    options.backend = backend->backend;
    options.memory = backend->memory;
    options.lost = options.reduce == SILT_SUM ? lost : NULL;
    map.status =
        silt_deposit(&of->grid, &particles,
                     &(silt_array){.data = result, .type = of->type, .components = of->components},
                     &options, &map.report);
    backend_copy(backend, map.numbers, result, map.bytes);
    for (int64_t at = 0; at < of->samples * of->components; at += of->components)
        map.total +=
            of->type == SILT_FLOAT32 ? ((float *)map.numbers)[at] : ((double *)map.numbers)[at];
    map.lost = lost[0];
    return map;
}

static void check_bits_and_total(Clouds clouds) {
    const Map expected = draw(&clouds, &BACKENDS[CPU]);
    const double tolerance = clouds.type == SILT_FLOAT32 ? 1e-6 : 1e-12;
    const int64_t *order = random_order(clouds.count);
    const double *rows = clouds.rows;
    double total = 0;
    require_ok(expected.status, &expected.report);
    clouds.rows = arena_host((size_t)clouds.count * ROW * sizeof(double));
    clouds.options.threads = 3;
    for (int64_t row = 0; row < clouds.count; row++) {
        memcpy(clouds.rows + row * ROW, rows + order[row] * ROW, ROW * sizeof(double));
        total += rows[row * ROW + VALUES];
    }
    FOR_ALL_BACKENDS(backend) {
        const Map found = draw(&clouds, backend);
        require_ok(found.status, &found.report);
        REQUIRE(memcmp(found.numbers, expected.numbers, found.bytes) == 0, "other bits on %s",
                backend->name);
        REQUIRE(clouds.options.reduce == SILT_MEAN ||
                    fabs(found.total + found.lost - total) < tolerance * total,
                "%.17g and %.17g lost, of %.17g", found.total, found.lost, total);
    }
}

Test(clouds, keep_their_bits_and_their_total_at_every_edge) {
    static const int64_t sizes[3][3] = {{2100}, {37, 70}, {9, 18, 17}};
    for (int seed = 0; seed < seed_count(72, 12); seed++) {
        const size_t mark = arena_mark();
        const int64_t *size = sizes[seed % 3];
        silt_grid grid = unit_grid(seed / 3 % 2 ? SILT_CUBIC_SPLINE : SILT_WENDLAND_C2, size[0],
                                   size[1], size[2]);
        for (int axis = 0; axis < grid.dimensions; axis++) {
            set_edge_kind(&grid.axes[axis], (int)random_below(EDGE_KINDS));
            grid.axes[axis].upper *= random_between(0.5, 2);
        }
        Clouds clouds = random_clouds(grid, 40, 0.1, 1.5 * (double)size[0]);
        clouds.type = seed / 6 % 2 ? SILT_FLOAT64 : SILT_FLOAT32;
        clouds.options.reduce = random_chance(0.3) ? SILT_MEAN : SILT_SUM;
        clouds.components = seed % 11 == 1 ? MOST_COMPONENTS : 1;
        name_case("seed %d", seed);
        check_bits_and_total(clouds);
        arena_release(mark);
    }
}

/* More than a running sum takes, and than one share of a tile. */
Test(clouds, a_crowd_on_one_sample_loses_nothing) {
    Clouds clouds = random_clouds(unit_grid(SILT_WENDLAND_C2, 1, 0, 0), 70000, 0.1, 0.4);
    for (int64_t row = 0; row < clouds.count; row++)
        clouds.rows[row * ROW + VALUES] = 1.9375;
    check_bits_and_total(clouds);
    cr_assert_eq(draw(&clouds, &BACKENDS[CPU]).total, 70000 * 1.9375);
}

/* The CPU adds wide clouds of like weight in 32 bits first, except beside a far heavier sample. */
Test(clouds, many_wide_ones_of_like_weight_keep_their_bits) {
    Clouds clouds = random_clouds(unit_grid(SILT_WENDLAND_C2, 70, 130, 0), 200, 17, 19);
    for (int64_t row = 0; row < clouds.count; row++) {
        double *own = clouds.rows + row * ROW;
        own[0] = random_between(35, 37);
        own[1] = random_between(62, 66);
        own[VALUES] = row % 9 == 0 ? -0.7 : 1.1;
    }
    check_bits_and_total(clouds);
    clouds.rows[1] = 70;
    clouds.rows[RADIUS] = 0.1;
    clouds.rows[VALUES] = 1e8;
    check_bits_and_total(clouds);
}

Test(clouds, reach_in_over_an_open_edge) {
    silt_grid grid = unit_grid(SILT_WENDLAND_C2, 40, 70, 0);
    grid.axes[0].boundary = grid.axes[1].boundary = SILT_OPEN;
    Clouds clouds = random_clouds(grid, 200, 0.1, 60);
    for (double *row = clouds.rows; row < clouds.rows + clouds.count * ROW; row += ROW)
        row[0] = -row[RADIUS] * random_between(0, 1);
    check_bits_and_total(clouds);
    clouds.rows[0] = -1.01 * clouds.rows[RADIUS];
    const Map map = draw(&clouds, &BACKENDS[CPU]);
    cr_assert(map.total > 0 && map.report.outside == 1);
}

Test(clouds, a_bad_radius_is_named_or_skipped) {
    for (int components = 1; components <= MOST_COMPONENTS; components += MOST_COMPONENTS - 1) {
        Clouds clouds = random_clouds(unit_grid(SILT_CUBIC_SPLINE, 8, 8, 0), 20, 1, 3);
        clouds.components = components;
        clouds.rows[7 * ROW + RADIUS] = -1;
        clouds.rows[9 * ROW + RADIUS] = INFINITY;
        FOR_BACKENDS(backend) {
            clouds.options.skip_invalid = 0;
            Map map = draw(&clouds, backend);
            require_error(map.status, &map.report, SILT_ERROR_PARTICLE, "radius");
            cr_assert(map.report.first_invalid == 7 && map.total == 0);
            clouds.options.skip_invalid = 1;
            map = draw(&clouds, backend);
            require_ok(map.status, &map.report);
            cr_assert(map.report.invalid == 2 && map.report.used == 18 && map.lost == 0);
        }
        clouds.grid.shape = SILT_CUBIC;
        const Map map = draw(&clouds, &BACKENDS[CPU]);
        require_error(map.status, &map.report, SILT_ERROR_ARGUMENT, "fixed width");
    }
}
