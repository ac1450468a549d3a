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

static silt_status use_plan(silt_plan *plan, Call *call) {
    call->particles.positions = (silt_array){0};
    const silt_array *samples = &call->samples.array;
    if (call->operation == GATHER) {
        return silt_plan_gather(plan, samples, &call->particles, &call->options, &call->report);
    }
    return silt_plan_deposit(plan, &call->particles, samples, &call->options, &call->report);
}

static void require_bits_of_one_call(silt_plan *plan, const Problem *problem,
                                     const Backend *backend) {
    const Outcome expected = solve(problem, &BACKENDS[CPU]);
    Call call = call_stage(problem, backend);
    require_ok(use_plan(plan, &call), &call.report);
    const Table result = fetch(call_output(&call));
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

static void gather_in_every_way(silt_plan *plan, const Problem *first, const Backend *backend) {
    static const silt_type types[] = {SILT_FLOAT32, SILT_COMPLEX128, SILT_FLOAT64, SILT_COMPLEX64};
    for (int variant = 0; variant < 4; variant++) {
        Problem deposit = *first;
        deposit.result_type = types[variant];
        deposit.values = random_values(types[variant], 4 - variant, first->count);
        deposit.options.per_volume = variant == 1;
        if (variant % 2) {
            add_weights(&deposit);
            add_mask(&deposit);
        }
        set_layouts(&deposit, variant % LAYOUTS);
        Problem gather = gather_problem(&deposit);
        if (variant > 1) {
            gather.options.add = 1;
            gather.values = deposit.values;
        }
        require_bits_of_one_call(plan, &gather, backend);
    }
}

Test(plans, gather_in_the_caller_s_order_whether_it_is_sorted_or_not) {
    for (int variant = 0; variant < 6; variant++) {
        const int dimensions = 1 + variant / 2;
        name_case("%d dimensions, %s", dimensions, variant % 2 ? "sorted" : "shuffled");
        silt_grid grid = unit_grid(SILT_QUADRATIC, dimensions > 1 ? 70 : 5000,
                                   dimensions > 1 ? 50 : 0, dimensions > 2 ? 20 : 0);
        grid.axes[0].boundary = SILT_REFLECT;
        Problem first = random_deposit(grid, SILT_FLOAT32, 1, full_or_quick(4000, 700));
        FOR_ALL_BACKENDS(backend) {
            Call call = call_stage(&first, backend);
            if (variant % 2) {
                require_ok(silt_sort(&grid, &call.particles, NULL, &call.options, &call.report),
                           &call.report);
                first.positions = fetch(&call.positions);
            }
            silt_plan *plan = plan_for(&call);
            gather_in_every_way(plan, &first, backend);
            silt_plan_destroy(plan);
        }
        arena_clear();
    }
}

static void name_a_gather_s_bad_row_and_write_nothing(void) {
    const Problem deposit = cloud_of(300);
    Problem gather = gather_problem(&deposit);
    add_weights(&gather);
    table_set(&gather.weights, 123, 0, INFINITY);
    FOR_ALL_BACKENDS(backend) {
        Call call = call_stage(&gather, backend);
        silt_plan *plan = plan_for(&call);
        require_error(use_plan(plan, &call), &call.report, SILT_ERROR_PARTICLE, " 123");
        call.particles.count--;
        require_error(use_plan(plan, &call), &call.report, SILT_ERROR_ARGUMENT, "count");
        require_untouched(call_output(&call), "the values after errors");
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
            const Problem gather = gather_problem(&problem);
            require_bits_of_one_call(plan, &gather, backend);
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
    name_a_gather_s_bad_row_and_write_nothing();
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
