/* A run under a moving window: the plasma ahead, and the grids that follow the window. */
#include "app/run/simulation.h"
#include "app/sources/generate.h"

/* Samples of the plasma ahead, along the window's axis and across it. */
enum { MOST_SAMPLES_ALONG = 2048, MOST_SAMPLES_ACROSS = 15 };

/* It finds the densest plasma that the run will meet, and most faults in its expressions. */
static bool look_ahead(context *ctx, const simulation *run, moving_species *of, double speed) {
    const pic_setup *setup = &run->setup;
    const source *from = &of->species->source;
    const source_config *wanted = &of->species->config->source;
    const generator *made = from->reader;
    const int64_t steps = run->work.settings->steps;
    const struct cleanup *mark = ctx->cleanups;
    double lower[3], length[3];
    int64_t samples[3], count = 1;
    for (int a = 0; a < setup->grid.dimensions; a++) {
        const silt_axis *along = &setup->grid.axes[a];
        const double spacing = (along->upper - along->lower) / (double)along->cells;
        const bool ahead = a == setup->window.axis;
        const double gone = window_distance(setup, steps) - speed * (double)steps * setup->dt;
        lower[a] = fmax(ahead ? along->upper : along->lower, wanted->box.lower[a]);
        length[a] = fmin(along->upper + (ahead ? gone : 0), wanted->box.upper[a]) - lower[a];
        samples[a] = (int64_t)fmin(fmax(ceil(length[a] / spacing), 0),
                                   ahead ? MOST_SAMPLES_ALONG : MOST_SAMPLES_ACROSS);
        count *= samples[a];
    }
    double *columns[4];
    for (int i = 0; i < 4; i++)
        columns[i] = context_allocate(ctx, (size_t)count, sizeof(double));
    for (int64_t row = 0; row < count; row++)
        for (int64_t a = 0, rest = row; a < setup->grid.dimensions; rest /= samples[a++])
            columns[setup->directions[a]][row] =
                lower[a] + length[a] * ((double)(rest % samples[a]) + 0.5) / (double)samples[a];
    generator_point_at(from, (void *[]){columns[0], columns[1], columns[2]});
    TRY(generator_evaluate(ctx, from, &wanted->box.density, made->density, 0, count, columns[3]));
    for (int64_t row = 0; row < count; row++)
        of->density_ahead = fmax(of->density_ahead, columns[3][row]);
    context_release_to(ctx, mark);
    return true;
}

bool window_plan(context *ctx, simulation *run, pic_species *described) {
    const config *settings = run->work.settings;
    for (int s = 0; s < settings->species_count; s++) {
        moving_species *next = &run->species[s];
        const source_config *wanted = &settings->species[s].source;
        if (!config_window_fills(settings, wanted))
            continue;
        described[s].box = moving_species_box(ctx, next);
        TRY(look_ahead(ctx, run, next, described[s].box->speed));
    }
    return true;
}

double window_distance(const pic_setup *setup, int64_t step) {
    const silt_axis *along = &setup->grid.axes[setup->window.axis];
    return (double)pic_window_cells(setup, step) *
           ((along->upper - along->lower) / (double)along->cells);
}

silt_axis window_axis_now(const simulation *run) {
    const double distance = window_distance(&run->setup, pic_step_number(run->core));
    silt_axis along = run->setup.grid.axes[run->setup.window.axis];
    along.lower += distance;
    along.upper += distance;
    return along;
}

void window_move_deposits(simulation *run) {
    const config *settings = run->work.settings;
    for (int d = 0; d < settings->deposit_count && pic_has_window(&run->setup); d++)
        if (settings->deposits[d].grid == &settings->grid)
            run->work.deposits[d].mesh.grid.axes[run->setup.window.axis] = window_axis_now(run);
}
