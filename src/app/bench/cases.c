#include <math.h>
#include <stdio.h>

#include "app/bench/measure.h"

#define FULL_COUNT (INT64_C(1) << 27)
#define CUBE(side) .dimensions = 3, .cells = (side)
#define FULL_GRID .count = FULL_COUNT, CUBE(256)
#define BY_INDEX(number)                                                                           \
    .count = FULL_COUNT, .bins = (number), .features = 1, .index_type = SILT_INT32
#define DENSITY SCALAR, .values = BENCH_NONE
#define GATHER .operation = BENCH_GATHER
#define SCALAR .type = SILT_FLOAT32, .components = 1
#define VECTOR .type = SILT_FLOAT32, .components = 3
#define COMPLEX .type = SILT_COMPLEX64, .components = 1
#define STEPS(number, real) .steps = (number), .type = SILT_FLOAT##real
#define PLASMA_GRID .count = FULL_COUNT / 2, CUBE(128)
#define PLASMA PLASMA_GRID, STEPS(200, 32)
#define PLASMA_64 PLASMA_GRID, STEPS(200, 64)
#define CYLINDER(real)                                                                             \
    .count = FULL_COUNT / 2, .dimensions = 2, .cells = 512, STEPS(200, real),                      \
    .plasma = BENCH_CYLINDER
#define BASELINE(ratio) .measure = BENCH_OVER_BASELINE, .target = (ratio)
#define FLOOR(ratio) .measure = BENCH_OVER_FLOOR, .target = (ratio)
#define TIMES(ratio, name) .measure = BENCH_OVER_CASE, .target = (ratio), .other = (name)
#define BESIDE_3D(name) .measure = BENCH_OVER_MEASURED, .target = 1.5, .other = (name)

