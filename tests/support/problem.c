#include "problem.h"

#include "arena.h"
#include "cloud.h"
#include "random.h"

#include <math.h>

void set_kernel(silt_grid *grid, int kernel) {
    static const silt_shape by_degree[B_SPLINES] = {SILT_NEAREST, SILT_LINEAR, SILT_QUADRATIC,
                                                    SILT_CUBIC, SILT_QUARTIC};
    grid->shape = kernel < B_SPLINES ? by_degree[kernel] : SILT_ES;
    grid->es_width = kernel < B_SPLINES ? 0 : kernel - B_SPLINES + 2;
}

void set_edge_kind(silt_axis *axis, int kind) {
    static const silt_boundary boundaries[] = {SILT_PERIODIC, SILT_OPEN, SILT_REFLECT};
    axis->boundary = boundaries[kind % 3];
    axis->centering = kind % 2 ? SILT_CELL : SILT_NODE;
}

silt_grid unit_grid(silt_shape shape, int64_t nx, int64_t ny, int64_t nz) {
    const int64_t cells[3] = {nx, ny, nz};
    silt_grid grid = SILT_GRID(.shape = shape);
    for (int axis = 0; axis < 3 && cells[axis] > 0; axis++) {
        grid.axes[axis] =
            (silt_axis){cells[axis], 0, (double)cells[axis], SILT_PERIODIC, SILT_NODE};
        grid.dimensions++;
    }
    return grid;
}

void stretch(silt_grid *grid) {
    for (int d = 0; d < grid->dimensions; d++) {
        silt_axis *axis = &grid->axes[d];
        axis->lower = random_between(-3, 3);
        axis->upper = axis->lower + (double)axis->cells * random_between(0.1, 2);
    }
}

static silt_type natural_result(const Table *values) {
    return type_is_integer(values->type) ? SILT_INT64 : values->type;
}

Problem deposit_problem(silt_grid grid, Table positions, Table values) {
    return (Problem){.operation = DEPOSIT,
                     .grid = grid,
                     .count = table_places(&positions),
                     .positions = positions,
                     .values = values,
                     .result_type = natural_result(&values)};
}

Problem index_problem(int64_t bins, Table indices, Table values) {
    return (Problem){.operation = ACCUMULATE,
                     .bins = bins,
                     .count = table_places(indices.data ? &indices : &values),
                     .indices = indices,
                     .values = values,
                     .result_type = values.data ? natural_result(&values) : SILT_INT64};
}

Table random_positions(const silt_grid *grid, silt_type type, int64_t count, double spill) {
    const Table positions = table_rows(type, grid->dimensions, count);
    for (int64_t row = 0; row < count; row++) {
        for (int d = 0; d < grid->dimensions; d++) {
            const silt_axis *axis = &grid->axes[d];
            const double beyond = spill * (axis->upper - axis->lower);
            table_set(&positions, row, d,
                      random_between(axis->lower - beyond, axis->upper + beyond));
        }
    }
    return positions;
}

Table random_values(silt_type type, int components, int64_t count) {
    const Table values = table_rows(type, components, count);
    if (type_is_integer(type)) {
        /* The whole range of narrow types; int64 leaves room for sums. */
        const bool is_signed = (type - SILT_INT8) % 2 == 0;
        const double end = exp2(fmin(8.0 * (double)type_bytes(type) - is_signed, 40));
        table_randomize(&values, is_signed ? -end : 0, end);
        return values;
    }
    static const double magnitudes[] = {1, 3e4, 7e-6, 50, 2e-3};
    for (int64_t row = 0; row < count; row++) {
        for (int channel = 0; channel < table_channels(&values); channel++) {
            table_set(&values, row, channel, magnitudes[channel % 5] * random_between(-0.5, 1));
        }
    }
    return values;
}

Table random_indices(silt_type type, int per_row, int64_t count, int64_t bins) {
    const Table indices = table_rows(type, per_row, count);
    table_randomize(&indices, 0, (double)bins);
    return indices;
}

