#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

#include "runtime/names.h"
#include "runtime/ranks.h"
#include "app/cli/summary.h"

#define REDRAW_SECONDS 0.2
#define PLAIN_LINE_SECONDS 30.0
enum { PLAIN_LINES_A_RUN = 10 };

progress progress_start(int64_t first, int64_t last, bool quiet) {
    const double now = omp_get_wtime();
    return (progress){.quiet = quiet,
                      /* mpirun gives its ranks a terminal, even when it writes to a log. */
                      .terminal = isatty(STDOUT_FILENO) && !ranks_launched(),
                      .first = first,
                      .last = last,
                      .shown_step = first,
                      .started = now,
                      .shown_at = now};
}

void progress_erase(progress *of) {
    if (!of->drawn)
        return;
    fputs("\r\033[K", stdout);
    fflush(stdout);
    of->drawn = false;
}

void progress_print_rate(const progress *of, int64_t step) {
    const double elapsed = omp_get_wtime() - of->started;
    printf("%.4g steps/s", (double)(step - of->first) / elapsed);
    if (of->particle_steps > 0)
        printf(", %.3g particle steps/s", of->particle_steps / elapsed);
}

static bool is_due(const progress *of, int64_t step, double now) {
    if (of->terminal)
        return now - of->shown_at >= REDRAW_SECONDS;
    return now - of->shown_at >= PLAIN_LINE_SECONDS ||
           (step - of->shown_step) * PLAIN_LINES_A_RUN >= of->last - of->first;
}

/* Ends the line with the time left. */
static void show(progress *of, int64_t step, double now) {
    const double seconds =
        (now - of->started) * (double)(of->last - step) / (double)(step - of->first);
    const int64_t left = seconds < 1e15 ? (int64_t)seconds : (int64_t)1e15;
    printf(", %" PRId64 ":%02d:%02d left%s", left / 3600, (int)(left / 60 % 60), (int)(left % 60),
           of->terminal ? "" : "\n");
    fflush(stdout);
    of->drawn = of->terminal;
    of->shown_step = step;
    of->shown_at = now;
}

void progress_advance(progress *of, int64_t step, int64_t particles) {
    const double now = omp_get_wtime();
    of->particle_steps += (double)particles;
    if (of->quiet || !is_due(of, step, now))
        return;
    progress_erase(of);
    printf("step %" PRId64 " of %" PRId64 ": ", step, of->last);
    progress_print_rate(of, step);
    show(of, step, now);
}

void progress_advance_rows(void *data, const char *purpose, int64_t done, int64_t rows) {
    progress *of = data;
    const double now = omp_get_wtime();
    of->last = rows;
    if (!of->quiet && (is_due(of, done, now) || done == rows)) {
        progress_erase(of);
        printf("%s: %" PRId64 " of %" PRId64 " particles, %.3g a second", purpose, done, rows,
               (double)done / (now - of->started));
        show(of, done, now);
    }
    if (done == rows) {
        progress_erase(of);
        *of = progress_start(0, 0, of->quiet);
    }
}

static void print_numbers(const char *label, const deposit_config *of, const double *numbers) {
    printf("  %s: ", label);
    if (value_is_complex(of->form)) {
        printf("%.9g %c %.9gi\n", numbers[0], signbit(numbers[1]) ? '-' : '+', fabs(numbers[1]));
        return;
    }
    for (int c = 0; c < of->components; c++)
        printf("%.9g%s", numbers[c], c + 1 < of->components ? ", " : "\n");
}

static void print_modes(const grid_config *grid) {
    if (grid->modes > 0)
        printf(", in %d azimuthal mode%s", grid->modes, grid->modes > 1 ? "s" : "");
}

static void print_grid(const deposit *of) {
    static const char *const reductions[] = {[SILT_SUM] = "sum",
                                             [SILT_MEAN] = "mean",
                                             [SILT_MIN] = "min",
                                             [SILT_MAX] = "max",
                                             [SILT_COUNT] = "count"};
    const mesh written = deposit_written_mesh(of), *result = &written;
    const deposit_config *wanted = result->deposit;
    printf("deposit %s: %s%s on ", wanted->name, reductions[wanted->reduce],
           wanted->per_volume ? " per volume" : "");
    for (int axis = 0; axis < result->grid.dimensions; axis++)
        printf("%s%" PRId64, axis ? " x " : "", result->shape[axis]);
    printf(" samples of %s", result->type == SILT_INT64     ? "int64"
                             : result->type == SILT_FLOAT64 ? "float64"
                                                            : "float32");
    print_modes(wanted->grid);
    if (wanted->form == VALUE_LIST)
        printf(", %d components", wanted->components);
    printf("%s%s%s\n", value_is_complex(wanted->form) ? ", complex" : "",
           of->in_slabs ? ", in slabs across " : "",
           of->in_slabs ? wanted->grid->coordinates[result->cut.axis].text : "");
    for (int axis = 0; axis < result->grid.dimensions; axis++)
        if (wanted->grid->auto_lower[axis] || wanted->grid->auto_upper[axis])
            printf("  bounds of %s: %.12g to %.12g\n", wanted->grid->coordinates[axis].text,
                   result->grid.axes[axis].lower, result->grid.axes[axis].upper);
}

