/* The Poisson solver's transforms: of the whole grid on the device, of slabs over the ranks, or
 * along a cylindrical grid's z. */
#include "pic/fields/poisson.h"

#if PIC_HOST

#include <fftw3.h>
#include <stdlib.h>

/* ---- FFTW, for the CPU and for a GPU without an FFT of its own ---- */

typedef struct host_plan {
    fftw_plan forward, inverse;
    double *real;
    fftw_complex *spectrum;
    size_t real_bytes, spectrum_bytes;
} host_plan;

static void destroy_on_host(void *memory) {
    host_plan *plan = memory;
    if (!plan)
        return;
    fftw_destroy_plan(plan->forward);
    fftw_destroy_plan(plan->inverse);
    fftw_free(plan->real);
    fftw_free(plan->spectrum);
    free(plan);
}

/* FFTW_ESTIMATE and FFTW's own aligned arrays give the same plan, and so the same bits. */
static silt_status plan_on_host(const silt_queue *queue, const int cells[3], void **made) {
    const size_t lines = (size_t)cells[0] * (size_t)cells[1];
    host_plan *plan = *made = calloc(1, sizeof *plan);
    if (plan) {
        plan->real_bytes = lines * (size_t)cells[2] * sizeof *plan->real;
        plan->spectrum_bytes = lines * (size_t)(cells[2] / 2 + 1) * sizeof *plan->spectrum;
        plan->real = fftw_malloc(plan->real_bytes);
        plan->spectrum = fftw_malloc(plan->spectrum_bytes);
    }
    if (plan && plan->real && plan->spectrum) {
        plan->forward = fftw_plan_dft_r2c(3, cells, plan->real, plan->spectrum, FFTW_ESTIMATE);
        plan->inverse = fftw_plan_dft_c2r(3, cells, plan->spectrum, plan->real, FFTW_ESTIMATE);
    }
    if (!plan || !plan->forward || !plan->inverse)
        return SILT_FAIL(queue->report, SILT_ERROR_MEMORY, "cannot allocate the FFT's host memory");
    return SILT_OK;
}

static silt_status transform_on_host(const silt_queue *queue, void *memory, double *real,
                                     double *spectrum, bool inverse) {
    const host_plan *plan = memory;
    if (inverse) {
        SILT_TRY(silt_copy(queue, plan->spectrum, spectrum, plan->spectrum_bytes));
        fftw_execute(plan->inverse);
        return silt_copy(queue, real, plan->real, plan->real_bytes);
    }
    SILT_TRY(silt_copy(queue, plan->real, real, plan->real_bytes));
    fftw_execute(plan->forward);
    return silt_copy(queue, spectrum, plan->spectrum, plan->spectrum_bytes);
}

static const pic_fft *fft_of(const pic_simulation *simulation) {
    static const pic_fft on_host = {plan_on_host, transform_on_host, destroy_on_host};
    return simulation->kernels->fft ? simulation->kernels->fft : &on_host;
}

void pic_release_fft(pic_simulation *simulation) {
    fft_of(simulation)->destroy(simulation->transform.plan);
    simulation->transform.plan = NULL;
}

bool pic_transform_whole(pic_simulation *simulation, const pic_extension *grid,
                         pic_fft_arrays arrays, bool inverse) {
    context *ctx = simulation->ctx;
    const pic_fft *fft = fft_of(simulation);
    const silt_queue queue = device_queue(ctx, &simulation->device);
    void **plan = &simulation->transform.plan;
    if (!*plan && simulation->device.gpu && !simulation->kernels->fft)
        context_warn(ctx, "this build has no hipFFT, so the Poisson solve runs on the host, which "
                          "is slower; install hipFFT and build again");
    return (*plan || context_check(ctx, fft->plan(&queue, grid->sizes, plan))) &&
           context_check(ctx, fft->transform(&queue, *plan, arrays.real, arrays.spectrum, inverse));
}

/* ---- In slabs, on the host. Each rank transforms its planes, and then takes a share of their
 * modes to transform along the first axis. ---- */

/* Plans must not depend on where the arrays happen to lie, or neither would the bits. */
#define PLAN_FLAGS (FFTW_ESTIMATE | FFTW_UNALIGNED)

typedef struct slab_spectrum {
    const pic_simulation *simulation;
    const pic_extension *grid;
    int plane[2];         /* its cells; 1 along an axis that it lacks */
    int modes;            /* of a plane */
    fftw_complex *values; /* by own plane and mode */
} slab_spectrum;

static bool execute_once(context *ctx, fftw_plan plan) {
    if (!plan)
        return FAIL(ctx, "cannot plan an FFT");
    fftw_execute(plan);
    fftw_destroy_plan(plan);
    return true;
}

/* `lines` is by plane of the whole grid, and then by own mode. */
static void divide_lines(const slab_spectrum *of, row_range own, fftw_complex *lines) {
    const pic_simulation *simulation = of->simulation;
    const int along = pic_slab_axis(simulation);
#pragma omp parallel for schedule(static)
    for (int64_t at = 0; at < of->grid->sizes[along] * own.count; at++) {
        int32_t mode[3];
        pic_unravel((uint32_t)(own.first + at % own.count), of->plane[0], of->plane[1] / 2 + 1,
                    mode);
        mode[along] = (int32_t)(at / own.count);
        const double factor = pic_poisson_factor(&simulation->mesh, of->grid, mode);
        lines[at][0] *= factor;
        lines[at][1] *= factor;
    }
}

static bool transform_lines(context *ctx, int cells, int count, fftw_complex *lines, int sign) {
    return count == 0 ||
           execute_once(ctx, fftw_plan_many_dft(1, &cells, count, lines, NULL, count, 1, lines,
                                                NULL, count, 1, sign, PLAN_FLAGS));
}

