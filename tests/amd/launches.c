/* Makes the benchmark's calls, and others of every shape and type, on the pretend GPU. */
#include "app/bench/cases.h"
#include "app/bench/measure.h"

#include <stdio.h>
#include <stdlib.h>

/* NOLINTNEXTLINE(readability-non-const-parameter): the machine sets the type */
static bench_failure skip_sum(const bench_problem *problem, double *sums) {
    (void)problem;
    (void)sums;
    return NULL;
}

static bench_failure skip_clock(bench_work work, void *context, double *ms) {
    *ms = 0;
    return work(context);
}

static void require(const bench_case *spec, bench_failure failure) {
    if (!failure)
        return;
    fprintf(stderr, "%s: %s\n", spec->name, failure);
    exit(EXIT_FAILURE);
}

static void deposit(bench_case spec) {
    bench_machine machine = *bench_gpu();
    machine.sum64 = skip_sum;
    bench_problem problem;
    bench_call call;
    require(&spec, bench_problem_create(&machine, &spec, &problem));
    require(&spec, bench_call_create(&machine, &problem, &call));
    require(&spec, bench_call_start(&call));
    bench_call_destroy(&call);
    bench_problem_destroy(&machine, &problem);
}

static void simulate(bench_case spec) {
    bench_machine machine = *bench_gpu();
    machine.time = skip_clock;
    spec.cells = spec.dimensions == 1 ? 1024 : 32; /* which give the largest tiles */
    spec.count = bench_samples(&spec);
    silt_report report = SILT_REPORT();
    double ms = 0;
    double residual = 0;
    /* Since no kernel runs, the check at its end fails. */
    (void)bench_plasma_run(&machine, &spec, &ms, &residual, &report);
}

static void deposit_every_way(bench_case spec) {
    for (spec.type = SILT_FLOAT32; spec.type <= SILT_FLOAT64; spec.type++)
        for (spec.accumulation = SILT_REPRODUCIBLE; spec.accumulation <= SILT_FLOAT;
             spec.accumulation++)
            for (spec.components = 1; spec.components <= 4; spec.components++)
                deposit(spec);
}

int main(void) {
    for (int i = 0; i < bench_case_count(); i++)
        if (bench_case_at(i, SILT_BACKEND_GPU).steps == 0)
            deposit(bench_case_at(i, SILT_BACKEND_GPU));
    for (int i = 0; i < bench_sweep_count(); i++)
        deposit(bench_sweep_at(i, SILT_BACKEND_GPU));

    bench_case grid = {"grid", .count = 10000000, .cells = 200};
    for (grid.dimensions = 1; grid.dimensions <= 3; grid.dimensions++) {
        grid.es_width = 0;
        for (grid.shape = SILT_LINEAR; grid.shape < SILT_ES; grid.shape++)
            deposit_every_way(grid);
        for (grid.es_width = 2; grid.es_width <= 8; grid.es_width++)
            deposit_every_way(grid);
    }
    bench_case table = {"table", .count = 10000000, .index_type = SILT_INT32};
    for (table.bins = 1; table.bins <= 1 << 20; table.bins *= 4)
        for (table.features = 1; table.features <= 25; table.features *= 5)
            deposit_every_way(table);

    bench_case run = {"plasma", .steps = 2};
    for (run.type = SILT_FLOAT32; run.type <= SILT_FLOAT64; run.type++)
        for (run.dimensions = 1; run.dimensions <= 3; run.dimensions++)
            for (run.shape = SILT_LINEAR; run.shape <= SILT_CUBIC;
                 run.shape += run.shape == SILT_LINEAR ? 2 : 1)
                for (int solver = 0; solver < 2; solver++) {
                    run.plasma = solver ? BENCH_ELECTROSTATIC : BENCH_THERMAL;
                    simulate(run);
                }
    for (int i = 0; i < bench_case_count(); i++)
        if (bench_case_at(i, SILT_BACKEND_GPU).plasma == BENCH_CYLINDER)
            simulate(bench_case_at(i, SILT_BACKEND_GPU));
    return EXIT_SUCCESS;
}
