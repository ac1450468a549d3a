/* libsilt: particle deposition, histograms and reductions on the CPU and the GPU.
 *
 * Every function returns a status and, where it is given a report, a message. None prints, exits
 * or keeps global state. Calls may run at the same time unless they share a workspace or a plan.
 * Arithmetic assumes the default floating-point environment (round to nearest, subnormals kept). */
#ifndef SILT_H
#define SILT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define SILT_API __attribute__((visibility("default")))
#else
#define SILT_API
#endif

#define SILT_VERSION "0.1.0"

#define SILT_MAX_COMPONENTS 64       /* real or complex, per particle */
#define SILT_MAX_ROW_WIDTH (1 << 20) /* components of a row by index, unless they are separate */
#define SILT_MAX_HISTOGRAM_AXES 32
#define SILT_MAX_CELLS (1 << 30)       /* per axis */
#define SILT_MAX_SAMPLES (1LL << 36)   /* per grid or table */
#define SILT_MAX_PARTICLES (1LL << 36) /* per call */
#define SILT_MESSAGE_SIZE 256

/* ---- Status and report ------------------------------------------------------------------- */

typedef enum silt_status {
    SILT_OK = 0,
    SILT_ERROR_ARGUMENT,  /* a description is wrong; nothing was written */
    SILT_ERROR_PARTICLE,  /* a row is invalid (see `first_invalid`); nothing was written */
    SILT_ERROR_TOO_LARGE, /* past one of the limits above; nothing was written */
    SILT_ERROR_MEMORY,    /* an allocation failed */
    SILT_ERROR_NO_GPU,    /* the GPU was asked for, and this build or machine has none */
    SILT_ERROR_DEVICE,    /* the GPU's runtime reported a failure */
    SILT_ERROR_OVERFLOW   /* the result was written, but a sample exceeds the range of its type */
} silt_status;

typedef enum silt_backend {
    SILT_BACKEND_AUTO = 0, /* where the arrays are: the CPU for host memory, else the GPU */
    SILT_BACKEND_CPU,
    SILT_BACKEND_GPU /* the calling thread's current device; host arrays are copied to it */
} silt_backend;

/* Structs with a `size` may grow in later releases. Set `size` to the struct's sizeof and leave
 * unused members zero; these macros do both: silt_grid grid = SILT_GRID(.dimensions = 1, ...). */
#define SILT_GRID(...) ((silt_grid){.size = sizeof(silt_grid), __VA_ARGS__})
#define SILT_PARTICLES(...) ((silt_particles){.size = sizeof(silt_particles), __VA_ARGS__})
#define SILT_OPTIONS(...) ((silt_options){.size = sizeof(silt_options), __VA_ARGS__})
#define SILT_REPORT() ((silt_report){.size = sizeof(silt_report)})

/* The ways that the GPU back end took, which change its speed but never a bit. */
typedef enum silt_route {
    SILT_ROUTE_IN_PLACE = 1,   /* tiles read the rows where they lie: one tile, or a sorted order */
    SILT_ROUTE_BINNED = 2,     /* the rows were copied and listed by tile... */
    SILT_ROUTE_MANY_TILES = 4, /* ...in two rounds */
    SILT_ROUTE_SPLIT_TILES = 8,  /* a crowded tile was shared among blocks */
    SILT_ROUTE_FAINT_TERMS = 16, /* some terms were summed with a quantum for each sample */
    SILT_ROUTE_NO_TILES = 32     /* each particle went to the grid by itself */
} silt_route;

/* What a call did. Each row is counted once, under the first of these that applies: unselected,
 * invalid, outside, used. With F indices a row, each index counts as a row. Any call takes NULL. */
typedef struct silt_report {
    size_t size;
    silt_backend backend; /* the one that ran */
    int64_t used;
    int64_t outside;                 /* beyond an open or reflecting axis */
    int64_t invalid;                 /* see `skip_invalid` */
    int64_t unselected;              /* left out by the mask */
    int64_t first_invalid;           /* the lowest invalid row, from 0; -1 if there is none */
    char message[SILT_MESSAGE_SIZE]; /* empty on success */
    uint32_t routes;                 /* silt_route bits; 0 on the CPU */
} silt_report;