Problem random_deposit(silt_grid grid, silt_type type, int components, int64_t count) {
    const silt_type position_type = type_is_single(type) ? SILT_FLOAT32 : SILT_FLOAT64;
    const Table positions = random_positions(&grid, position_type, count, 0.03);
    return deposit_problem(grid, positions, random_values(type, components, count));
}

Problem random_histogram(int64_t bins, silt_type type, int components, int64_t count) {
    const Table indices = random_indices(SILT_INT32, 1, count, bins);
    return index_problem(bins, indices, random_values(type, components, count));
}

void add_weights(Problem *problem) {
    const silt_type type = type_is_single(problem->result_type) ? SILT_FLOAT32 : SILT_FLOAT64;
    problem->weights = table_rows(type, 1, problem->count);
    table_randomize(&problem->weights, 0.5, 2);
}

void add_mask(Problem *problem) {
    problem->mask = table_rows(SILT_UINT8, 1, problem->count);
    for (int64_t row = 0; row < problem->count; row++) {
        table_set(&problem->mask, row, 0, random_chance(0.6) ? 1 + random_below(255) : 0);
    }
}

void add_to_random(Problem *problem) {
    const Table shape = samples_shape(problem);
    problem->options.add = 1;
    problem->samples = table_like(&shape);
    table_randomize(&problem->samples, -3, 3);
}

void set_reduce(Problem *problem, silt_reduce reduce) {
    problem->options.reduce = reduce;
    problem->result_type = reduce == SILT_COUNT ? SILT_INT64 : natural_result(&problem->values);
}

void set_layouts(Problem *problem, Layout layout) {
    const bool indices_cannot = layout == SEPARATE && problem->operation == ACCUMULATE;
    problem->layouts = (Layouts){indices_cannot ? PADDED : layout, layout, layout, layout};
}

Problem gather_problem(const Problem *deposit) {
    Problem gather = *deposit;
    const Table shape = samples_shape(deposit);
    gather.operation = GATHER;
    gather.values = (Table){0};
    gather.samples = table_like(&shape);
    gather.options.add = 0;
    gather.wants_lost = false;
    table_randomize(&gather.samples, -0.5, 1);
    return gather;
}

Problem reordered(const Problem *problem, const int64_t *order) {
    Problem moved = *problem;
    moved.positions = table_take(&problem->positions, order, problem->count);
    moved.indices = table_take(&problem->indices, order, problem->count);
    moved.values = table_take(&problem->values, order, problem->count);
    moved.weights = table_take(&problem->weights, order, problem->count);
    moved.mask = table_take(&problem->mask, order, problem->count);
    return moved;
}

int64_t *random_order(int64_t count) {
    int64_t *order = arena_host((size_t)count * sizeof *order);
    for (int64_t row = 0; row < count; row++) {
        const int64_t other = random_below(row + 1);
        order[row] = order[other];
        order[other] = row;
    }
    return order;
}

bool counts_rows(const Problem *problem) {
    return problem->options.reduce == SILT_COUNT ||
           (!problem->values.data && problem->result_type == SILT_INT64);
}

Table samples_shape(const Problem *problem) {
    if (problem->operation == GATHER) {
        return problem->samples;
    }
    const bool scalar = !problem->values.data || counts_rows(problem);
    Table shape = {.type = problem->result_type,
                   .components = scalar ? 1 : problem->values.components,
                   .rank = 1,
                   .lengths = {problem->bins, 1, 1}};
    if (problem->operation != ACCUMULATE) {
        shape.rank = problem->grid.dimensions;
        for (int d = 0; d < shape.rank; d++) {
            shape.lengths[d] = axis_samples(&problem->grid.axes[d]);
        }
    } else if (problem->indices.components > 1) {
        shape.rank = 2;
        shape.lengths[0] = problem->indices.components;
        shape.lengths[1] = problem->bins;
    }
    return shape;
}

Table result_shape(const Problem *problem) {
    const Table samples = samples_shape(problem);
    if (problem->operation == GATHER) {
        const int parts = problem->options.gradient ? problem->grid.dimensions : 1;
        return (Table){NULL, samples.type, samples.components * parts, 1, {problem->count, 1, 1}};
    }
    return samples;
}