static const bench_case CASES[] = {
    {"vector-linear-random", FULL_GRID, VECTOR, BASELINE(13)},
    {"vector-linear-binned", FULL_GRID, VECTOR, .order = BENCH_BINNED, FLOOR(2.3)},
    {"vector-linear-clustered", FULL_GRID, VECTOR, .order = BENCH_CLUSTERED, BASELINE(20)},
    {"vector-cubic-random", FULL_GRID, VECTOR, .shape = SILT_CUBIC, BASELINE(36)},
    {"vector-cubic-binned", FULL_GRID, VECTOR, .shape = SILT_CUBIC, .order = BENCH_BINNED,
     FLOOR(8.5)},
    {"scalar-linear-random", FULL_GRID, SCALAR, BASELINE(7)},
    {"complex-cubic-random", FULL_GRID, COMPLEX, .shape = SILT_CUBIC, BASELINE(30)},
    {"complex-es7-random", FULL_GRID, COMPLEX, .shape = SILT_ES, .es_width = 7, FLOOR(62)},
    {"vector-linear-float64", FULL_GRID, .type = SILT_FLOAT64, .components = 3, BASELINE(6.5)},
    {"vector-linear-float", FULL_GRID, VECTOR, .accumulation = SILT_FLOAT, BASELINE(5)},
    {"vector-linear-small", .count = 1 << 17, CUBE(64), VECTOR, BASELINE(0.65)},
    {"bins-256", BY_INDEX(256), VECTOR, FLOOR(2.7)},
    {"bins-65536", BY_INDEX(65536), VECTOR, FLOOR(5.5)},
    {"bins-16m", BY_INDEX(1 << 24), VECTOR, FLOOR(6.5)},
    {"counts-256", BY_INDEX(256), .type = SILT_INT64, .components = 1, FLOOR(1.8)},
    {"features-100", .count = 1 << 23, .bins = 256, .features = 100, .index_type = SILT_UINT8,
     VECTOR, BASELINE(10)},
    {"columns-weighted-masked", FULL_GRID, VECTOR, .columns = true, .weighted = true,
     .masked = true, TIMES(1.15, "vector-linear-random")},
    {"positions-float64", FULL_GRID, VECTOR, .float64_positions = true,
     TIMES(1.3, "vector-linear-random")},
    {"density-linear", FULL_GRID, DENSITY, TIMES(0.95, "scalar-linear-random")},
    {"scalar-wide", FULL_GRID, SCALAR, .values = BENCH_WIDE, TIMES(2.2, "scalar-linear-random")},
    {"bins-wide", BY_INDEX(65536), VECTOR, .values = BENCH_WIDE, TIMES(2, "bins-65536")},
    {"mean-linear", FULL_GRID, VECTOR, .operation = BENCH_MEAN, TIMES(2.5, "vector-linear-random")},
    {"plane-2048", .count = FULL_COUNT, .dimensions = 2, .cells = 2048, VECTOR, BASELINE(4.7)},
    {"halos-512", .count = FULL_COUNT, CUBE(512), VECTOR, .order = BENCH_HALOS, BASELINE(7.5)},
    {"halos-1024-quadratic", .count = FULL_COUNT, CUBE(1024), DENSITY, .shape = SILT_QUADRATIC,
     .order = BENCH_HALOS, BASELINE(8)},
    {"lattice-512", .count = FULL_COUNT, CUBE(512), DENSITY, .order = BENCH_LATTICE, BASELINE(2.5)},
    {"lattice-1024", .count = FULL_COUNT, CUBE(1024), DENSITY, .order = BENCH_LATTICE,
     BASELINE(1.5)},
    {"bunch-64", .count = 1 << 20, CUBE(64), SCALAR, BASELINE(1)},
    {"clouds-2048", .count = 10000000, .dimensions = 2, .cells = 2048, SCALAR,
     .shape = SILT_WENDLAND_C2, BASELINE(4)},
    {"gather-linear-random", FULL_GRID, VECTOR, GATHER, BASELINE(2)},
    {"gather-quadratic-random", FULL_GRID, VECTOR, GATHER, .shape = SILT_QUADRATIC, BASELINE(4)},
    {"gather-lattice", .count = FULL_COUNT, CUBE(512), VECTOR, GATHER, .order = BENCH_LATTICE,
     BASELINE(0.9)},
    {"pic-linear", PLASMA, FLOOR(4.7)},
    {"pic-quadratic", PLASMA, .shape = SILT_QUADRATIC, FLOOR(9.5)},
    {"pic-cubic", PLASMA, .shape = SILT_CUBIC, FLOOR(24)},
    {"pic-linear-float64", PLASMA_64, TIMES(2.2, "pic-linear")},
    {"pic-quadratic-float64", PLASMA_64, .shape = SILT_QUADRATIC, TIMES(2.3, "pic-quadratic")},
    {"pic-cubic-float64", PLASMA_64, .shape = SILT_CUBIC, TIMES(2.4, "pic-cubic")},
    {"pic-drifting", PLASMA, .plasma = BENCH_DRIFTING, TIMES(1.5, "pic-linear")},
    {"pic-external", PLASMA, .plasma = BENCH_EXTERNAL, TIMES(1.3, "pic-linear")},
    {"pic-electrostatic", PLASMA, .plasma = BENCH_ELECTROSTATIC, TIMES(1, "pic-linear")},
    {"pic-thin", .count = FULL_COUNT / 4, CUBE(256), STEPS(200, 32), .shape = SILT_QUADRATIC,
     TIMES(0.75, "pic-quadratic")},
    {"pic-plane", .count = FULL_COUNT / 2, .dimensions = 2, .cells = 1024, STEPS(200, 32),
     .shape = SILT_QUADRATIC, .plasma = BENCH_WITH_IONS, TIMES(0.65, "pic-quadratic")},
    {"pic-small", .count = 1 << 18, .dimensions = 2, .cells = 128, STEPS(4000, 32),
     TIMES(0.012, "pic-linear")},
    {"pic-wake", PLASMA_GRID, STEPS(600, 32), .shape = SILT_QUADRATIC, .plasma = BENCH_WAKE,
     TIMES(1.5, "pic-quadratic")},
    {"pic-rz-linear", CYLINDER(32), BESIDE_3D("pic-linear")},
    {"pic-rz-quadratic", CYLINDER(32), .shape = SILT_QUADRATIC, BESIDE_3D("pic-quadratic")},
    {"pic-rz-cubic", CYLINDER(32), .shape = SILT_CUBIC, BESIDE_3D("pic-cubic")},
    {"pic-rz-linear-float64", CYLINDER(64), BESIDE_3D("pic-linear-float64")},
    {"pic-rz-quadratic-float64", CYLINDER(64), .shape = SILT_QUADRATIC,
     BESIDE_3D("pic-quadratic-float64")},
    {"pic-rz-cubic-float64", CYLINDER(64), .shape = SILT_CUBIC, BESIDE_3D("pic-cubic-float64")},
};