/* ---- Arrays ------------------------------------------------------------------------------ */

typedef enum silt_type {
    SILT_FLOAT32 = 0,
    SILT_FLOAT64,
    SILT_COMPLEX64,  /* two float32: re, im */
    SILT_COMPLEX128, /* two float64 */
    SILT_INT8,
    SILT_UINT8,
    SILT_INT16,
    SILT_UINT16,
    SILT_INT32,
    SILT_UINT32,
    SILT_INT64,
    SILT_UINT64 /* as an index only */
} silt_type;

/* One component with storage of its own. Its strides are taken as they are, 0 included. */
typedef struct silt_component {
    void *data;
    int64_t strides[3];
} silt_component;

/* A list of rows (one axis), a grid (1 to 3 axes) or a table, with `components` numbers at each
 * place. The call that takes the array gives the lengths of its axes. Strides count elements of
 * `type`, one per axis, and may be negative. There are three ways to lay it out:
 *
 *   packed    `data` alone: C order with the components last, N×L or M×N×L.
 *   strided   `data` and `strides`: component c of sample (i, j) is at
 *             data[i*strides[0] + j*strides[1] + c*component_stride]. This covers guard cells,
 *             Fortran order and arrays of structs.
 *   separate  a host array of `components` pointers, each with its own strides.
 *
 * Inputs are never written. An output must not overlap itself or an input. */
typedef struct silt_array {
    void *data;
    silt_type type;
    int components;           /* 0 means 1; for positions, the grid's dimensions */
    int64_t strides[3];       /* all 0: packed */
    int64_t component_stride; /* 0 means 1 */
    const silt_component *separate;
} silt_array;

/* An array whose `data` and `separate` are both NULL is absent. */
typedef struct silt_particles {
    size_t size;
    int64_t count;
    silt_array positions; /* float32 or float64, whatever the values are */
    silt_array indices;   /* silt_accumulate only: F integers a row, packed or strided */
    silt_array values;    /* absent: 1 */
    silt_array weights;   /* one real a row that multiplies its values; absent: 1 */
    const uint8_t *mask;  /* one byte a row, 0 to leave it out; NULL: all rows */
    silt_array radii;     /* one real a row, in the axes' unit, for the two shapes that have one */
} silt_particles;

/* ---- Grids ------------------------------------------------------------------------------- */

typedef enum silt_boundary {
    SILT_PERIODIC = 1, /* particles and clouds wrap, however far */
    SILT_OPEN,         /* particles outside are skipped; a cloud's share outside is dropped */
    SILT_REFLECT       /* particles outside are skipped; a cloud's share outside is mirrored */
} silt_boundary;

typedef enum silt_centering {
    SILT_NODE = 0, /* sample i lies at lower + i*h, where h = (upper - lower)/cells */
    SILT_CELL      /* at lower + (i + 1/2)*h */
} silt_centering;

typedef enum silt_shape {
    SILT_LINEAR = 0, /* B-spline of degree 1, cloud in cell */
    SILT_NEAREST,    /* degree 0; a tie goes to the higher sample where there is one */
    SILT_QUADRATIC,
    SILT_CUBIC,
    SILT_QUARTIC,
    SILT_ES, /* exp(beta*(sqrt(1 - (2d/width)^2) - 1)) at |d| < width/2 cells, not normalised */
    /* For silt_deposit alone: a 3-D kernel that ends at each particle's radius, integrated over the
     * axes that the grid lacks. Its values at the samples are scaled to add up to 1. */
    SILT_WENDLAND_C2,
    SILT_CUBIC_SPLINE
} silt_shape;

/* An axis has `cells` samples; a node axis that is not periodic has one more.
 * A particle exactly on `lower` or `upper` is inside. */
typedef struct silt_axis {
    int64_t cells;
    double lower, upper;    /* within 1e290 of 0, and at least 1e-290 a cell apart */
    silt_boundary boundary; /* required */
    silt_centering centering;
} silt_axis;

