#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/bench/measure.h"

enum { MOST_RUNS = 101 };

typedef struct effort {
    size_t fewest_runs;
    double enough_ms, slow_ms;
} effort;

static const effort FULL = {5, 50, 250}, BRIEF = {3, 5, 25};

static int compare_times(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static bench_failure run_once(const bench_machine *machine, const bench_task *task, double *ms) {
    bench_failure failure = machine->time(task->timed, task->context, ms);
    return failure || !task->afterwards ? failure : task->afterwards(task->context);
}

bench_failure bench_median(const bench_machine *machine, const bench_task *task, double *ms) {
    const effort *limits = task->brief ? &BRIEF : &FULL;
    bench_failure failure = run_once(machine, task, ms);
    if (failure || (task->once_if_slow && *ms > limits->slow_ms))
        return failure;

    double times[MOST_RUNS];
    double total = 0;
    size_t runs = 0;
    while (runs < limits->fewest_runs || (runs < MOST_RUNS && total < limits->enough_ms)) {
        failure = run_once(machine, task, &times[runs]);
        if (failure)
            return failure;
        total += times[runs++];
    }
    qsort(times, runs, sizeof times[0], compare_times);
    *ms = (times[(runs - 1) / 2] + times[runs / 2]) / 2;
    return NULL;
}

typedef struct large_copy {
    const bench_machine *machine;
    void *to, *from;
} large_copy;

static bench_failure run_copy(void *context) {
    const large_copy *copy = context;
    return copy->machine->copy(copy->to, copy->from, copy->machine->copy_bytes);
}

bench_failure bench_bandwidth(const bench_machine *machine, double *bytes_per_ms) {
    const size_t bytes = machine->copy_bytes;
    large_copy copy = {.machine = machine};
    double ms = 0;
    bench_failure failure = machine->allocate(bytes, &copy.from);
    if (!failure)
        failure = machine->allocate(bytes, &copy.to);
    /* Host pages that were never written are all one cached page of zeros. */
    if (!failure)
        failure = machine->fill(copy.from, 0x5a, bytes);
    if (!failure)
        failure = bench_median(machine, &(bench_task){.timed = run_copy, .context = &copy}, &ms);
    if (!failure)
        *bytes_per_ms = 2 * (double)bytes / ms;
    machine->release(copy.from);
    machine->release(copy.to);
    return failure;
}

static bench_failure failure_of(const bench_call *call, silt_status status) {
    return status == SILT_OK ? NULL : call->report.message;
}

static void separate(silt_array *array, int64_t rows, silt_component *columns) {
    const int64_t bytes = rows * (array->type == SILT_FLOAT64 ? 8 : 4);
    for (int c = 0; c < array->components; c++)
        columns[c] = (silt_component){(char *)array->data + c * bytes, {1}};
    array->data = NULL;
    array->separate = columns;
}

static void describe(const bench_machine *machine, const bench_problem *problem, bench_call *call) {
    const bench_case *spec = &problem->spec;
    const silt_axis axis = {
        .cells = spec->cells, .upper = BENCH_BOX_SIDE, .boundary = SILT_PERIODIC};
    *call = (bench_call){
        .grid = SILT_GRID(.dimensions = spec->dimensions, .shape = spec->shape,
                          .axes = {axis, axis, axis}, .es_width = spec->es_width),
        .bins = spec->bins,
        .particles = SILT_PARTICLES(.count = spec->count, .mask = problem->mask),
        .field = {.data = problem->field, .type = spec->type, .components = spec->components},
        .result = {.data = problem->result, .type = spec->type, .components = spec->components},
        .options = SILT_OPTIONS(.backend = machine->backend, .memory = machine->memory,
                                .reduce = spec->operation == BENCH_MEAN ? SILT_MEAN : SILT_SUM,
                                .accumulation = spec->accumulation),
        .report = SILT_REPORT(),
    };
    silt_particles *rows = &call->particles;
    if (problem->positions)
        rows->positions =
            (silt_array){.data = problem->positions,
                         .type = problem->float64_positions ? SILT_FLOAT64 : SILT_FLOAT32,
                         .components = spec->dimensions};
    if (problem->indices)
        rows->indices = (silt_array){
            .data = problem->indices, .type = spec->index_type, .components = spec->features};
    if (problem->values)
        rows->values = (silt_array){
            .data = problem->values, .type = spec->type, .components = spec->components};
    if (problem->weights)
        rows->weights = (silt_array){.data = problem->weights,
                                     .type = problem->float64 ? SILT_FLOAT64 : SILT_FLOAT32};
    rows->radii.data = problem->radii;
    if (problem->field)
        rows->values = call->result;
    if (spec->columns) {
        separate(&rows->positions, spec->count, call->columns[0]);
        separate(&rows->values, spec->count, call->columns[1]);
    }
}

static silt_status sort_and_plan(bench_call *call) {
    const silt_status status =
        silt_sort(&call->grid, &call->particles, NULL, &call->options, &call->report);
    if (status != SILT_OK)
        return status;
    return silt_plan_create(&call->grid, &call->particles, &call->options, &call->plan,
                            &call->report);
}

bench_failure bench_call_create(const bench_machine *machine, const bench_problem *problem,
                                bench_call *call) {
    describe(machine, problem, call);
    const silt_status status = problem->spec.order == BENCH_BINNED
                                   ? sort_and_plan(call)
                                   : silt_workspace_create(&call->options.workspace, &call->report);
    call->options.asynchronous = machine->memory == SILT_DEVICE;
    return failure_of(call, status);
}

void bench_call_destroy(bench_call *call) {
    silt_plan_destroy(call->plan);
    silt_workspace_destroy(call->options.workspace);
}

bench_failure bench_call_start(void *context) {
    bench_call *call = context;
    if (call->plan)
        return failure_of(call, silt_plan_deposit(call->plan, &call->particles, &call->result,
                                                  &call->options, &call->report));
    if (call->field.data)
        return failure_of(call, silt_gather(&call->grid, &call->field, &call->particles,
                                            &call->options, &call->report));
    if (call->bins > 0)
        return failure_of(call, silt_accumulate(&call->particles, call->bins, &call->result,
                                                &call->options, &call->report));
    return failure_of(call, silt_deposit(&call->grid, &call->particles, &call->result,
                                         &call->options, &call->report));
}

bench_failure bench_call_finish(void *context) {
    bench_call *call = context;
    if (!call->options.asynchronous)
        return NULL;
    if (call->plan)
        return failure_of(call, silt_plan_wait(call->plan, &call->report));
    return failure_of(call, silt_workspace_wait(call->options.workspace, &call->report));
}

/* Float sums of a million terms are this loose; the check is only that no work is missing. */
#define BASELINE_TOLERANCE 1e-3

typedef struct trial {
    const bench_machine *machine;
    bench_problem problem;
    bench_outcome outcome;
} trial;

static bool succeeded(trial *run, bench_failure failure) {
    if (failure)
        snprintf(run->outcome.failure, sizeof run->outcome.failure, "%s", failure);
    return !failure;
}

static bool result_is_right(trial *run, bool of_library, double *error) {
    const bench_case *spec = &run->problem.spec;
    const double tolerance = of_library ? bench_case_tolerance(spec) : BASELINE_TOLERANCE;
    char *failure = run->outcome.failure;
    bench_errors errors;
    if (!succeeded(run, run->machine->compare(&run->problem, &errors)))
        return false;
    *error = sqrt(errors.difference / errors.reference);
    if (!(*error <= tolerance))
        snprintf(
            failure, SILT_MESSAGE_SIZE,
            "the %s's result is wrong: its relative L2 error is %.3g, and at most %g is allowed",
            of_library ? "library" : "baseline", *error, tolerance);
    else if (of_library && errors.wrong > 0)
        snprintf(failure, SILT_MESSAGE_SIZE,
                 "the library's result is wrong: %.0f samples err by more than %g of the sum of "
                 "|weight*value| that reaches them",
                 errors.wrong, bench_sample_tolerance(spec));
    return !failure[0];
}

static bool time_library(trial *run) {
    bench_call call;
    const bench_task task = {.timed = bench_call_start,
                             .afterwards = bench_call_finish,
                             .context = &call,
                             .brief = run->problem.spec.brief};
    double ms = NAN;
    const bool ran = succeeded(run, bench_call_create(run->machine, &run->problem, &call)) &&
                     succeeded(run, bench_median(run->machine, &task, &ms));
    bench_call_destroy(&call);
    if (!ran)
        return false;
    run->outcome.ms = ms;
    return result_is_right(run, true, &run->outcome.error);
}

static bench_failure run_baseline(void *context) {
    const trial *run = context;
    const bench_problem *problem = &run->problem;
    bench_failure failure =
        problem->spec.operation == BENCH_GATHER
            ? NULL
            : run->machine->fill(problem->result, 0, bench_plain_bytes(problem));
    if (failure)
        return failure;
    if (problem->spec.type == SILT_INT64)
        return run->machine->count(problem);
    return problem->float64 ? run->machine->sum64(problem, problem->result)
                            : run->machine->sum32(problem, problem->result);
}

static void time_baseline(trial *run) {
    const bench_case *spec = &run->problem.spec;
    const bool sets_the_target = spec->target > 0 && spec->measure == BENCH_OVER_BASELINE;
    const bench_task task = {.timed = run_baseline,
                             .context = run,
                             .once_if_slow = spec->brief || !sets_the_target,
                             .brief = spec->brief};
    double ms = NAN;
    double error = NAN;
    /* A gather clears nothing, and must not pass on what the library left. */
    if (succeeded(
            run, run->machine->fill(run->problem.result, 0xff, bench_plain_bytes(&run->problem))) &&
        succeeded(run, bench_median(run->machine, &task, &ms)) &&
        result_is_right(run, false, &error))
        run->outcome.baseline_ms = ms;
}

static void time_plasma(trial *run, double bytes_per_ms) {
    bench_outcome *outcome = &run->outcome;
    const bench_case *spec = &outcome->spec;
    const double tolerance = bench_case_tolerance(spec);
    silt_report report = SILT_REPORT();
    outcome->floor_ms = bench_plasma_bytes(spec) / bytes_per_ms;
    bench_failure failure =
        bench_plasma_run(run->machine, spec, &outcome->ms, &outcome->error, &report);
    if (succeeded(run, failure) && !(outcome->error <= tolerance))
        snprintf(outcome->failure, sizeof outcome->failure,
                 "charge is not conserved: Gauss's residual is %.3g, and at most %g is allowed",
                 outcome->error, tolerance);
}

bench_outcome bench_measure_case(const bench_machine *machine, const bench_case *spec,
                                 double bytes_per_ms) {
    trial run = {
        .machine = machine,
        .outcome = {.spec = *spec,
                    .ms = NAN,
                    .baseline_ms = NAN,
                    .floor_ms = NAN,
                    .other_ms = NAN,
                    .error = NAN},
    };
    if (spec->steps > 0) {
        time_plasma(&run, bytes_per_ms);
        return run.outcome;
    }
    bench_problem *problem = &run.problem;
    /* The reference is made before any sort, so that it checks the sort too. */
    if (succeeded(&run, bench_problem_create(machine, spec, problem))) {
        const size_t output = (size_t)problem->result_size * problem->number_bytes;
        run.outcome.floor_ms = (double)(problem->input_bytes + output) / bytes_per_ms;
        if (time_library(&run))
            time_baseline(&run);
    }
    bench_problem_destroy(machine, problem);
    return run.outcome;
}

static double allowed_ms(const bench_outcome *outcome) {
    const bench_case *spec = &outcome->spec;
    if (spec->target == 0)
        return 0;
    if (spec->measure == BENCH_OVER_BASELINE)
        return outcome->baseline_ms / spec->target;
    return spec->target *
           (spec->measure == BENCH_OVER_FLOOR ? outcome->floor_ms : outcome->other_ms);
}

void bench_find_other(bench_outcome *outcome, const bench_outcome *earlier, int count) {
    for (int i = 0; i < count && outcome->spec.other; i++)
        if (strcmp(earlier[i].spec.name, outcome->spec.other) == 0 && !earlier[i].failure[0])
            outcome->other_ms =
                fmax(earlier[i].ms,
                     outcome->spec.measure == BENCH_OVER_MEASURED ? 0 : allowed_ms(&earlier[i]));
}
