#include "app/run/deposit.h"

/* Pieces' means cannot be joined, and a rank does not have all the values that bound a mean in
 * float64. So numerators and divisors are summed instead. */
static bool divides_at_end(const deposit *of) {
    return of->config->reduce == SILT_MEAN &&
           (of->streamed || (ranks_several() && of->settings->float64));
}

/* Each piece would round a float32 mesh again, and so would folding modes. It is then narrowed only
 * at the end. */
static silt_type library_type(const deposit *of) {
    return (of->streamed || of->config->grid->modes > 0) && of->mesh.type == SILT_FLOAT32
               ? SILT_FLOAT64
               : of->mesh.type;
}

/* Neighbours in a record are one strided array, and any other columns are separate ones. */
static silt_array describe_array(const stored_column *columns, int width,
                                 silt_component *separate) {
    if (width == 0)
        return (silt_array){0};
    const int64_t size = stored_size(columns->type);
    bool strided = width == 1 || width * size <= columns->stride;
    for (int i = 0; i < width; i++) {
        separate[i] = (silt_component){columns[i].data, {columns[i].stride / size}};
        strided = strided && columns[i].stride == columns->stride &&
                  (uintptr_t)columns[i].data == (uintptr_t)columns->data + (uintptr_t)(i * size);
    }
    return (silt_array){.data = strided ? columns->data : NULL,
                        .type = columns->type,
                        .components = width,
                        .strides = {strided ? separate->strides[0] : 0},
                        .separate = strided ? NULL : separate};
}

void deposit_describe_rows(const deposit *of, staged_rows *rows, library_call *call) {
    silt_particles *particles = &call->particles;
    silt_array *arrays[] = {&particles->positions, &particles->weights, &particles->values,
                            &particles->radii};
    *particles = SILT_PARTICLES(.count = rows->count, .mask = rows->mask);
    for (int array = 0; array < ARRAYS; array++)
        *arrays[array] =
            describe_array(staged_columns(rows, array), of->widths[array], call->separate[array]);
    /* The survey has accepted the rows, but weight*value may overflow in one outside the grid. */
    call->options.skip_invalid = !rows->all_used && !rows->mask;
}

/* A complex number goes in as two real components. */
static void describe_call(const device *on, const deposit *of, staged_rows *rows, void *result,
                          library_call *call) {
    const deposit_config *wanted = of->config;
    *call = (library_call){
        .result = {.data = result, .type = library_type(of), .components = of->mesh.components},
        .options = device_options(on)};
    deposit_describe_rows(of, rows, call);
    call->options.reduce = wanted->reduce;
    call->options.accumulation = of->settings->accumulation;
    call->options.per_volume = wanted->per_volume;
    call->options.scale = of->scale;
    call->options.add = of->has_rows;
    call->options.divisors = divides_at_end(of) ? NULL : of->divisors;
    if (divides_at_end(of)) {
        call->options.reduce = SILT_SUM;
        if (call->options.accumulation == SILT_REPRODUCIBLE)
            call->options.accumulation = SILT_PER_SAMPLE;
    }
}

double deposit_result_bytes(const deposit *of) {
    return (double)of->held_samples * of->mesh.components *
           (double)mesh_element_size(library_type(of));
}

double deposit_divisor_bytes(const deposit *of) {
    return of->config->reduce == SILT_MEAN ? (double)of->held_samples * sizeof(double) : 0;
}

static silt_status make_call(const deposit *of, const library_call *call, silt_report *report) {
    const silt_grid *grid = &of->mesh.grid;
    if (ranks_several())
        return silt_part_deposit(grid, &call->particles, &call->result, &call->options, call->part,
                                 report);
    if (call->part.scratch)
        return silt_deposit_scratch(grid, &call->particles, &call->result, &call->options,
                                    call->part.scratch, report);
    return silt_deposit(grid, &call->particles, &call->result, &call->options, report);
}

bool deposit_scratch_bytes(context *ctx, const device *on, const deposit *of, int64_t count,
                           double *bytes) {
    /* The library reads no data here; any pointer marks an array as present. */
    double present[SILT_MAX_COMPONENTS] = {0};
    staged_rows rows = {.count = count, .mask = (void *)present};
    for (int array = 0; array < ARRAYS; array++) {
        const silt_type type = deposit_call_type(of, array);
        const int64_t size = stored_size(type);
        for (int i = 0; i < of->widths[array]; i++)
            staged_columns(&rows, array)[i] =
                (stored_column){(char *)present + i * size, of->widths[array] * size, type};
    }
    library_call call;
    describe_call(on, of, &rows, present, &call);
    call.options.divisors = call.options.reduce == SILT_MEAN ? present : NULL;
    silt_report report = SILT_REPORT();
    size_t scratch = 0;
    call.part.scratch = &scratch;
    if (ranks_several())
        deposit_describe_part(ctx, of, &call);
    if (of->held_samples > 0 && make_call(of, &call, &report) != SILT_OK)
        return REFUSE(ctx, "%s: %s", of->config->path, report.message);
    *bytes = (double)scratch;
    return true;
}

static bool fail_overflow(context *ctx, const deposit *of) {
    return FAIL(ctx, "%s: the result of '%s' overflows %s scale the value down", of->config->path,
                of->config->name,
                of->settings->float64 ? "float64;" : "float32; set \"precision\": \"float64\", or");
}

bool deposit_allocate_mesh(context *ctx, deposit *of) {
    of->mesh.data = context_allocate_array(ctx, (int64_t)deposit_result_bytes(of), 1);
    if (of->config->reduce == SILT_MEAN)
        of->mesh.weights = context_allocate_array(ctx, of->held_samples, sizeof(double));
    return !ctx->message;
}

