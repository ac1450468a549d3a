/* A call to the library, described apart from any back end, and ways to make one. */
#ifndef SILT_TESTS_PROBLEM_H
#define SILT_TESTS_PROBLEM_H

#include "staging.h"

typedef enum Operation { DEPOSIT, PLAN_DEPOSIT, ACCUMULATE, GATHER } Operation;

typedef struct Layouts {
    Layout places; /* positions or indices */
    Layout values, weights, samples;
} Layouts;

typedef struct Problem {
    Operation operation;
    silt_type result_type;
    silt_grid grid;
    int64_t bins;
    int64_t count;
    Table positions, indices, values, weights, mask;
    Table samples;        /* what the result holds before `add`, or the field of a gather */
    silt_options options; /* the back end and memory are filled in for each run */
    bool wants_lost;
    Layouts layouts;
    unsigned takes, avoids; /* silt_route bits that a GPU must report, and must not */
} Problem;

/* The five B-splines, then the es kernel of each width. */
enum { B_SPLINES = 5, KERNELS = 12 };
void set_kernel(silt_grid *grid, int kernel);

/* The three boundaries, each with both centrings. */
enum { EDGE_KINDS = 6 };
void set_edge_kind(silt_axis *axis, int kind);

/* Periodic nodes, one unit apart from 0. The axes end at the first size that is 0. */
silt_grid unit_grid(silt_shape shape, int64_t nx, int64_t ny, int64_t nz);

/* Gives each axis another origin and a spacing that no float holds exactly. */
void stretch(silt_grid *grid);

Problem deposit_problem(silt_grid grid, Table positions, Table values);
Problem index_problem(int64_t bins, Table indices, Table values);

/* Uniform over the grid and `spill` of its length beyond each end. */
Table random_positions(const silt_grid *grid, silt_type type, int64_t count, double spill);

/* Of both signs, and of another magnitude in each channel. */
Table random_values(silt_type type, int components, int64_t count);
Table random_indices(silt_type type, int per_row, int64_t count, int64_t bins);

Problem random_deposit(silt_grid grid, silt_type type, int components, int64_t count);
Problem random_histogram(int64_t bins, silt_type type, int components, int64_t count);

void add_weights(Problem *problem);
void add_mask(Problem *problem);

/* Sets `add`, with random numbers in the result. */
void add_to_random(Problem *problem);

/* Also chooses the result's type. */
void set_reduce(Problem *problem, silt_reduce reduce);
void set_layouts(Problem *problem, Layout layout);

/* The gather of a random field that is the adjoint of a deposit. */
Problem gather_problem(const Problem *deposit);

Problem reordered(const Problem *problem, const int64_t *order);
int64_t *random_order(int64_t count);

/* Types and lengths of the grid or table, and of what the call writes, with no data. */
Table samples_shape(const Problem *problem);
Table result_shape(const Problem *problem);

bool counts_rows(const Problem *problem);

#endif
