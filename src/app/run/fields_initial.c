/* The solver's fields at t = 0, from their expressions. */
#include "app/run/simulation.h"

/* A place holds all of a cylindrical grid's terms. */
static int64_t count_places(const simulation *run, pic_layout layout) {
    return layout.planes.count * layout.plane_samples / pic_terms_of(run->setup.modes);
}

/* A coordinate that the grid lacks is 0. */
static bool place_samples(context *ctx, simulation *run, pic_layout layout) {
    const int64_t count = count_places(run, layout);
    layout.samples[0] = layout.planes.count;
    layout.offsets[0] += (double)layout.planes.first;
    for (int direction = 0; direction < 3; direction++)
        run->sample_positions[direction] = (column){.uniform = true};
    int64_t stride = count;
    for (int axis = 0; axis < run->setup.grid.dimensions; axis++) {
        const silt_axis *along = &run->setup.grid.axes[axis];
        const double spacing = (along->upper - along->lower) / (double)along->cells;
        double *positions = context_allocate_array(ctx, count, sizeof *positions);
        if (!positions)
            return false;
        stride /= silt_max(layout.samples[axis], 1); /* a rank may have no plane */
#pragma omp parallel for schedule(static)
        for (int64_t sample = 0; sample < count; sample++) {
            const int64_t index = sample / stride % layout.samples[axis];
            positions[sample] = along->lower + ((double)index + layout.offsets[axis]) * spacing;
        }
        run->sample_positions[run->setup.directions[axis]] = (column){.host = positions};
    }
    return true;
}

static bool refuse_sample(context *ctx, const simulation *run, const expression *parsed,
                          int64_t sample) {
    const char *place = "";
    for (int direction = 0; direction < 3; direction++)
        if (run->sample_positions[direction].host)
            place =
                context_format(ctx, "%s%s%s = %g", place, *place ? ", " : "", SPACE_AXES[direction],
                               ((const double *)run->sample_positions[direction].host)[sample]);
    return REFUSE(ctx, "%s: \"%.100s\" is not finite at %s; it must be finite on the whole grid",
                  parsed->path, parsed->text, place);
}

/* What the initial E and c*B are like, over all their components. */
typedef struct initial_sizes {
    double largest[2]; /* anywhere, and in the last cell before a window's front */
    double squares[2]; /* on a cylindrical grid: integrated as given, and as its modes hold them */
} initial_sizes;

/* Of the expression with that index, at the places of the samples. NULL after an error. */
static const double *evaluate_initial(context *ctx, simulation *run, int index, int64_t count,
                                      initial_sizes *sizes) {
    const double *values = program_values(ctx, run->initial[index], count);
    const int axis = run->setup.window.axis;
    const silt_axis *along = &run->setup.grid.axes[axis];
    const double *places = run->sample_positions[run->setup.directions[axis]].host;
    const double front = along->upper - 0.75 * (along->upper - along->lower) / (double)along->cells;
    for (int64_t sample = 0; values && sample < count; sample++) {
        const double size = fabs(values[sample]) * (index < 3 ? 1 : run->setup.c);
        if (!isfinite(values[sample])) {
            refuse_sample(ctx, run, &run->work.settings->fields.initial[index], sample);
            return NULL;
        }
        sizes->largest[0] = fmax(sizes->largest[0], size);
        sizes->largest[1] =
            places[sample] > front ? fmax(sizes->largest[1], size) : sizes->largest[1];
    }
    return values;
}