/* Between the spectrum and a batch that has each rank's modes in turn. */
static void regroup_modes(const slab_spectrum *of, const ranks_batch *batch, bool into_batch) {
    fftw_complex *next = (fftw_complex *)batch->records;
    for (int rank = 0; rank < ranks_count(); rank++) {
        const row_range modes = ranks_share(of->modes, rank);
        for (int64_t plane = 0; plane < of->simulation->slab.cells; plane++, next += modes.count) {
            fftw_complex *own = of->values + plane * of->modes + modes.first;
            memcpy(into_batch ? next : own, into_batch ? own : next,
                   (size_t)modes.count * sizeof *own);
        }
    }
}

static bool solve_along_axis(context *ctx, const slab_spectrum *of) {
    const int cells = (int)of->simulation->setup.grid.axes[0].cells;
    const row_range own = ranks_share(of->modes, ranks_self());
    ranks_batch sent = ranks_batch_open(ctx, sizeof(fftw_complex)), taken, returned;
    for (int rank = 0; rank < ranks_count(); rank++)
        sent.counts[rank] = of->simulation->slab.cells * ranks_share(of->modes, rank).count;
    TRY(ranks_batch_allocate(ctx, &sent));
    regroup_modes(of, &sent, true);
    TRY(ranks_exchange(ctx, &sent, &taken));
    fftw_complex *lines = (fftw_complex *)taken.records;
    TRY(transform_lines(ctx, cells, (int)own.count, lines, FFTW_FORWARD));
    divide_lines(of, own, lines);
    TRY(transform_lines(ctx, cells, (int)own.count, lines, FFTW_BACKWARD) &&
        ranks_exchange(ctx, &taken, &returned));
    regroup_modes(of, &returned, false);
    return true;
}

bool pic_solve_in_slabs(pic_simulation *simulation, const pic_extension *grid, double *packed) {
    context *ctx = simulation->ctx;
    const struct cleanup *mark = ctx->cleanups;
    const int along = pic_slab_axis(simulation), planes = simulation->slab.cells;
    const int32_t *cells = simulation->frame.cells;
    slab_spectrum of = {
        simulation, grid, {along < 1 ? cells[1] : 1, along < 2 ? cells[2] : 1}, 0, NULL};
    const int nodes = of.plane[0] * of.plane[1];
    const int64_t count = (int64_t)planes * nodes;
    double *real = device_download(ctx, &simulation->device, packed, count, sizeof *real);
    of.modes = of.plane[0] * (of.plane[1] / 2 + 1);
    of.values = context_allocate_array(ctx, (int64_t)planes * of.modes, sizeof(fftw_complex));
    TRY(real && of.values &&
        execute_once(ctx, fftw_plan_many_dft_r2c(2, of.plane, planes, real, NULL, 1, nodes,
                                                 of.values, NULL, 1, of.modes, PLAN_FLAGS)) &&
        solve_along_axis(ctx, &of) &&
        execute_once(ctx, fftw_plan_many_dft_c2r(2, of.plane, planes, of.values, NULL, 1, of.modes,
                                                 real, NULL, 1, nodes, PLAN_FLAGS)) &&
        pic_copy(simulation, packed, real, (size_t)count * sizeof *real));
    context_release_to(ctx, mark);
    return ranks_agree(ctx, true);
}

/* ---- Along a cylindrical grid's z, on the host and a term at a time ---- */

static bool solve_term(pic_simulation *simulation, const pic_extension *grid, int term,
                       double *packed) {
    enum { PARTS = 64 };
    context *ctx = simulation->ctx;
    const int rings = grid->sizes[1], length = grid->sizes[2], waves = length / 2 + 1;
    const int64_t count = (int64_t)rings * length;
    const double *spacing = simulation->frame.spacing;
    const double factor = spacing[1] * spacing[1] / (simulation->setup.eps0 * length);
    double *real = device_download(ctx, &simulation->device, packed, count, sizeof *real);
    fftw_complex *values = context_allocate_array(ctx, (int64_t)rings * waves, sizeof *values);
    double *scratch = context_allocate_array(ctx, (int64_t)rings * PARTS, sizeof *scratch);
    TRY(real && values && scratch);
    for (int64_t k = 0; k < count; k++)
        real[k] *= factor;
    TRY(execute_once(ctx, fftw_plan_many_dft_r2c(1, &length, rings, real, NULL, 1, length, values,
                                                 NULL, 1, waves, PLAN_FLAGS)));
#pragma omp parallel for schedule(static)
    for (int part = 0; part < PARTS; part++) {
        const silt_range own = silt_cpu_part(waves, PARTS, part);
        for (int64_t wave = own.begin; wave < own.end; wave++) {
            const double root = 2 * sin(PIC_PI * (double)wave / length) * spacing[1] / spacing[2];
            pic_solve_radially(&simulation->setup, pic_mode_of(term),
                               root * root * (1 - grid->beta[2] * grid->beta[2]), values[wave],
                               waves, scratch + (ptrdiff_t)part * rings);
        }
    }
    return execute_once(ctx, fftw_plan_many_dft_c2r(1, &length, rings, values, NULL, 1, waves, real,
                                                    NULL, 1, length, PLAN_FLAGS)) &&
           pic_copy(simulation, packed, real, (size_t)count * sizeof *real);
}

bool pic_solve_in_rings(pic_simulation *simulation, const pic_extension *grid, double *packed) {
    const struct cleanup *mark = simulation->ctx->cleanups;
    for (int term = 0; term < grid->sizes[0]; term++) {
        TRY(solve_term(simulation, grid, term,
                       packed + (int64_t)term * grid->sizes[1] * grid->sizes[2]));
        context_release_to(simulation->ctx, mark);
    }
    return true;
}

#endif
