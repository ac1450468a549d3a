/* The Poisson solver's transforms: of the whole grid on the device, of slabs by FFTW's MPI
 * interface, or along a cylindrical grid's z. */
#include "pic/fields/poisson.h"

#if PIC_HOST

#include <fftw3.h>
#include <stdlib.h>
#ifdef SILT_HAS_FFTW_MPI
#include <fftw3-mpi.h>
#endif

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
    if ((double *)plan->spectrum != plan->real)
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

/* ---- In slabs, on the host and in place ---- */

#ifdef SILT_HAS_FFTW_MPI
enum { HAS_FFTW_MPI = true };

static bool plan_in_slabs(pic_simulation *simulation, const pic_extension *grid) {
    const int dimensions = simulation->mesh.dimensions;
    const ptrdiff_t sizes[3] = {grid->sizes[0], grid->sizes[1], grid->sizes[2]};
    const ptrdiff_t modes[3] = {sizes[0], sizes[1], sizes[2] / 2 + 1};
    const ptrdiff_t *own = sizes + 3 - dimensions;
    ptrdiff_t planes, first;
    host_plan *plan = simulation->transform.plan = calloc(1, sizeof *plan);
    fftw_mpi_init();
    const ptrdiff_t room =
        fftw_mpi_local_size(dimensions, modes + 3 - dimensions, MPI_COMM_WORLD, &planes, &first);
    if (plan) {
        plan->real_bytes = plan->spectrum_bytes = (size_t)pic_points_of(grid) * sizeof *plan->real;
        plan->spectrum = fftw_alloc_complex((size_t)room + 1);
        plan->real = (double *)plan->spectrum;
    }
    TRY(ranks_agree(simulation->ctx,
                    (plan && plan->real) || STOP(simulation->ctx, SILT_ERROR_MEMORY,
                                                 "cannot allocate the FFT's host memory")) &&
        plan);
    plan->forward = fftw_mpi_plan_dft_r2c(dimensions, own, plan->real, plan->spectrum,
                                          MPI_COMM_WORLD, FFTW_ESTIMATE);
    plan->inverse = fftw_mpi_plan_dft_c2r(dimensions, own, plan->spectrum, plan->real,
                                          MPI_COMM_WORLD, FFTW_ESTIMATE);
    return (plan->forward && plan->inverse) || FAIL(simulation->ctx, "cannot plan an FFT");
}
#else
enum { HAS_FFTW_MPI = false };
#define plan_in_slabs(simulation, grid) false
#endif

bool pic_has_distributed_fft(void) { return HAS_FFTW_MPI; }

bool pic_fft_is_distributed(const pic_setup *setup) {
    return HAS_FFTW_MPI && setup->grid.dimensions > 1 && setup->modes == 0;
}

bool pic_shares_fft(const pic_simulation *simulation) {
    return simulation->is_cut && pic_fft_is_distributed(&simulation->setup);
}

/* As FFTW shares them out. */
row_range pic_fft_slab(const pic_simulation *simulation, int64_t planes, int rank) {
    const int64_t each = silt_divide_up(planes, ranks_count()),
                  first = silt_min(rank * each, planes);
    return pic_shares_fft(simulation) ? (row_range){first, silt_min(planes - first, each)}
                                      : (row_range){0, planes};
}

static const pic_fft *fft_of(const pic_simulation *simulation) {
    static const pic_fft on_host = {plan_on_host, transform_on_host, destroy_on_host};
    return simulation->kernels->fft && !pic_shares_fft(simulation) ? simulation->kernels->fft
                                                                   : &on_host;
}

void pic_release_fft(pic_simulation *simulation) {
    fft_of(simulation)->destroy(simulation->transform.plan);
    simulation->transform.plan = NULL;
}

bool pic_apply_fft(pic_simulation *simulation, const pic_extension *grid, pic_fft_arrays arrays,
                   bool inverse) {
    context *ctx = simulation->ctx;
    const pic_fft *fft = fft_of(simulation);
    const silt_queue queue = device_queue(ctx, &simulation->device);
    void **plan = &simulation->transform.plan;
    TRY(!pic_shares_fft(simulation) ||
        (ranks_agree(ctx, true) && (*plan || plan_in_slabs(simulation, grid))));
    if (!*plan && simulation->device.gpu && !simulation->kernels->fft)
        context_warn(ctx, "this build has no hipFFT, so the Poisson solve runs on the host, which "
                          "is slower; install hipFFT and build again");
    return (*plan || context_check(ctx, fft->plan(&queue, grid->sizes, plan))) &&
           context_check(ctx, fft->transform(&queue, *plan, arrays.real, arrays.spectrum, inverse));
}

/* ---- Along a cylindrical grid's z, on the host and a term at a time ---- */

/* Plans must not depend on where the arrays happen to lie, or neither would the bits. */
#define PLAN_FLAGS (FFTW_ESTIMATE | FFTW_UNALIGNED)

static bool execute_once(context *ctx, fftw_plan plan) {
    if (!plan)
        return FAIL(ctx, "cannot plan an FFT");
    fftw_execute(plan);
    fftw_destroy_plan(plan);
    return true;
}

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