int bench_case_count(void) { return (int)(sizeof CASES / sizeof CASES[0]); }

bench_case bench_case_at(int index, silt_backend backend) {
    bench_case spec = CASES[index];
    if (backend == SILT_BACKEND_CPU) {
        spec.count /= spec.steps > 0 && spec.plasma != BENCH_CYLINDER ? 1 << spec.dimensions : 8;
        spec.count /= spec.shape == SILT_WENDLAND_C2 ? 8 : 1; /* its reference is slow */
        spec.cells /= 2;
        spec.steps /= 5;
        spec.target = 0; /* the ratios are set for GPUs */
    }
    return spec;
}

static bool is_float64(const bench_case *spec) {
    return spec->type == SILT_FLOAT64 || spec->type == SILT_COMPLEX128;
}

double bench_case_tolerance(const bench_case *spec) {
    if (spec->steps > 0)
        return is_float64(spec) ? 1e-11 : 1e-3;
    if (spec->type == SILT_INT64)
        return 0;
    return is_float64(spec) ? 1e-13 : 1e-6;
}

double bench_sample_tolerance(const bench_case *spec) {
    if (spec->dimensions == 0)
        return is_float64(spec) ? 1e-14 : 1e-6;
    return is_float64(spec) ? 1e-12 : 1e-5;
}

/* `size` is the cells of an axis, or with no dimensions the bins. No components means a count. */
typedef struct point {
    const char *family;
    int dimensions, size;
    double millions;
    int components;
    silt_shape shape;
    bench_order order;
} point;

#define FEWEST_MILLIONS 1.1