typedef struct silt_grid {
    size_t size;
    int dimensions; /* 1 to 3 */
    silt_shape shape;
    silt_axis axes[3];
    int es_width;   /* SILT_ES only: 2 to 8 */
    double es_beta; /* SILT_ES only: up to 80; 0 means 2.3*es_width */
} silt_grid;

/* ---- Options ----------------------------------------------------------------------------- */

typedef enum silt_memory {
    SILT_HOST = 0,
    SILT_DEVICE /* every array, mask and order of the call; `separate` lists stay on the host */
} silt_memory;

typedef enum silt_reduce {
    SILT_SUM = 0, /* of weight*value*shape; 0 where nothing fell */
    SILT_MEAN,    /* that sum over the sum of weight*shape; NaN where the latter is 0. Within the
                     values' range unless a weight is negative */
    SILT_MIN,     /* per component, at the nearest sample, unweighted, with -0 below +0; */
    SILT_MAX,     /* where nothing fell NaN, or for integers INT64_MAX (min) and INT64_MIN (max) */
    SILT_COUNT    /* rows at the nearest sample, into one int64; values and weights are not read */
} silt_reduce;

typedef enum silt_accumulation {
    /* The same bits for any order of the rows, any thread count, CPU or GPU. Whatever lies in the
     * others, a sample errs by at most 1e-5 (float64: 1e-12) of the sum of |weight*value| over the
     * particles that touch it, and a bin by 1e-6 (1e-14), down to the smallest normal number of
     * the result's type. A mean has the same bounds over its sum of weights. */
    SILT_REPRODUCIBLE = 0,
    /* Floating-point adds, whose bits depend on order. weight*value must fit the result's type. */
    SILT_FLOAT,
    /* Reproducible, and on a grid accurate even at a cloud's fringe, as a mean is: relative to the
     * sum of |weight*value*shape|. It suits sums that are divided later. No current. */
    SILT_PER_SAMPLE
} silt_accumulation;

/* Scratch memory that calls can share, one after another and on one back end, device and stream.
 * It grows as needed, and also holds the report of asynchronous calls. */
typedef struct silt_workspace silt_workspace;

/* NULL, or SILT_OPTIONS(), is a reproducible sum of host arrays that replaces the result. */
typedef struct silt_options {
    size_t size;
    silt_backend backend;
    silt_memory memory;
    silt_reduce reduce;
    silt_accumulation accumulation;
    /* Combine with what the result holds, rounding once. NaN is an empty min or max. No mean. */
    int add;
    /* Skip and count invalid rows instead of failing. Invalid are: a position that is not finite,
     * an index out of range, a weight*value that is not finite (min and max: a NaN value), and a
     * radius that is negative or not finite. */
    int skip_invalid;
    int per_volume; /* sums on grids: divide by the sample's volume, half at a reflecting node */
    int index_base; /* silt_accumulate: the index of the first bin, 0 or 1 */
    /* Return once the work is queued; needs device memory, and a workspace or a plan. Counts and
     * bad rows are reported by silt_workspace_wait or silt_plan_wait. After a bad row, that call
     * and the later ones write nothing until the wait. */
    int asynchronous;
    int threads;  /* CPU threads; 0 means OpenMP's default */
    double scale; /* floating-point sums and means: a factor applied in float64; 0 means 1 */
    void *stream; /* a hipStream_t or cudaStream_t for all GPU work; NULL is the default stream */
    silt_workspace *workspace; /* NULL: allocate and free within the call */
    /* Sums on grids, not asynchronous: receives the weight*value*shape*scale that open edges
     * dropped, one number per real component (two per complex), on the host. Its last bits
     * depend on order. */
    double *lost;
    /* Means on grids: receives each sample's sum of weight*shape, packed in C order, in the call's
     * kind of memory. With it, means can be combined. A call that fails may still write it. */
    double *divisors;
    /* Sums on grids, and gathers: the shape is differentiated this often by the particle's position
     * along each axis. {1, 0, 0} gathers d/dx, and a deposit with it is that gather's adjoint.
     * SILT_ES has only a gather's first derivative, and shapes with a radius have none. */
    int derivative[3];
    /* Gathers: gives the derivative along every axis. The values then have the field's components
     * for the first axis, then for the second, and so on. */
    int gradient;
    /* The result holds nothing worth keeping, so a call that fails may have written it. That spares
     * the CPU a pass over wide rows. It has no effect with `add`. */
    int result_is_new;
} silt_options;