static void print_tally(const int64_t tally[ROW_STATES]) {
    static const char *const reasons[ROW_STATES] = {[ROW_UNSELECTED] = "not selected",
                                                    [ROW_INVALID] = "skipped as invalid",
                                                    [ROW_OUTSIDE] = "skipped outside the grid"};
    printf("  particles: %" PRId64 " used", tally[ROW_USED]);
    for (int state = ROW_USED + 1; state < ROW_STATES; state++)
        if (tally[state] > 0)
            printf(", %" PRId64 " %s", tally[state], reasons[state]);
    putchar('\n');
}

static void print_deposit(const deposit *of) {
    const deposit_config *wanted = of->mesh.deposit; /* whose components are those of mode 0 */
    print_grid(of);
    print_tally(of->rows.tally);
    double totals[SILT_MAX_COMPONENTS] = {0};
    for (int c = 0; c < wanted->components; c++)
        totals[c] = deposit_total(of, c);
    if (wanted->reduce == SILT_SUM)
        print_numbers("total", wanted, totals);
    bool lost = false;
    for (int c = 0; c < wanted->components; c++)
        lost = lost || of->lost[c] != 0;
    if (lost)
        print_numbers("lost at open edges", wanted, of->lost);
}

void summary_print_setup(const job *work) {
    const config *settings = work->settings;
    printf("back end: %s", work->device.description);
    if (ranks_several())
        printf(" on each of %d ranks", ranks_count());
    putchar('\n');
    if (!config_simulates(settings))
        return;
    const pic_solver_kind solver = settings->setup.solver;
    printf("simulation: %s, %s, on ",
           solver == PIC_NO_SOLVER ? "test particles" : PIC_SOLVERS[solver]->name,
           settings->float64 ? "float64" : "float32");
    for (int axis = 0; axis < settings->grid.dimensions; axis++)
        printf("%s%" PRId64, axis ? " x " : "", settings->grid.axes[axis].cells);
    printf(" cells");
    print_modes(&settings->grid);
    printf(", %" PRId64 " steps of dt = %.9g\n", settings->steps, settings->setup.dt);
}

static const char *name_of_cut(const simulation *run) {
    return run->work.settings->grid.coordinates[pic_balance_of(run->core).axis].text;
}

void summary_print_sharing(const simulation *run) {
    if (pic_is_cut(&run->setup))
        printf("each rank has a slab of the grid across %s, and the particles in it%s\n",
               name_of_cut(run),
               run->setup.solver == PIC_ELECTROSTATIC ? "; results equal one rank's to rounding"
                                                      : "");
    else if (ranks_several())
        puts(run->setup.solver == PIC_NO_SOLVER
                 ? "each rank has a share of the particles"
                 : "each rank has the whole grid, and a share of the particles");
}

void summary_print_balance(const simulation *run) {
    const pic_balance balance = pic_balance_of(run->core);
    if (!pic_is_cut(&run->setup))
        return;
    printf("the cuts moved %" PRId64 " time%s; cells of each slab across %s:", balance.moves,
           balance.moves == 1 ? "" : "s", name_of_cut(run));
    for (int rank = 0; rank < ranks_count(); rank++)
        printf(" %" PRId64, balance.slabs[rank].count);
    putchar('\n');
}

bool compute_with_progress(context *ctx, job *work, bool only_check, bool quiet) {
    progress line = progress_start(0, 0, quiet);
    const bool by_choice = work->room_bytes == (double)work->settings->memory_limit;
    if (work->piece_rows > 0 && !by_choice)
        context_warn(ctx,
                     "for want of free memory, the input is streamed in pieces of %" PRId64
                     " particles, so the last bits of sums may differ from another run's; set "
                     "memory_limit to fix the pieces",
                     work->piece_rows);
    if (work->piece_rows > 0 && !quiet) {
        printf("streaming in pieces of %" PRId64
               " particles: all at once would need %s, and %s %s\n",
               work->piece_rows, format_bytes(ctx, work->whole_bytes),
               by_choice ? "memory_limit is" : "there is room for",
               format_bytes(ctx, work->room_bytes));
        fflush(stdout);
    }
    work->watcher = (job_watcher){progress_advance_rows, &line};
    const bool done = job_compute(ctx, work, only_check);
    work->watcher = (job_watcher){0};
    progress_erase(&line);
    return done;
}

