/* Defaults, struct sizes, queries and devices. */
#include "check.h"

#include <string.h>

static Problem two_particles(void) {
    return deposit_problem(unit_grid(SILT_LINEAR, 2, 0, 0), ROWS(SILT_FLOAT32, 1, 0.25, 1),
                           (Table){0});
}

static void require_two_particles(Call *call) {
    const Table answer = ROWS(SILT_FLOAT32, 1, 0.75, 1.25);
    const Table result = fetch(&call->samples);
    require_same_bits(&result, &answer, "the result");
    const Table blank = poisoned(table_like(&result));
    restage(&call->samples, &blank);
}

Test(interface, options_and_report_may_be_null_or_zero) {
    const Problem problem = two_particles();
    Call call = call_stage(&problem, &BACKENDS[CPU]);
    call.particles.positions.components = 0;
    call.samples.array.components = 0;
    cr_assert_eq(silt_deposit(&call.grid, &call.particles, &call.samples.array, NULL, NULL),
                 SILT_OK);
    require_two_particles(&call);

    call.options = SILT_OPTIONS();
    require_ok(call_library(&call), &call.report);
    require_two_particles(&call);

    FOR_BACKENDS(backend) {
        call = call_stage(&problem, backend);
        call.options.backend = SILT_BACKEND_AUTO;
        require_ok(call_library(&call), &call.report);
        cr_assert_eq(call.report.backend, backend->backend);
        require_two_particles(&call);
    }
}

/* A caller built against a later header passes longer structs. */
Test(interface, longer_structs_work_while_their_new_members_are_unused) {
    const Problem problem = two_particles();
    Call call = call_stage(&problem, &BACKENDS[CPU]);
    struct {
        silt_options known;
        int64_t added;
    } options = {call.options, 0};
    struct {
        silt_report known;
        int64_t added;
    } report = {{.size = sizeof report}, 0};
    options.known.size = sizeof options;
    require_ok(silt_deposit(&call.grid, &call.particles, &call.samples.array, &options.known,
                            &report.known),
               &report.known);
    require_two_particles(&call);
    cr_assert(report.known.size == sizeof report && report.known.used == 2 && report.added == 0);
}

Test(interface, a_short_report_is_not_written_past_its_size) {
    const Problem problem = two_particles();
    Call call = call_stage(&problem, &BACKENDS[CPU]);
    memset(&call.report, 'x', sizeof call.report);
    call.report.size = offsetof(silt_report, outside);
    const silt_report before = call.report;
    call.grid.dimensions = 0;
    cr_assert_eq(call_library(&call), SILT_ERROR_ARGUMENT);
    cr_assert_arr_eq((const char *)&call.report + before.size, (const char *)&before + before.size,
                     sizeof before - before.size);
}

Test(interface, samples_and_scratch_are_known_without_data) {
    silt_grid grid = unit_grid(SILT_CUBIC, 100, 200, 300);
    grid.axes[1].boundary = grid.axes[2].boundary = SILT_REFLECT;
    grid.axes[2].centering = SILT_CELL;
    silt_report report = SILT_REPORT();
    int64_t samples[3];
    require_ok(silt_grid_samples(&grid, samples, &report), &report);
    cr_assert(samples[0] == 100 && samples[1] == 201 && samples[2] == 300);

    FOR_BACKENDS(backend) {
        const silt_options options = options_for(backend);
        const silt_array present = {.data = &grid, .components = 3};
        size_t bytes[2] = {0, 0};
        for (int k = 0; k < 2; k++) {
            const silt_particles particles =
                SILT_PARTICLES(.count = k ? 100000000 : 1000, .positions = present,
                               .values = present);
            require_ok(
                silt_deposit_scratch(&grid, &particles, &present, &options, &bytes[k], &report),
                &report);
        }
        REQUIRE(bytes[0] < bytes[1], "scratch of %zu, then %zu bytes", bytes[0], bytes[1]);
    }
}

static void require_no_gpu(void) {
    silt_report report = SILT_REPORT();
    cr_assert_eq(silt_device_count(&report), 0);
    cr_assert_str_not_empty(report.message);

    const Problem problem = two_particles();
    const Outcome outcome = attempt(&problem, &BACKENDS[GPU_FROM_HOST]);
    require_error(outcome.status, &outcome.report, SILT_ERROR_NO_GPU, "GPU");
    void *pointer = NULL;
    require_error(silt_device_allocate(8, &pointer, &report), &report, SILT_ERROR_NO_GPU, "GPU");
}

Test(interface, devices_are_described_or_their_absence_explained) {
    cr_assert_str_eq(silt_version(), SILT_VERSION);
    if (!gpu_present()) {
        require_no_gpu();
        return;
    }
    cr_assert_str_neq(silt_gpu_platform(), "none");
    silt_report report = SILT_REPORT();
    silt_device_info info = {.size = sizeof info};
    require_ok(silt_device_describe(0, &info, &report), &report);
    cr_assert_str_not_empty(info.name);
    cr_assert(info.lanes == 32 || info.lanes == 64);
    cr_assert(info.multiprocessors > 0 && info.shared_bytes > 0);
    cr_assert(info.free_bytes > 0 && info.free_bytes <= info.total_bytes);

    const int absent = silt_device_count(NULL);
    require_error(silt_device_select(absent, &report), &report, SILT_ERROR_ARGUMENT, "device");
    require_ok(silt_device_select(0, &report), &report);
    void *pointer = NULL;
    require_error(silt_device_allocate(1000 * info.total_bytes, &pointer, &report), &report,
                  SILT_ERROR_MEMORY, "memory");

    name_case("a failed allocation does not spoil the next call");
    const Problem problem = two_particles();
    check(&problem, ALSO_FROM_HOST);
}
