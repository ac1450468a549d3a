#include "series.h"

#include <criterion/logging.h>
#include <stdlib.h>
#include <string.h>

#include "driver/simulations.h"
#include "support/backend.h"
#include "support/expect.h"

const char *example(const char *name) {
    needs_full_size();
    return in_source_tree(text("configs/%s.json", name));
}

const double *from_warpx(const char *name, int count) {
    const char *file = in_source_tree(text("tests/physics/warpx/%s/expected.csv", name));
    char *rest = strchr(text("%s", read_file(file)), '\n');
    double *numbers = allocate((size_t)count * sizeof *numbers);
    for (int i = 0; i < count; i++) {
        cr_assert(rest && rest[1], "%s has only %d numbers", name, i);
        numbers[i] = strtod(rest + 1, &rest);
    }
    return numbers;
}

const Series *series_on_each_backend(const char *file, const char *const *sets) {
    static int started;
    const Series *first = NULL, **link = &first;
    FOR_BACKENDS(backend) {
        Series *run = allocate(sizeof *run);
        run->backend = backend->backend == SILT_BACKEND_GPU ? "gpu" : "cpu";
        run->folder = text("run%d", started++);
        const Run *finished =
            finish_program(start_run(run->backend, file, run->folder, sets, NULL));
        require_status(finished, 0, "");
        require_words(finished->out, text("back end: %s", run->backend));
        *link = run;
        link = &run->next;
    }
    return first;
}

Array series_dataset(const Series *run, int step, const char *path) {
    return at_step(run->folder, step, path);
}

Array series_history(const Series *run, const char *column) {
    const Array values = history_column(run->folder, column);
    cr_assert(values.count > 1, "history.csv has %ld rows", (long)values.count);
    return values;
}

double last_of(const Series *run, const char *column) {
    const Array values = series_history(run, column);
    return values.at[values.count - 1];
}

double change_of(const Series *run, const char *column) {
    return last_of(run, column) - series_history(run, column).at[0];
}

double rms_of(Array numbers) {
    const double mean = sum_of(numbers) / (double)numbers.count;
    double squares = 0;
    for (int64_t i = 0; i < numbers.count; i++)
        squares += pow(numbers.at[i] - mean, 2);
    return sqrt(squares / (double)numbers.count);
}

double farthest_from(Array numbers, double value) {
    double farthest = 0;
    for (int64_t i = 0; i < numbers.count; i++)
        farthest = worse(farthest, fabs(numbers.at[i] - value));
    return farthest;
}

typedef struct LineFit {
    double points, x, y, xx, xy;
} LineFit;

static void add_point(LineFit *fit, double x, double y) {
    *fit = (LineFit){fit->points + 1, fit->x + x, fit->y + y, fit->xx + x * x, fit->xy + x * y};
}

static double slope(const LineFit *fit) {
    cr_assert(fit->points >= 4, "only %g points to fit", fit->points);
    return (fit->points * fit->xy - fit->x * fit->y) / (fit->points * fit->xx - fit->x * fit->x);
}

double series_growth_rate(const Series *run, const char *column, double from, double to) {
    const Array time = series_history(run, "time"), energy = series_history(run, column);
    LineFit fit = {0};
    for (int64_t i = 0; i < time.count; i++)
        if (time.at[i] >= from && time.at[i] <= to)
            add_point(&fit, time.at[i], log(energy.at[i]) / 2);
    return slope(&fit);
}

Oscillation series_oscillation(const Series *run, double from) {
    const Array time = series_history(run, "time"), energy = series_history(run, "electric_energy");
    LineFit phases = {0}, heights = {0};
    for (int64_t i = 1; i + 1 < time.count; i++) {
        const double before = energy.at[i - 1], here = energy.at[i], after = energy.at[i + 1];
        if (time.at[i] < from || here <= before || here < after)
            continue;
        /* The top of the parabola through the three. */
        const double shift = (after - before) / (2 * (2 * here - before - after));
        const double when = time.at[i] + shift * (time.at[i] - time.at[i - 1]);
        add_point(&phases, when, M_PI * phases.points);
        add_point(&heights, when, log(here + shift * (after - before) / 4) / 2);
    }
    return (Oscillation){slope(&phases), slope(&heights)};
}

void require_theory(const Series *run, const char *what, double measured, double theory,
                    double relative_tolerance) {
    cr_log_info("%s: %s is %.7g; theory gives %.7g", run->backend, what, measured, theory);
    cr_assert(fabs(measured - theory) <= relative_tolerance * fabs(theory),
              "%s: %s is %.7g, not within %g%% of %.7g", run->backend, what, measured,
              100 * relative_tolerance, theory);
}

void require_below(const Series *run, const char *what, double measured, double limit) {
    cr_log_info("%s: %s is %.3g", run->backend, what, measured);
    cr_assert(measured <= limit, "%s: %s is %.3g, above %g", run->backend, what, measured, limit);
}
