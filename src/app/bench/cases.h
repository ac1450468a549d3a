/* What the benchmark runs. A case is plain data, and all else is derived from it. */
#ifndef SILT_APP_BENCH_CASES_H
#define SILT_APP_BENCH_CASES_H

#include <silt.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum bench_order {
    BENCH_RANDOM = 0,
    BENCH_BINNED,    /* as silt_sort leaves them, deposited through a plan */
    BENCH_CLUSTERED, /* one Gaussian blob, in random order */
    BENCH_SORTED,    /* by cell or bin, in C order, and deposited without a plan */
    BENCH_HALOS,     /* half in many small blobs of uneven counts, in random order */
    BENCH_LATTICE    /* a cubic lattice in C order, each particle moved by up to 3 spacings */
} bench_order;

typedef enum bench_operation { BENCH_SUM = 0, BENCH_MEAN, BENCH_GATHER } bench_operation;

typedef enum bench_values {
    BENCH_ALIKE = 0, /* uniform in (-1, 1) */
    BENCH_WIDE,      /* exp(5*normal); every sample is checked against its own bound */
    BENCH_NONE
} bench_values;

/* Thermal electrons on a periodic Yee grid, but for what is said here. */
typedef enum bench_plasma {
    BENCH_THERMAL = 0,
    BENCH_DRIFTING, /* at u = 10c along x */
    BENCH_EXTERNAL, /* in an external B that depends on x */
    BENCH_ELECTROSTATIC,
    BENCH_WITH_IONS, /* half of the particles; the first axis has twice the cells */
    BENCH_WAKE,      /* cold, behind a laser; the last axis has 8 times the cells */
    BENCH_CYLINDER   /* in two azimuthal modes, with a mirror round it; z has 4 times the cells */
} bench_plasma;

typedef enum bench_measure {
    BENCH_OVER_BASELINE = 0, /* the baseline's time over ours: at least the target */
    BENCH_OVER_FLOOR,        /* our time over the floor: at most the target */
    BENCH_OVER_CASE,         /* our time over that of an earlier case: at most the target */
    BENCH_OVER_MEASURED      /* the same, even where that case is faster than it must be */
} bench_measure;

typedef struct bench_case {
    char name[48];
    int64_t count;
    silt_type type; /* of values and result; int64 is a count, which has no values */
    int components;
    silt_accumulation accumulation;
    bench_operation operation;
    bench_values values;
    bool columns; /* each component of the positions and values is an array of its own */
    bool weighted, masked, float64_positions;

    int dimensions;   /* 0 for a case by index */
    int64_t cells;    /* on each axis of a periodic cube */
    silt_shape shape; /* SILT_WENDLAND_C2 is of float32 scalars on a plane */
    int es_width;
    bench_order order;

    int64_t bins;
    int features;         /* indices a row */
    silt_type index_type; /* int32 or uint8 */

    int steps; /* of a plasma on that grid, with the count a multiple of its cells; 0: a deposit */
    bench_plasma plasma;

    bench_measure measure;
    double target;     /* 0: none */
    const char *other; /* the name of that earlier case */
    bool brief;        /* timed with fewer runs */
} bench_case;

int bench_case_count(void);
bench_case bench_case_at(int index, silt_backend backend);

/* The largest relative L2 error, or residual of a plasma, that counts as right. */
double bench_case_tolerance(const bench_case *spec);

/* The largest error of one sample, as a share of the sum of |weight*value| that reaches it. */
double bench_sample_tolerance(const bench_case *spec);

#ifdef __cplusplus
}
#endif

#endif
