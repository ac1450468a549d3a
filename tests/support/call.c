#include "call.h"

#include "expect.h"

#include <stdio.h>

static const double LOST_POISON = 1e300;

static void name_problem(const Problem *problem, const Backend *backend) {
    static const char *const operations[] = {"deposit", "plan", "accumulate", "gather"};
    static const char *const reductions[] = {"sum", "mean", "min", "max", "count"};
    static const char *const shapes[] = {"linear", "nearest", "quadratic",
                                         "cubic",  "quartic", "es"};
    static const char *const boundaries[] = {"unset", "periodic", "open", "reflect"};
    const silt_grid *grid = &problem->grid;
    const silt_options *options = &problem->options;
    const Layouts *layouts = &problem->layouts;
    const Table *places =
        problem->operation == ACCUMULATE ? &problem->indices : &problem->positions;
    char target[200];
    int length = problem->operation == ACCUMULATE
                     ? snprintf(target, sizeof target, "%lld bins", (long long)problem->bins)
                     : snprintf(target, sizeof target, "%s (es_width %d)", shapes[grid->shape],
                                grid->es_width);
    for (int d = 0; d < grid->dimensions; d++) {
        const silt_axis *axis = &grid->axes[d];
        length += snprintf(target + length, sizeof target - (size_t)length, " [%lld %s %s]",
                           (long long)axis->cells, boundaries[axis->boundary],
                           axis->centering == SILT_CELL ? "cell" : "node");
    }
    name_call("%s %s on the %s, %s; %lld rows at %d x %s of %d x %s into %s; float mode %d, "
              "weights %d, mask %d, add %d, per_volume %d, scale %g, threads %d; %s places, "
              "%s values, %s weights, %s samples",
              operations[problem->operation], reductions[options->reduce], backend->name, target,
              (long long)problem->count, places->components, type_name(places->type),
              problem->values.components, type_name(problem->values.type),
              type_name(problem->result_type), options->accumulation, !!problem->weights.data,
              !!problem->mask.data, options->add, options->per_volume, options->scale,
              options->threads, layout_name(layouts->places), layout_name(layouts->values),
              layout_name(layouts->weights), layout_name(layouts->samples));
}

Call call_stage(const Problem *problem, const Backend *backend) {
    name_problem(problem, backend);
    Table values = problem->values;
    Table samples = problem->samples;
    const Table shape = result_shape(problem);
    if (problem->operation == GATHER) {
        values = problem->options.add ? values : poisoned(table_like(&shape));
    } else if (!samples.data) {
        samples = poisoned(table_like(&shape));
    }
    const Layouts *layouts = &problem->layouts;
    Call call = {
        .operation = problem->operation,
        .grid = problem->grid,
        .bins = problem->bins,
        .options = problem->options,
        .report = SILT_REPORT(),
        .positions = stage(&problem->positions, layouts->places, backend),
        .indices = stage(&problem->indices, layouts->places, backend),
        .values = stage(&values, layouts->values, backend),
        .weights = stage(&problem->weights, layouts->weights, backend),
        .mask = stage(&problem->mask, layouts->weights == PACKED ? PACKED : SHIFTED, backend),
        .samples = stage(&samples, layouts->samples, backend),
    };
    call.particles = SILT_PARTICLES(.count = problem->count, .positions = call.positions.array,
                                    .indices = call.indices.array, .values = call.values.array,
                                    .weights = call.weights.array, .mask = call.mask.array.data);
    call.options.size = sizeof call.options;
    call.options.backend = backend->backend;
    call.options.memory = backend->memory;
    return call;
}

static silt_status deposit_by_plan(Call *call) {
    const silt_options placement =
        SILT_OPTIONS(.backend = call->options.backend, .memory = call->options.memory,
                     .threads = call->options.threads, .skip_invalid = call->options.skip_invalid);
    const silt_particles where =
        SILT_PARTICLES(.count = call->particles.count, .positions = call->particles.positions);
    silt_plan *plan = NULL;
    silt_status status = silt_plan_create(&call->grid, &where, &placement, &plan, &call->report);
    if (status == SILT_OK) {
        status = silt_plan_deposit(plan, &call->particles, &call->samples.array, &call->options,
                                   &call->report);
    }
    silt_plan_destroy(plan);
    return status;
}

silt_status call_library(Call *call) {
    const silt_array *samples = &call->samples.array;
    switch (call->operation) {
    case PLAN_DEPOSIT:
        return deposit_by_plan(call);
    case ACCUMULATE:
        return silt_accumulate(&call->particles, call->bins, samples, &call->options,
                               &call->report);
    case GATHER:
        return silt_gather(&call->grid, samples, &call->particles, &call->options, &call->report);
    default:
        return silt_deposit(&call->grid, &call->particles, samples, &call->options, &call->report);
    }
}

const Staged *call_output(const Call *call) {
    return call->operation == GATHER ? &call->values : &call->samples;
}

Outcome attempt(const Problem *problem, const Backend *backend) {
    Outcome outcome;
    Call call = call_stage(problem, backend);
    const Staged *output = call_output(&call);
    for (int channel = 0; channel <= MAX_CHANNELS; channel++) {
        outcome.lost[channel] = LOST_POISON;
    }
    call.options.lost = problem->wants_lost ? outcome.lost : NULL;
    outcome.status = call_library(&call);
    outcome.report = call.report;
    outcome.result = fetch(output);
    REQUIRE(outcome.lost[table_channels(&outcome.result)] == LOST_POISON,
            "`lost` was written past its end");

    const Staged *arrays[] = {&call.positions, &call.indices, &call.values,
                              &call.weights,   &call.mask,    &call.samples};
    const bool writes = outcome.status == SILT_OK || outcome.status == SILT_ERROR_OVERFLOW;
    for (int k = 0; k < COUNT_OF(arrays); k++) {
        if (arrays[k] != output || !writes) {
            require_untouched(arrays[k], arrays[k] == output ? "the result after an error"
                                                             : "an input after the call");
        }
    }
    return outcome;
}

void require_routes(const Problem *problem, const silt_report *report) {
    const bool on_gpu = report->backend == SILT_BACKEND_GPU;
    const unsigned takes = on_gpu ? problem->takes : 0, avoids = on_gpu ? problem->avoids : ~0U;
    REQUIRE((report->routes & (takes | avoids)) == takes,
            "the routes are %#x; expected all of %#x and none of %#x", report->routes, takes,
            avoids);
}

Outcome solve(const Problem *problem, const Backend *backend) {
    const Outcome outcome = attempt(problem, backend);
    require_ok(outcome.status, &outcome.report);
    REQUIRE(outcome.report.backend == backend->backend, "back end %d ran", outcome.report.backend);
    require_routes(problem, &outcome.report);
    return outcome;
}