static const point POINTS[] = {
    {"density", 3, 256, 1.1, 3, SILT_LINEAR, BENCH_RANDOM},
    {"density", 3, 256, 11, 3, SILT_LINEAR, BENCH_RANDOM},
    {"density", 3, 256, 110, 3, SILT_LINEAR, BENCH_RANDOM},
    {"density", 3, 64, 2.6, 3, SILT_LINEAR, BENCH_RANDOM},
    {"density", 3, 64, 26, 3, SILT_LINEAR, BENCH_RANDOM},
    {"density", 3, 64, 260, 3, SILT_LINEAR, BENCH_RANDOM},
    {"density", 3, 16, 1.1, 1, SILT_LINEAR, BENCH_RANDOM},
    {"density", 3, 16, 11, 1, SILT_LINEAR, BENCH_RANDOM},

    {"sparse", 3, 512, 1.1, 3, SILT_LINEAR, BENCH_RANDOM},
    {"sparse", 3, 512, 11, 3, SILT_LINEAR, BENCH_RANDOM},
    {"sparse", 3, 1024, 1.1, 1, SILT_LINEAR, BENCH_RANDOM},
    {"sparse", 3, 1024, 11, 1, SILT_LINEAR, BENCH_RANDOM},
    {"sparse", 3, 1024, 110, 1, SILT_LINEAR, BENCH_RANDOM},

    {"grid", 3, 16, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"grid", 3, 32, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"grid", 3, 64, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"grid", 3, 128, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"grid", 3, 256, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"grid", 3, 512, 30, 3, SILT_LINEAR, BENCH_RANDOM},

    {"scale", 3, 100, 1.1, 1, SILT_LINEAR, BENCH_RANDOM},
    {"scale", 3, 215, 11, 1, SILT_LINEAR, BENCH_RANDOM},
    {"scale", 3, 463, 110, 1, SILT_LINEAR, BENCH_RANDOM},

    {"odd", 3, 17, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"odd", 3, 100, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"odd", 3, 257, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"odd", 3, 360, 30, 3, SILT_LINEAR, BENCH_RANDOM},

    {"line", 1, 1000, 1.1, 1, SILT_LINEAR, BENCH_RANDOM},
    {"line", 1, 10000, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"line", 1, 100000, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"line", 1, 1000000, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"line", 1, 10000000, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"line", 1, 100000, 30, 3, SILT_LINEAR, BENCH_SORTED},
    {"line", 1, 100000, 30, 3, SILT_CUBIC, BENCH_RANDOM},

    {"plane", 2, 1000, 1.1, 1, SILT_LINEAR, BENCH_RANDOM},
    {"plane", 2, 128, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"plane", 2, 400, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"plane", 2, 1300, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"plane", 2, 4096, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"plane", 2, 1300, 30, 3, SILT_LINEAR, BENCH_SORTED},
    {"plane", 2, 1300, 30, 3, SILT_CUBIC, BENCH_RANDOM},
    {"plane", 2, 1024, 30, 3, SILT_NEAREST, BENCH_RANDOM},

    {"order", 3, 256, 1.1, 3, SILT_LINEAR, BENCH_SORTED},
    {"order", 3, 256, 11, 3, SILT_LINEAR, BENCH_SORTED},
    {"order", 3, 256, 110, 3, SILT_LINEAR, BENCH_SORTED},
    {"order", 3, 32, 30, 3, SILT_LINEAR, BENCH_SORTED},
    {"order", 3, 512, 110, 1, SILT_LINEAR, BENCH_SORTED},
    {"order", 3, 256, 1.1, 3, SILT_LINEAR, BENCH_CLUSTERED},
    {"order", 3, 256, 11, 3, SILT_LINEAR, BENCH_CLUSTERED},
    {"order", 3, 1024, 11, 1, SILT_LINEAR, BENCH_CLUSTERED},

    {"components", 3, 256, 30, 1, SILT_LINEAR, BENCH_RANDOM},
    {"components", 3, 256, 30, 2, SILT_LINEAR, BENCH_RANDOM},
    {"components", 3, 256, 30, 4, SILT_LINEAR, BENCH_RANDOM},
    {"components", 3, 256, 30, 5, SILT_LINEAR, BENCH_RANDOM},
    {"components", 3, 256, 30, 9, SILT_LINEAR, BENCH_RANDOM},
    {"components", 3, 256, 30, 16, SILT_LINEAR, BENCH_RANDOM},
    {"components", 3, 256, 1.1, 16, SILT_LINEAR, BENCH_RANDOM},

    {"shape", 3, 256, 1.1, 3, SILT_NEAREST, BENCH_RANDOM},
    {"shape", 3, 256, 11, 3, SILT_NEAREST, BENCH_RANDOM},
    {"shape", 3, 256, 110, 3, SILT_NEAREST, BENCH_RANDOM},
    {"shape", 3, 64, 30, 1, SILT_NEAREST, BENCH_RANDOM},
    {"shape", 3, 512, 30, 1, SILT_NEAREST, BENCH_RANDOM},
    {"shape", 3, 256, 30, 3, SILT_NEAREST, BENCH_SORTED},
    {"shape", 3, 256, 1.1, 3, SILT_CUBIC, BENCH_RANDOM},
    {"shape", 3, 256, 11, 3, SILT_CUBIC, BENCH_RANDOM},
    {"shape", 3, 32, 11, 3, SILT_CUBIC, BENCH_RANDOM},
    {"shape", 3, 256, 11, 3, SILT_CUBIC, BENCH_SORTED},

    {"bins", 0, 10, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"bins", 0, 1000, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"bins", 0, 10000, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"bins", 0, 100000, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"bins", 0, 1000000, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"bins", 0, 10000000, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"bins", 0, 100000000, 30, 3, SILT_LINEAR, BENCH_RANDOM},
    {"bins", 0, 1000, 1.1, 3, SILT_LINEAR, BENCH_RANDOM},
    {"bins", 0, 1000000, 1.1, 3, SILT_LINEAR, BENCH_RANDOM},
    {"bins", 0, 1000000, 30, 3, SILT_LINEAR, BENCH_SORTED},
    {"bins", 0, 1000000, 30, 0, SILT_LINEAR, BENCH_RANDOM},
    {"bins", 0, 10000, 30, 1, SILT_LINEAR, BENCH_RANDOM},
    {"bins", 0, 10000, 30, 16, SILT_LINEAR, BENCH_RANDOM},
};