/* Component r, theta or z on the half-plane at one angle, from those along x, y and z. */
static const double *evaluate_at_angle(context *ctx, simulation *run, int index,
                                       const double *radii, int64_t count, double angle,
                                       initial_sizes *sizes) {
    const double cosine = cos(angle), sine = sin(angle);
    const double shares[3][3] = {{cosine, sine, 0}, {-sine, cosine, 0}, {0, 0, 1}};
    double *x = context_allocate_array(ctx, 3 * count, sizeof *x);
    if (!x)
        return NULL;
    double *y = x + count, *values = y + count;
    for (int64_t sample = 0; sample < count; sample++) {
        x[sample] = radii[sample] * cosine;
        y[sample] = radii[sample] * sine;
        values[sample] = 0;
    }
    run->sample_positions[0] = (column){.host = x};
    run->sample_positions[1] = (column){.host = y};
    for (int direction = 0; direction < 3; direction++) {
        if (shares[index % 3][direction] == 0)
            continue;
        const double *part = evaluate_initial(ctx, run, index / 3 * 3 + direction, count, sizes);
        if (!part)
            return NULL;
        for (int64_t sample = 0; sample < count; sample++)
            values[sample] += shares[index % 3][direction] * part[sample];
    }
    return values;
}

/* More angles are taken than the modes need, to see what lies beyond them. */
static const double *find_terms(context *ctx, simulation *run, int index, int64_t count,
                                initial_sizes *sizes) {
    const int terms = pic_terms_of(run->setup.modes), angles = pic_angles_of(run->setup.modes + 4);
    const double *radii = run->sample_positions[0].host, scale = index < 3 ? 1 : run->setup.c;
    double *sums = context_allocate_array(ctx, count * terms, sizeof *sums);
    const struct cleanup *mark = ctx->cleanups;
    for (int k = 0; k < angles; k++, context_release_to(ctx, mark)) {
        const double angle = 2 * M_PI * k / angles;
        const double *values =
            sums ? evaluate_at_angle(ctx, run, index, radii, count, angle, sizes) : NULL;
        if (!values)
            return NULL;
        for (int term = 0; term < terms; term++) {
            const int mode = (term + 1) / 2;
            const double weight =
                (term == 0 ? 1 : 2 * (term % 2 ? cos : sin)(mode * angle)) / angles;
            for (int64_t sample = 0; sample < count; sample++)
                sums[sample * terms + term] =
                    (k > 0 ? sums[sample * terms + term] : 0) + weight * values[sample];
        }
        for (int64_t sample = 0; sample < count; sample++)
            sizes->squares[0] += radii[sample] * pow(scale * values[sample], 2) / angles;
    }
    for (int64_t k = 0; k < count * terms; k++)
        sizes->squares[1] += radii[k / terms] * pow(scale * sums[k], 2) / (k % terms ? 2 : 1);
    return sums;
}

static bool write_initial(context *ctx, simulation *run, int index, initial_sizes *sizes) {
    const char *name = index < 3 ? "E" : "B";
    const pic_layout layout = pic_field_layout(&run->setup, name, index % 3);
    const int64_t count = count_places(run, layout);
    TRY(place_samples(ctx, run, layout));
    const double *values =
        (run->setup.modes > 0 ? find_terms : evaluate_initial)(ctx, run, index, count, sizes);
    return values && pic_field_write(run->core, name, index % 3, values);
}

bool fields_write_initial(context *ctx, simulation *run) {
    const struct cleanup *mark = ctx->cleanups;
    initial_sizes sizes = {{0, 0}, {0, 0}};
    double *largest = sizes.largest, *squares = sizes.squares;
    for (int i = 0; i < 6; i++) {
        if (run->initial[i] && !write_initial(ctx, run, i, &sizes))
            return false;
        context_release_to(ctx, mark);
    }
    memset(run->sample_positions, 0, sizeof run->sample_positions);
    TRY(ranks_reduce(ctx, largest, 2, RANKS_MAX_REALS) &&
        ranks_reduce(ctx, squares, 2, RANKS_SUM_REALS));
    if (squares[1] < 0.999 * squares[0])
        context_warn(
            ctx,
            "fields.initial has %.3g%% of its energy in azimuthal modes that the grid lacks, "
            "and that is left out; raise grid.modes",
            100 * (1 - squares[1] / squares[0]));
    return !pic_has_window(&run->setup) || largest[1] <= 0.05 * largest[0] ||
           REFUSE(ctx, "fields.initial: the field reaches the front of the window, which would cut "
                       "it off; give a static field as fields.external, or lengthen the grid");
}