/* The grid's missing axes are 1 long. A plane wave has the area that it shines through. */
static double energy_of(const pic_setup *setup, const pic_laser *laser) {
    const double gaussian = sqrt(M_PI / 2);
    double area = laser->waist > 0 ? 1 : fabs(laser->direction[setup->directions[laser->axis]]);
    for (int axis = 0; axis < setup->grid.dimensions; axis++)
        if (axis != laser->axis)
            area *= laser->waist > 0 ? gaussian * laser->waist
                                     : setup->grid.axes[axis].upper - setup->grid.axes[axis].lower;
    if (setup->modes > 0)
        area *= area * (laser->waist > 0 ? 1 : M_PI);
    return 0.5 * setup->eps0 * setup->c * pow(laser->peak_field, 2) *
           (1 + pow(laser->ellipticity, 2)) * gaussian * laser->duration * area;
}

static void print_laser(const simulation *run, int number) {
    static const char *const energy_units[] = {" J/m^2", " J/m", " J"};
    const pic_setup *setup = &run->setup;
    const pic_laser *laser = &setup->lasers[number];
    const bool si = !run->work.settings->normalized;
    printf("laser %d: from %s = %g", number, SPACE_AXES[setup->directions[laser->axis]],
           laser->plane);
    if (laser->wavelength > 0)
        printf(", %.4g cells a wavelength, peak field %.4g%s, energy %.4g%s",
               simulation_cells_a_wavelength(setup, laser), fabs(laser->peak_field),
               si ? " V/m" : "", energy_of(setup, laser),
               si ? energy_units[pic_space_axes(setup) - 1] : "");
    if (laser->waist > 0 && setup->grid.dimensions > 1)
        printf(", Rayleigh length %.4g%s", M_PI * pow(laser->waist, 2) / laser->wavelength,
               si ? " m" : "");
    putchar('\n');
}

/* A bunch is no plasma, so a box comes before any other source. */
static const moving_species *quickest_plasma(const simulation *run) {
    const moving_species *found = NULL;
    for (int only_boxes = 1; only_boxes >= 0 && !found; only_boxes--) {
        double highest = 0;
        for (const moving_species *next = run->species;
             next < run->species + run->setup.species_count; next++) {
            const double frequency = simulation_plasma_frequency(run, next);
            if (frequency > highest &&
                (!only_boxes || (next->species->config->source.kind == SOURCE_BOX &&
                                 next->scales.drift < run->setup.c))) {
                highest = frequency;
                found = next;
            }
        }
    }
    return found;
}

void summary_print_scales(const simulation *run) {
    const pic_setup *setup = &run->setup;
    const int64_t steps = run->work.settings->steps;
    const char *metres = run->work.settings->normalized ? "" : " m";
    const moving_species *plasma = quickest_plasma(run);
    for (int number = 0; number < setup->laser_count; number++)
        print_laser(run, number);
    if (plasma && PIC_SOLVERS[setup->solver]->staggered)
        printf("plasma wavelength: %.4g%s, where species %s is densest\n",
               2 * M_PI * setup->c / simulation_plasma_frequency(run, plasma), metres,
               plasma->species->config->name);
    if (pic_has_window(setup))
        printf("distance covered: %.4g%s, by the window along %s\n", window_distance(setup, steps),
               metres, SPACE_AXES[setup->directions[setup->window.axis]]);
    else if (setup->laser_count > 0)
        printf("distance covered: %.4g%s, by light\n", setup->c * setup->dt * (double)steps,
               metres);
}

void summary_print_phases(const job *work) {
    const job_times *times = &work->times;
    const feed_times *input = &times->feed;
    if (input->reading > 0)
        printf("  input: buffers %.3f, wait for reads %.3f, wait for copies %.3f, unpack %.3f; "
               "reading beside all that %.3f\n",
               input->setting_up, input->waiting, input->copying, input->unpacking, input->reading);
    printf("  work: evaluate %.3f, survey %.3f, deposit %.3f, collect %.3f\n", times->evaluating,
           times->surveying, times->depositing, times->finishing);
}

void summary_print_results(context *ctx, const job *work) {
    for (int s = 0; s < work->settings->species_count; s++) {
        const species *next = &work->species[s];
        const bool is_file = next->config->source.kind == SOURCE_FILE;
        if (source_emits(&next->source))
            printf("species %s: %" PRId64 " particles a step, emitted", next->config->name,
                   flux_rows_a_step(&next->source));
        else
            printf("species %s: %" PRId64 " particles, %s", next->config->name, next->source.count,
                   is_file ? context_format(ctx, "from %s", next->source.label) : "generated");
        if (config_window_fills(work->settings, &next->config->source))
            fputs(", and more where the window goes", stdout);
        if (is_file && next->source.is_particle)
            fputs("; only those with a particleStatus of 1 are selected", stdout);
        for (int k = 0; k < work->output_count; k++)
            if (work->outputs[k].species == next)
                printf("; %" PRId64 " in the output", work->outputs[k].set.count);
        putchar('\n');
    }
    for (int d = 0; d < work->settings->deposit_count; d++)
        print_deposit(&work->deposits[d]);
}