static void write_name(const point *at, char *name, size_t size) {
    static const char *const SHAPES[] = {
        [SILT_NEAREST] = "nearest", [SILT_LINEAR] = "linear", [SILT_CUBIC] = "cubic"};
    static const char *const ORDERS[] = {
        [BENCH_RANDOM] = "random", [BENCH_SORTED] = "sorted", [BENCH_CLUSTERED] = "clustered"};
    if (at->dimensions > 0)
        snprintf(name, size, "%s-%d^%d-%.3gM-L%d-%s-%s", at->family, at->size, at->dimensions,
                 at->millions, at->components, SHAPES[at->shape], ORDERS[at->order]);
    else if (at->components > 0)
        snprintf(name, size, "%s-%d-%.3gM-L%d-%s", at->family, at->size, at->millions,
                 at->components, ORDERS[at->order]);
    else
        snprintf(name, size, "%s-%d-%.3gM-count-%s", at->family, at->size, at->millions,
                 ORDERS[at->order]);
}

int bench_sweep_count(void) { return (int)(sizeof POINTS / sizeof POINTS[0]); }

bench_case bench_sweep_at(int index, silt_backend backend) {
    point at = POINTS[index];
    if (backend == SILT_BACKEND_CPU) {
        at.millions = fmax(at.millions / 8, FEWEST_MILLIONS);
        at.size /= 2;
    }
    bench_case spec = {
        .count = llround(at.millions * 1e6),
        .type = at.components > 0 ? SILT_FLOAT32 : SILT_INT64,
        .components = at.components > 0 ? at.components : 1,
        .dimensions = at.dimensions,
        .shape = at.shape,
        .order = at.order,
        .target = at.shape == SILT_NEAREST ? 0.5 : 1,
        .brief = true,
    };
    if (at.dimensions > 0) {
        spec.cells = at.size;
    } else {
        spec.bins = at.size;
        spec.features = 1;
        spec.index_type = SILT_INT32;
    }
    write_name(&at, spec.name, sizeof spec.name);
    return spec;
}

/* Work is per component, and grows with the rows or the samples, whichever grew more.
 * 0 unless `larger` is of the same kind and no smaller in any way. */
static double work_ratio(const bench_case *larger, const bench_case *smaller) {
    const double rows = (double)larger->count / (double)smaller->count;
    const double samples = (double)bench_samples(larger) / (double)bench_samples(smaller);
    const double components = (double)larger->components / smaller->components;
    const bool alike = larger->dimensions == smaller->dimensions && larger->type == smaller->type &&
                       larger->shape == smaller->shape && larger->order == smaller->order;
    if (!alike || rows < 1 || samples < 1 || components < 1)
        return 0;
    return fmax(rows, samples) * components;
}

double bench_growth(const bench_outcome *outcome, const bench_outcome *earlier, int count) {
    double worst = NAN;
    for (int i = 0; i < count; i++) {
        const double work = work_ratio(&outcome->spec, &earlier[i].spec);
        if (work >= 8 && work <= 16)
            worst = fmax(worst, outcome->ms / earlier[i].ms * 10 / work);
    }
    return worst;
}
