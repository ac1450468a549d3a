/* A wrong description gets a status and a message that names the fault, and nothing is written. */
#include "check.h"

#include <math.h>

static void require_refusal(Call *call, silt_status expected, const char *words) {
    require_error(call_library(call), &call->report, expected, words);
    require_untouched(call_output(call), "the result after an error");
}

/* Makes a change to a valid `call` of `problem`, on each back end. */
#define REFUSED_AS(status, words, ...)                                                             \
    FOR_BACKENDS(backend) {                                                                        \
        name_case("%s", #__VA_ARGS__);                                                             \
        Call call = call_stage(&problem, backend);                                                 \
        __VA_ARGS__;                                                                               \
        require_refusal(&call, status, words);                                                     \
    }
#define REFUSED(words, ...) REFUSED_AS(SILT_ERROR_ARGUMENT, words, __VA_ARGS__)

static Problem valid_deposit(void) {
    Problem problem = random_deposit(unit_grid(SILT_LINEAR, 4, 5, 0), SILT_FLOAT32, 2, 10);
    add_weights(&problem);
    return problem;
}

Test(arguments, bad_grids) {
    for (int operation = 0; operation < 3; operation++) {
        const Problem deposit = valid_deposit();
        Problem problem = operation == 2 ? gather_problem(&deposit) : deposit;
        problem.operation = operation == 1 ? PLAN_DEPOSIT : problem.operation;
        REFUSED("dimensions", call.grid.dimensions = 0)
        REFUSED("dimensions", call.grid.dimensions = 4)
        REFUSED("cells", call.grid.axes[1].cells = 0)
        REFUSED("cells", call.grid.axes[0].cells = -4)
        REFUSED("upper|lower", call.grid.axes[0].upper = 0)
        REFUSED("upper|lower", call.grid.axes[1].lower = 9)
        REFUSED("upper|lower", call.grid.axes[1].lower = NAN)
        REFUSED("upper|lower", call.grid.axes[1].upper = INFINITY)
        REFUSED("upper|lower|spacing", call.grid.axes[0].upper = 5e-324)
        REFUSED("upper|lower|spacing", call.grid.axes[0].lower = -1e308,
                call.grid.axes[0].upper = 1e308)
        REFUSED("boundary", call.grid.axes[1].boundary = 0)
        REFUSED("boundary", call.grid.axes[0].boundary = 4)
        REFUSED("centering", call.grid.axes[0].centering = 2)
        REFUSED("shape", call.grid.shape = 8)
        REFUSED("width", call.grid.shape = SILT_ES, call.grid.es_width = 1)
        REFUSED("width", call.grid.shape = SILT_ES, call.grid.es_width = 9)
        REFUSED("beta", set_kernel(&call.grid, B_SPLINES), call.grid.es_beta = -1)
        REFUSED("beta", set_kernel(&call.grid, B_SPLINES), call.grid.es_beta = 81)
        REFUSED("beta", set_kernel(&call.grid, B_SPLINES), call.grid.es_beta = NAN)
        REFUSED("size", call.grid.size = 0)
        arena_clear();
    }
}

Test(arguments, bad_arrays) {
    static const silt_component holed[2] = {{NULL, {1}}, {NULL, {1}}};
    Problem problem = valid_deposit();
    REFUSED("count", call.particles.count = -1)
    REFUSED("size", call.particles.size = 0)
    REFUSED("positions", call.particles.positions.data = NULL)
    REFUSED("positions", call.particles.positions.type = SILT_INT32)
    REFUSED("positions", call.particles.positions.type = SILT_COMPLEX64)
    REFUSED("positions", call.particles.positions.components = 3)
    REFUSED("values", call.particles.values.type = 99)
    REFUSED("values", call.particles.values.components = -1)
    REFUSED("values", call.particles.values = (silt_array){.components = 2, .separate = holed})
    REFUSED("values|result", call.particles.values.type = SILT_COMPLEX64)
    REFUSED("values|result", call.particles.values.type = SILT_UINT64)
    REFUSED("weights", call.particles.weights.type = SILT_UINT64)
    REFUSED("weights", call.particles.weights.type = SILT_COMPLEX64)
    REFUSED("weights", call.particles.weights.components = 2)
    REFUSED("aligned", call.particles.weights.data = (char *)call.particles.weights.data + 1)
    REFUSED("result", call.samples.array.data = NULL)
    REFUSED("result", call.samples.array.type = SILT_INT32)
    REFUSED("result", call.samples.array.type = SILT_INT64)
    REFUSED("components", call.samples.array.components = 1)

    problem = gather_problem(&problem);
    REFUSED("values", call.particles.values.data = NULL)
    REFUSED("values|field", call.particles.values.type = SILT_FLOAT64)
    REFUSED("components", call.particles.values.components = 1)
    REFUSED("field", call.samples.array.data = NULL)

    problem = random_histogram(5, SILT_FLOAT32, 2, 10);
    REFUSED("bins", call.bins = 0)
    REFUSED("bins", call.bins = -1)
    REFUSED("bins|indices", call.particles.indices.data = NULL)
    REFUSED("indices", call.particles.indices.type = SILT_FLOAT32)
    REFUSED("values", call.particles.values.type = SILT_UINT64)
}

Test(arguments, bad_options) {
    double lost[2];
    Problem problem = valid_deposit();
    REFUSED("size", call.options.size = 1)
    REFUSED("backend|back end", call.options.backend = 3)
    REFUSED("memory", call.options.memory = 2)
    REFUSED("reduce", call.options.reduce = 5)
    REFUSED("accumulation", call.options.accumulation = 3)
    REFUSED("threads", call.options.threads = -1)
    REFUSED("scale", call.options.scale = NAN)
    REFUSED("scale", call.options.scale = INFINITY)
    REFUSED("mean", call.options.reduce = SILT_MEAN, call.options.add = 1)
    REFUSED("int64|count", call.options.reduce = SILT_COUNT)
    REFUSED("per_volume", call.options.reduce = SILT_MAX, call.options.per_volume = 1)
    REFUSED("scale", call.options.reduce = SILT_MIN, call.options.scale = 2)
    REFUSED("lost", call.options.reduce = SILT_MEAN, call.options.lost = lost)
    REFUSED("divisors", call.options.divisors = lost)
    REFUSED("asynchronous", call.options.asynchronous = 1)
    REFUSED("memory", call.options.backend = SILT_BACKEND_CPU, call.options.memory = SILT_DEVICE)

    problem = random_histogram(5, SILT_FLOAT32, 2, 10);
    REFUSED("index_base", call.options.index_base = 2)
    REFUSED("per_volume", call.options.per_volume = 1)
}

Test(arguments, past_the_limits) {
    const silt_status status = SILT_ERROR_TOO_LARGE;
    Problem problem = random_deposit(unit_grid(SILT_LINEAR, 2, 2, 2), SILT_FLOAT32, 1, 1);
    const int64_t most = SILT_MAX_CELLS;
    REFUSED_AS(status, "samples|large", call.grid = unit_grid(SILT_LINEAR, 65536, 65536, 65536))
    REFUSED_AS(status, "samples|large", call.grid = unit_grid(SILT_LINEAR, most, most, most))
    REFUSED_AS(status, "cells", call.grid.axes[2].cells = most + 1)
    REFUSED_AS(status, "cells", call.grid.axes[2].cells = INT64_MAX)
    REFUSED_AS(status, "count|particles", call.particles.count = SILT_MAX_PARTICLES + 1)
    REFUSED_AS(status, "components",
               call.particles.values.components = call.samples.array.components = 65)

    problem = index_problem(4, random_indices(SILT_INT32, 4, 3, 4), (Table){0});
    REFUSED_AS(status, "bins", call.bins = SILT_MAX_SAMPLES / 2)
    REFUSED_AS(status, "bins", call.bins = INT64_MAX)
}

Test(arguments, the_wrong_memory) {
    static const char *const names[] = {"positions", "values", "weights", "result", "mask"};
    gpu_or_skip();
    Problem problem = valid_deposit();
    add_mask(&problem);
    for (int k = 0; k < 2 * COUNT_OF(names); k++) {
        const int misplaced = k / 2;
        name_case("%s", names[misplaced]);
        const Call other = call_stage(&problem, &BACKENDS[k % 2 ? GPU : CPU]);
        Call call = call_stage(&problem, &BACKENDS[k % 2 ? GPU_FROM_HOST : GPU]);
        silt_array *arrays[] = {&call.particles.positions, &call.particles.values,
                                &call.particles.weights, &call.samples.array};
        const Staged *elsewhere[] = {&other.positions, &other.values, &other.weights,
                                     &other.samples};
        if (misplaced < COUNT_OF(arrays)) {
            *arrays[misplaced] = elsewhere[misplaced]->array;
        } else {
            call.particles.mask = other.particles.mask;
        }
        require_refusal(&call, SILT_ERROR_ARGUMENT, names[misplaced]);
    }
}

#define REQUIRE_REFUSED(words, result)                                                             \
    (name_case("%s", #result), require_error(result, report, SILT_ERROR_ARGUMENT, words))

Test(arguments, missing_or_mismatched_arguments) {
    const Problem problem = valid_deposit();
    Call call = call_stage(&problem, &BACKENDS[CPU]);
    const silt_grid *grid = &call.grid;
    const silt_particles *rows = &call.particles;
    const silt_array *result = &call.samples.array;
    const uint8_t mask[10] = {0};
    silt_report *report = &call.report;
    REQUIRE_REFUSED("grid", silt_deposit(NULL, rows, result, NULL, report));
    REQUIRE_REFUSED("particles", silt_deposit(grid, NULL, result, NULL, report));
    REQUIRE_REFUSED("result", silt_deposit(grid, rows, NULL, NULL, report));
    REQUIRE_REFUSED("field", silt_gather(grid, NULL, rows, NULL, report));
    REQUIRE_REFUSED("rows|particles", silt_accumulate(NULL, 1, result, NULL, report));
    REQUIRE_REFUSED("samples", silt_grid_samples(grid, NULL, report));
    REQUIRE_REFUSED("bytes", silt_deposit_scratch(grid, rows, result, NULL, NULL, report));
    REQUIRE_REFUSED("mask", silt_compact(10, NULL, &rows->values, result, NULL, report));
    REQUIRE_REFUSED("from", silt_compact(10, mask, NULL, result, NULL, report));
    REQUIRE_REFUSED("components", silt_compact(10, mask, &rows->weights, result, NULL, report));
    REQUIRE_REFUSED("order", silt_permute(10, NULL, result, NULL, report));
    REQUIRE_REFUSED("plan", silt_plan_create(grid, rows, NULL, NULL, report));
    REQUIRE_REFUSED("plan", silt_plan_update(NULL, rows, report));
    REQUIRE_REFUSED("plan", silt_plan_deposit(NULL, rows, result, NULL, report));
    REQUIRE_REFUSED("plan", silt_plan_gather(NULL, result, rows, NULL, report));
    REQUIRE_REFUSED("plan", silt_plan_wait(NULL, report));
    REQUIRE_REFUSED("workspace", silt_workspace_create(NULL, report));
    REQUIRE_REFUSED("workspace", silt_workspace_wait(NULL, report));
    call.particles.mask = mask;
    REQUIRE_REFUSED("mask", silt_sort(grid, rows, NULL, NULL, report));
    require_untouched(&call.samples, "the result after errors");

    cr_assert_eq(silt_deposit(NULL, NULL, NULL, NULL, NULL), SILT_ERROR_ARGUMENT);
    silt_plan_destroy(NULL);
    silt_workspace_destroy(NULL);
    silt_device_free(NULL);
}
