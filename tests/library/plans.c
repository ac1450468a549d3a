#include "check.h"

#include <math.h>

static Problem cloud_of(int64_t count) {
    silt_grid grid = unit_grid(SILT_CUBIC, 40, 33, 35);
    grid.axes[1].boundary = SILT_OPEN;
    return random_deposit(grid, SILT_FLOAT32, 3, count);
}

static silt_plan *plan_for(Call *call) {
    silt_plan *plan = NULL;
    require_ok(
        silt_plan_create(&call->grid, &call->particles, &call->options, &plan, &call->report),
        &call->report);
    return plan;
}

static void require_bits_of_one_call(silt_plan *plan, const Problem *problem,
                                     const Backend *backend) {
    const Outcome expected = solve(problem, &BACKENDS[CPU]);
    Call call = call_stage(problem, backend);
    call.particles.positions = (silt_array){0};
    require_ok(
        silt_plan_deposit(plan, &call.particles, &call.samples.array, &call.options, &call.report),
        &call.report);
    const Table result = fetch(&call.samples);
    require_same_bits(&result, &expected.result, "the plan against one call");
    require_counts(&call.report, &expected.report);
}

Test(plans, serve_many_kinds_of_deposit_from_their_own_positions) {
    static const silt_type types[] = {SILT_FLOAT32, SILT_COMPLEX128, SILT_FLOAT64, SILT_COMPLEX64};
    const Problem first = cloud_of(full_or_quick(4000, 500));
    FOR_ALL_BACKENDS(backend) {
        Call call = call_stage(&first, backend);
        silt_plan *plan = plan_for(&call);
        const Table elsewhere = cloud_of(first.count).positions;
        restage(&call.positions, &elsewhere);
        for (int variant = 0; variant < full_or_quick(10, 5); variant++) {
            Problem problem = first;
            problem.values = random_values(types[variant % 4], 1 + variant % 3, first.count);
            set_reduce(&problem, variant % 5);
            if (variant % 2) {
                add_weights(&problem);
                add_mask(&problem);
            }
            require_bits_of_one_call(plan, &problem, backend);
        }
        silt_plan_destroy(plan);
    }
}

static void update_to_any_count_and_refuse_another(void) {
    const int64_t counts[] = {500, full_or_quick(30000, 3000), 0, 1, 500};
    FOR_ALL_BACKENDS(backend) {
        const Problem first = cloud_of(100);
        Call call = call_stage(&first, backend);
        silt_plan *plan = plan_for(&call);
        for (int k = 0; k < COUNT_OF(counts); k++) {
            const Problem problem = cloud_of(counts[k]);
            call = call_stage(&problem, backend);
            require_error(silt_plan_deposit(plan, &call.particles, &call.samples.array,
                                            &call.options, &call.report),
                          &call.report, SILT_ERROR_ARGUMENT, "count");
            require_untouched(&call.samples, "the result after an error");

            require_ok(silt_plan_update(plan, &call.particles, &call.report), &call.report);
            require_bits_of_one_call(plan, &problem, backend);
        }
        silt_plan_destroy(plan);
        arena_clear();
    }
}

static void outlive_a_bad_row(void) {
    const Problem good = cloud_of(300);
    Problem bad = good;
    bad.values = table_copy(&good.values);
    table_set(&bad.values, 123, 2, NAN);
    table_set(&bad.positions, 123, 1, 5);
    FOR_ALL_BACKENDS(backend) {
        Call call = call_stage(&bad, backend);
        silt_plan *plan = plan_for(&call);
        require_error(silt_plan_deposit(plan, &call.particles, &call.samples.array, &call.options,
                                        &call.report),
                      &call.report, SILT_ERROR_PARTICLE, " 123");
        require_bits_of_one_call(plan, &good, backend);
        silt_plan_destroy(plan);
    }
}

Test(plans, updates_and_errors) {
    update_to_any_count_and_refuse_another();
    outlive_a_bad_row();
}

Test(plans, report_asynchronous_deposits_at_the_wait) {
    const Backend *gpu = gpu_or_skip();
    Problem problem = cloud_of(2000);
    const Outcome expected = solve(&problem, &BACKENDS[CPU]);
    Call call = call_stage(&problem, gpu);
    silt_plan *plan = plan_for(&call);
    call.options.asynchronous = 1;
    for (int repeat = 0; repeat < 3; repeat++) {
        require_ok(silt_plan_deposit(plan, &call.particles, &call.samples.array, &call.options,
                                     &call.report),
                   &call.report);
    }
    require_ok(silt_plan_wait(plan, &call.report), &call.report);
    require_counts(&call.report, &(silt_report){.used = 3 * expected.report.used,
                                                .outside = 3 * expected.report.outside,
                                                .first_invalid = -1});
    const Table result = fetch(&call.samples);
    require_same_bits(&result, &expected.result, "the asynchronous result");
    silt_plan_destroy(plan);
}
