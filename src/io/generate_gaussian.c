/* A Gaussian bunch of equal weights. */
#include "io/generate.h"
#include "io/sampling.h"

static bool generate(context *ctx, source *from) {
    const source_config *wanted = &from->species->source;
    if (!source_allocate_columns(ctx, from))
        return false;
    for (int axis = 0; axis < 3; axis++) {
        double *positions = from->columns[POSITION_COLUMNS + axis].host;
        const double center = wanted->gaussian.center[axis], sigma = wanted->gaussian.sigma[axis];
        if (!positions)
            continue;
#pragma omp parallel for schedule(static)
        for (int64_t row = 0; row < from->count; row++)
            positions[row] =
                center + sigma * sample_normal(wanted->seed, POSITION_COLUMNS + axis, row);
    }
    return generator_draw_momenta(ctx, from, false);
}

bool gaussian_open(context *ctx, source *opened) {
    const gaussian_config *bunch = &opened->species->source.gaussian;
    if (!generator_open(ctx, opened))
        return false;
    opened->count = bunch->count;
    opened->read = generate;
    const double weight = bunch->total / (double)silt_max(bunch->count, 1);
    source_add_field(opened, "weight", node_number(ctx, weight, UNIT_ONE));
    return true;
}