/* ---- Deposit and gather ------------------------------------------------------------------ */

/* The result's type sets the precision, and its components are the values':
 *
 *   float32, float64        from real values and weights of any type but uint64
 *   complex64, complex128   from complex values of either precision, and such weights
 *   int64                   count; min and max of integers; by index also their exact sum
 *
 * weight*value is formed in float64 and then rounded, so only the result has to fit its type. A
 * sum, or a finite min or max, that does not is SILT_ERROR_OVERFLOW.
 * Positions become (x - lower)/h in float64 in every case. */
SILT_API silt_status silt_deposit(const silt_grid *grid, const silt_particles *particles,
                                  const silt_array *result, const silt_options *options,
                                  silt_report *report);

/* The adjoint of a sum deposit with the same grid, weights, mask, `scale` and `per_volume`:
 * interpolates `field` to the positions and writes `particles->values`, which has the field's
 * type and components. Rows that a deposit would skip get 0. Same bits on every back end. */
SILT_API silt_status silt_gather(const silt_grid *grid, const silt_array *field,
                                 const silt_particles *particles, const silt_options *options,
                                 silt_report *report);

/* Esirkepov's charge-conserving current of particles that move from `positions` for a time `dt`.
 * `values` are their real 3-vector velocities, and `weights` their charges. Grid axis a follows
 * the velocity's component directions[a]; NULL means 0, 1, 2.
 *
 * The result has three components, each half a cell above its node along its own axis. With
 * `per_volume` it is the J whose divergence is minus the change, over dt, of the charge density
 * that silt_deposit gives. Axes are node-centred and periodic or open, and the shape is linear,
 * quadratic or cubic. A particle that moves more than one cell along an axis is invalid.
 * It is a sum with the guarantees of any other, and takes no `lost`. */
SILT_API silt_status silt_deposit_current(const silt_grid *grid, const silt_particles *particles,
                                          double dt, const int *directions,
                                          const silt_array *result, const silt_options *options,
                                          silt_report *report);

/* Checks a grid and gives the number of samples along each of its axes. */
SILT_API silt_status silt_grid_samples(const silt_grid *grid, int64_t samples[3],
                                       silt_report *report);

/* An upper bound on the scratch bytes that silt_deposit takes on its back end. No data is read,
 * so any non-NULL pointer marks an array as present. */
SILT_API silt_status silt_deposit_scratch(const silt_grid *grid, const silt_particles *particles,
                                          const silt_array *result, const silt_options *options,
                                          size_t *bytes, silt_report *report);

/* ---- By index ---------------------------------------------------------------------------- */

/* Reduces the rows into the bins that `rows->indices` names. With one index a row, `table` has
 * one axis of `bins`. With F > 1 it has two, F×bins, and each index fills its own histogram.
 * With no indices, `bins` is 1 and the whole array is reduced. Types are as for silt_deposit;
 * a sum with no values into an int64 table is a count. */
SILT_API silt_status silt_accumulate(const silt_particles *rows, int64_t bins,
                                     const silt_array *table, const silt_options *options,
                                     silt_report *report);

typedef struct silt_edges {
    int64_t count;    /* one more than the bins */
    const double *at; /* on the host, in rising order */
} silt_edges;

/* Finds the bins of a histogram, for silt_accumulate. `points` has a real component for each entry
 * of `edges`. A bin has its lower edge, and the last also its upper one. `bins`, of a signed type,
 * receives each point's bin in C order. `inside` receives 1, or 0 for a point that lies in no bin
 * or is NaN, and so serves as the mask. */
SILT_API silt_status silt_digitize(int64_t count, const silt_array *points, const silt_edges *edges,
                                   const silt_array *bins, uint8_t *inside,
                                   const silt_options *options, silt_report *report);

/* Copies the rows of `from` whose mask byte is not 0 to the start of `to`, in order, and gives
 * their number as `report->used`. Both have the same type and components. */
