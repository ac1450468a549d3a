/* The library beside a caller's own GPU code: its streams, its managed memory and its kernels. */
#include "kernels.h"

#include "check.h"

#include <math.h>

static void require_done(const char *message) { REQUIRE(!message, "%s", message); }

/* The positions arrive, and the result leaves, only by the stream's own work. */
static void check_on_stream(const Problem *problem, bool asynchronous) {
    const Backend *gpu = &BACKENDS[GPU];
    const Table expected = solve(problem, &BACKENDS[CPU]).result;
    Call call = call_stage(problem, gpu);
    const Staged *output = call_output(&call);
    const Staged copy = stage(&output->table, PACKED, gpu);
    Staged *places = problem->indices.data ? &call.indices : &call.positions;
    const Staged late = stage(&places->table, PACKED, gpu);
    const Table zeros = table_like(&places->table);

    /* A first call grows the workspace, since an allocation would wait for the stream. */
    require_done(stream_create(&call.options.stream));
    require_ok(silt_workspace_create(&call.options.workspace, &call.report), &call.report);
    restage(places, &zeros);
    require_ok(call_library(&call), &call.report);

    call.options.asynchronous = asynchronous;
    require_done(stream_stall(call.options.stream));
    require_done(stream_copy(call.options.stream, places->memory, late.memory, late.bytes));
    require_ok(call_library(&call), &call.report);
    require_done(stream_copy(call.options.stream, copy.memory, output->memory, copy.bytes));
    require_ok(silt_workspace_wait(call.options.workspace, &call.report), &call.report);
    silt_workspace_destroy(call.options.workspace);
    require_done(stream_finish(call.options.stream));

    const Table result = fetch(&copy);
    require_same_bits(&result, &expected, "on the caller's stream");
}

Test(own_kernels, work_keeps_its_place_on_a_non_blocking_stream) {
    gpu_or_skip();
    const Problem binned = random_deposit(unit_grid(SILT_CUBIC, 50, 40, 35), SILT_FLOAT32, 3, 3000);
    Problem problems[] = {binned,
                          binned,
                          binned,
                          gather_problem(&binned),
                          random_deposit(unit_grid(SILT_LINEAR, 9, 0, 0), SILT_FLOAT64, 1, 3000),
                          random_histogram(100000, SILT_FLOAT32, 2, 3000)};
    set_reduce(&problems[1], SILT_MEAN);
    set_reduce(&problems[2], SILT_MAX);
    for (int k = 0; k < 2 * COUNT_OF(problems); k++) {
        name_case("asynchronous %d", k % 2);
        check_on_stream(&problems[k / 2], k % 2);
    }
}

Test(own_kernels, the_caller_s_earlier_error_is_not_taken_for_the_library_s) {
    gpu_or_skip();
    const Problem problem = random_histogram(100, SILT_FLOAT32, 2, 3000);
    Call call = call_stage(&problem, &BACKENDS[GPU]);
    leave_an_error();
    require_ok(call_library(&call), &call.report);
}

static void *managed_copy(const Table *table) {
    void *memory = NULL;
    require_done(managed_allocate(table_bytes(table), &memory));
    backend_copy(&BACKENDS[CPU], memory, table->data, table_bytes(table));
    return memory;
}

static Table read_and_free(void *managed, const Table *shape) {
    const Table table = table_like(shape);
    backend_copy(&BACKENDS[CPU], table.data, managed, table_bytes(&table));
    managed_free(managed);
    return table;
}

Test(own_kernels, managed_memory_serves_every_back_end) {
    gpu_or_skip();
    Problem problem = random_deposit(unit_grid(SILT_CUBIC, 90, 80, 0), SILT_COMPLEX64, 1, 3000);
    add_to_random(&problem);
    for (int mode = SILT_REPRODUCIBLE; mode <= SILT_FLOAT; mode++) {
        problem.options.accumulation = mode;
        FOR_ALL_BACKENDS(backend) {
            Call call = call_stage(&problem, backend);
            call.particles.values.data = managed_copy(&problem.values);
            call.samples.array.data = managed_copy(&problem.samples);
            require_ok(call_library(&call), &call.report);
            const Outcome outcome = {.report = call.report,
                                     .result =
                                         read_and_free(call.samples.array.data, &problem.samples)};
            require_guarantees(reference_solve(&problem), &outcome);
            managed_free(call.particles.values.data);
        }
    }
}

enum { CELLS = 7 };

/* Small integers, whose sums are exact in any order. Extremes also meet every special number. */
static Problem contended(silt_type type, int components, silt_reduce reduce) {
    static const long double special[CELLS][2] = {{0.0, -0.0}, {-0.0, 0.0}, {INFINITY, -INFINITY},
                                                  {NAN, NAN},  {-3, -2},    {NAN, 5}};
    const int64_t count = full_or_quick(5000, 300);
    Problem problem =
        index_problem(CELLS, table_rows(SILT_INT32, 1, count), table_rows(type, components, count));
    for (int64_t row = 0; row < count; row++) {
        const int64_t cell = row % CELLS;
        const bool is_special = reduce != SILT_SUM && cell < CELLS - 1;
        table_set(&problem.indices, row, 0, cell);
        for (int channel = 0; channel < table_channels(&problem.values); channel++) {
            table_set(&problem.values, row, channel,
                      is_special ? special[cell][row / CELLS % 2] : random_below(2001) - 900);
        }
    }
    set_reduce(&problem, reduce);
    problem.options.add = 1;
    problem.samples = table_rows(type, components, CELLS);
    table_fill(&problem.samples, reduce == SILT_SUM ? 3 : NAN);
    return problem;
}

typedef enum Space { GLOBAL, SHARED, MANAGED, SPACES } Space;

static void check_atomics(const Problem *problem, Space space) {
    const Backend *gpu = &BACKENDS[GPU];
    const Staged cells = stage(&problem->samples, PACKED, gpu);
    const AtomicJob job = {
        .type = problem->values.type,
        .components = problem->values.components,
        .reduce = problem->options.reduce,
        .in_shared_memory = space == SHARED,
        .cells = space == MANAGED ? managed_copy(&problem->samples) : cells.array.data,
        .cell_count = CELLS,
        .values = stage(&problem->values, PACKED, gpu).array.data,
        .row_count = (int)problem->count,
    };
    name_case("reduce %d of %d x %s in space %d", job.reduce, job.components, type_name(job.type),
              space);
    require_done(atomic_run(&job));
    const Table result =
        space == MANAGED ? read_and_free(job.cells, &problem->samples) : fetch(&cells);
    const Reference *reference = reference_solve(problem);
    for (int cell = 0; cell < CELLS; cell++) {
        for (int channel = 0; channel < table_channels(&result); channel++) {
            require_sample(reference, &result, cell, channel);
        }
    }
}

Test(own_kernels, the_atomic_header_updates_every_kind_of_cell) {
    static const silt_reduce reductions[] = {SILT_SUM, SILT_MIN, SILT_MAX};
    gpu_or_skip();
    for (silt_type type = SILT_FLOAT32; type <= SILT_COMPLEX128; type++) {
        for (int components = 1; components <= 5; components++) {
            for (int k = 0; k < COUNT_OF(reductions) * SPACES; k++) {
                const Problem problem = contended(type, components, reductions[k / SPACES]);
                check_atomics(&problem, k % SPACES);
                arena_clear();
            }
        }
    }
}
