#include "sim/deposit.h"

typedef struct library_call {
    silt_particles particles;
    silt_array result;
    silt_options options;
} library_call;

static silt_type library_type(const deposit *of) {
    return of->config->reduce == SILT_COUNT ? SILT_INT64
           : deposit_narrows_values(of)     ? SILT_FLOAT32
                                            : SILT_FLOAT64;
}

/* A complex number goes in as two real components. */
static library_call describe_call(const backend *on, const deposit *of, const staged_rows *rows,
                                  void *result) {
    const deposit_config *wanted = of->config;
    const bool narrowed = deposit_narrows_values(of);
    library_call call = {
        SILT_PARTICLES(.count = deposit_row_count(of), .mask = rows->mask,
                       .positions = {.data = rows->positions,
                                     .type = SILT_FLOAT64,
                                     .components = wanted->grid->dimensions}),
        {.data = result, .type = library_type(of), .components = of->mesh.components},
        backend_options(on)};
    if (wanted->reduce != SILT_COUNT) {
        call.particles.values = call.result;
        call.particles.values.data = narrowed ? (void *)rows->narrowed : rows->values;
    }
    if (wanted->reduce == SILT_MEAN)
        call.particles.weights = (silt_array){.data = rows->weights, .type = SILT_FLOAT64};
    call.options.reduce = wanted->reduce;
    call.options.accumulation = of->settings->accumulation;
    call.options.per_volume = wanted->per_volume;
    call.options.scale = narrowed ? 1 / rows->factor : 0;
    call.options.lost = wanted->reduce == SILT_SUM ? of->lost : NULL;
    return call;
}

double deposit_result_bytes(const deposit *of) {
    return (double)of->mesh.samples * of->mesh.components *
           (double)mesh_element_size(library_type(of));
}

bool deposit_scratch_bytes(context *ctx, const backend *on, const deposit *of, double *bytes) {
    /* The library reads no data here; any pointer marks an array as present. */
    double present[1] = {0};
    const staged_rows rows = {.positions = present,
                              .values = present,
                              .weights = present,
                              .narrowed = (void *)present,
                              .mask = (void *)present,
                              .factor = 1};
    const library_call call = describe_call(on, of, &rows, present);
    silt_report report = SILT_REPORT();
    size_t scratch = 0;
    if (silt_deposit_scratch(&of->mesh.grid, &call.particles, &call.result, &call.options, &scratch,
                             &report) != SILT_OK)
        return REFUSE(ctx, "%s: %s", of->config->path, report.message);
    *bytes = (double)scratch;
    return true;
}

static bool fail_overflow(context *ctx, const deposit *of) {
    return FAIL(ctx, "%s: the result of '%s' overflows %s scale the value down", of->config->path,
                of->config->name,
                of->settings->float64 ? "float64;" : "float32; set \"precision\": \"float64\", or");
}

bool deposit_run(context *ctx, const backend *on, deposit *of, const staged_rows *rows) {
    const size_t bytes = (size_t)deposit_result_bytes(of);
    void *result = on->gpu ? backend_allocate(ctx, on, (int64_t)bytes, 1) : of->mesh.data;
    if (!result)
        return false;
    const library_call call = describe_call(on, of, rows, result);
    silt_report report = SILT_REPORT();
    const silt_status status =
        silt_deposit(&of->mesh.grid, &call.particles, &call.result, &call.options, &report);
    /* Staging has left only one kind of invalid row: a mean's weight*value beyond float64. */
    if (status == SILT_ERROR_OVERFLOW || status == SILT_ERROR_PARTICLE)
        return fail_overflow(ctx, of);
    if (status != SILT_OK)
        return FAIL(ctx, "%s: %s", of->config->path, report.message);
    of->tally[ROW_USED] = report.used;
    of->tally[ROW_OUTSIDE] += report.outside;
    return backend_copy(ctx, on, of->mesh.data, result, bytes) &&
           (library_type(of) == of->mesh.type ||
            mesh_narrow(of->mesh.data, of->mesh.samples * of->mesh.components) ||
            fail_overflow(ctx, of));
}