static void forget_result(void *of) { ((deposit *)of)->result = NULL; }

bool deposit_open_result(context *ctx, const device *on, deposit *of) {
    const device home = ranks_several() ? device_host() : *on;
    on = &home;
    of->result =
        on->gpu ? device_allocate(ctx, on, (int64_t)deposit_result_bytes(of), 1) : of->mesh.data;
    of->divisors = on->gpu && of->mesh.weights
                       ? device_allocate(ctx, on, of->held_samples, sizeof(double))
                       : of->mesh.weights;
    context_defer(ctx, forget_result, of);
    return !ctx->message;
}

static bool call_library(context *ctx, const deposit *of, const library_call *call,
                         silt_report *report) {
    const silt_status status = of->held_samples > 0 ? make_call(of, call, report) : SILT_OK;
    if (status == SILT_ERROR_OVERFLOW)
        return fail_overflow(ctx, of);
    return status == SILT_OK || FAIL(ctx, "%s: %s", of->config->path, report->message);
}

/* Asking what was lost costs a pass over the rows. A cloud without a radius spans 8 cells at the
 * most, and a linear one stays between the nodes on either side. */
static bool may_lose(const deposit *of) {
    const silt_grid *grid = &of->mesh.grid;
    bool near_edge = false;
    for (int axis = 0; axis < grid->dimensions; axis++) {
        const silt_axis *along = &grid->axes[axis];
        const number_range found = of->rows.positions[axis];
        const double reach = deposit_has_radii(of)
                                 ? INFINITY
                                 : 5 * (along->upper - along->lower) / (double)along->cells;
        near_edge |=
            along->boundary == SILT_OPEN &&
            !(grid->shape == SILT_LINEAR && along->centering == SILT_NODE) &&
            (found.lowest <= along->lower + reach || found.highest >= along->upper - reach);
    }
    return near_edge && of->config->reduce == SILT_SUM;
}

bool deposit_run(context *ctx, const device *on, deposit *of, staged_rows *rows) {
    double lost[SILT_MAX_COMPONENTS] = {0};
    library_call call;
    TRY(!ranks_several() || deposit_fetch_rows(ctx, on, of, rows));
    describe_call(on, of, rows, of->result, &call);
    call.options.lost = may_lose(of) ? lost : NULL;
    silt_report report = SILT_REPORT();
    if ((ranks_several() && !deposit_share_rows(ctx, on, of, rows, &call)) ||
        !call_library(ctx, of, &call, &report))
        return false;
    of->has_rows = true;
    for (int c = 0; c < of->config->components; c++)
        of->lost[c] += lost[c];
    if (!divides_at_end(of))
        return true;
    call.particles.values = (silt_array){0};
    call.options.scale = 1;
    call.result = (silt_array){.data = of->divisors, .type = SILT_FLOAT64};
    return call_library(ctx, of, &call, &report);
}

/* As the library ends a mean: rounding alone could leave the values' range. */
static bool divide(context *ctx, const deposit *of) {
    const int64_t samples = of->mesh.samples;
    const int components = of->mesh.components;
    const double *divisors = of->mesh.weights;
    bool finite = true;
#pragma omp parallel for schedule(static) reduction(&& : finite)
    for (int64_t sample = 0; sample < samples; sample++) {
        double *means = (double *)of->mesh.data + sample * components;
        for (int c = 0; c < components; c++) {
            const double mean = means[c] / divisors[sample];
            const double one = of->values[c].values.lowest * of->scale;
            const double other = of->values[c].values.highest * of->scale;
            means[c] = divisors[sample] == 0 ? NAN
                       : of->rows.weights.lowest < 0
                           ? mean
                           : fmin(fmax(mean, fmin(one, other)), fmax(one, other));
            finite = finite && !isinf(means[c]);
        }
    }
    return finite || fail_overflow(ctx, of);
}

/* A mean's weights matter only in proportion. With the largest near 2^64, they fit float32. */
static bool narrow_weights(context *ctx, const mesh *mean) {
    double *weights = mean->weights, largest = 0x1p-900;
#pragma omp parallel for schedule(static) reduction(max : largest)
    for (int64_t sample = 0; sample < mean->samples; sample++)
        largest = fabs(weights[sample]) > largest ? fabs(weights[sample]) : largest;
    TRY(ranks_reduce(ctx, &largest, 1, RANKS_MAX_REALS));
    return mesh_narrow(weights, mean->samples, ldexp(1, 64 - ilogb(largest)));
}

static bool close_mean(context *ctx, const device *on, const deposit *of) {
    TRY(device_copy(ctx, on, of->mesh.weights, of->divisors, (size_t)deposit_divisor_bytes(of)));
    deposit_keep_own(of, of->mesh.weights, sizeof(double));
    TRY(!divides_at_end(of) || divide(ctx, of));
    return of->mesh.type == SILT_FLOAT64 || narrow_weights(ctx, &of->mesh);
}

bool deposit_close_result(context *ctx, const device *on, deposit *of) {
    const device home = ranks_several() ? device_host() : *on;
    on = &home;
    if (!device_copy(ctx, on, of->mesh.data, of->result, (size_t)deposit_result_bytes(of)))
        return false;
    deposit_keep_own(of, of->mesh.data,
                     (size_t)of->mesh.components * mesh_element_size(library_type(of)));
    TRY(of->config->reduce != SILT_MEAN || close_mean(ctx, on, of));
    if (of->config->grid->modes > 0 && !deposit_fold_modes(ctx, of))
        return !ctx->message && fail_overflow(ctx, of);
    return library_type(of) == of->mesh.type ||
           mesh_narrow(of->mesh.data, of->mesh.samples * of->mesh.components, 1) ||
           fail_overflow(ctx, of);
}