SILT_API silt_status silt_compact(int64_t count, const uint8_t *mask, const silt_array *from,
                                  const silt_array *to, const silt_options *options,
                                  silt_report *report);

/* ---- Sorting and plans ------------------------------------------------------------------- */

/* Reorders the positions, values and weights in place, so that a deposit on this grid has no
 * particles to move. It takes no mask. Particles that are outside or not finite go last; the
 * order within a tile may differ between runs. If `order` is not NULL, order[i] receives the
 * former row of what is now row i. */
SILT_API silt_status silt_sort(const silt_grid *grid, const silt_particles *particles,
                               int64_t *order, const silt_options *options, silt_report *report);

/* Reorders an array of any type in place: row i becomes the former row order[i]. An entry
 * outside 0 to count - 1 is an invalid row, and `skip_invalid` does not excuse it. */
SILT_API silt_status silt_permute(int64_t count, const int64_t *order, const silt_array *array,
                                  const silt_options *options, silt_report *report);

/* Positions binned once for many deposits and gathers. A plan keeps its own sorted copy of them:
 * later changes to the caller's positions have no effect until silt_plan_update. It also keeps its
 * scratch memory, and the `backend`, `memory`, `stream` and `threads` that it was created with. */
typedef struct silt_plan silt_plan;

/* Only the count and the positions of `particles` are read. */
SILT_API silt_status silt_plan_create(const silt_grid *grid, const silt_particles *particles,
                                      const silt_options *options, silt_plan **plan,
                                      silt_report *report);

/* Bins new positions, of any count, in the plan's memory. */
SILT_API silt_status silt_plan_update(silt_plan *plan, const silt_particles *particles,
                                      silt_report *report);

/* Gives the bits of silt_deposit. Values, weights and mask are in the caller's order; the count
 * must be the plan's, and the positions are not read. */
SILT_API silt_status silt_plan_deposit(silt_plan *plan, const silt_particles *particles,
                                       const silt_array *result, const silt_options *options,
                                       silt_report *report);

/* Gives the bits of silt_gather, with the same rules for the rows as silt_plan_deposit. */
SILT_API silt_status silt_plan_gather(silt_plan *plan, const silt_array *field,
                                      const silt_particles *particles, const silt_options *options,
                                      silt_report *report);

SILT_API silt_status silt_plan_wait(silt_plan *plan, silt_report *report);
SILT_API void silt_plan_destroy(silt_plan *plan); /* takes NULL */

/* ---- Workspaces -------------------------------------------------------------------------- */

SILT_API silt_status silt_workspace_create(silt_workspace **workspace, silt_report *report);

/* Waits for the asynchronous calls since the last wait, and gives their first error and their
 * summed counts. A call that is not asynchronous ends with such a wait. */
SILT_API silt_status silt_workspace_wait(silt_workspace *workspace, silt_report *report);
SILT_API void silt_workspace_destroy(silt_workspace *workspace); /* takes NULL */

/* ---- Devices, for callers without the GPU's own headers ---------------------------------- */

typedef struct silt_device_info {
    size_t size;
    char name[256];
    size_t total_bytes, free_bytes;
    size_t shared_bytes; /* the most that one block can have */
    int multiprocessors;
    int lanes; /* of a warp or wavefront */
} silt_device_info;

SILT_API const char *silt_version(void);
SILT_API const char *silt_gpu_platform(void); /* of this build: "nvidia", "amd" or "none" */

/* 0 where no GPU can be used; the report's message then says why. */
SILT_API int silt_device_count(silt_report *report);
SILT_API silt_status silt_device_describe(int device, silt_device_info *info, silt_report *report);
SILT_API silt_status silt_device_select(int device, silt_report *report); /* for this thread */
SILT_API silt_status silt_device_allocate(size_t bytes, void **pointer, silt_report *report);
SILT_API void silt_device_free(void *pointer); /* takes NULL */

/* Copies between any two of host and device memory, on the default stream, and waits. */
SILT_API silt_status silt_device_copy(void *to, const void *from, size_t bytes,
                                      silt_report *report);

#ifdef __cplusplus
}
#endif
#endif
