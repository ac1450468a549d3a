/* What the generated sources share. They run on the host, so every back end gets the same bits. */
#ifndef SILT_APP_SOURCES_GENERATE_H
#define SILT_APP_SOURCES_GENERATE_H

#include <stdint.h>

#include "pic/sampling.h"
#include "app/sources/source.h"

/* The order of a generated source's columns, which also numbers its random streams. */
enum {
    POSITION_COLUMNS = PIC_POSITION_STREAMS,
    MOMENTUM_COLUMNS = PIC_MOMENTUM_STREAMS,
    WEIGHT_COLUMN = 6,
    GENERATED_COLUMNS = 7
};

/* Trees are NULL where the config has none. */
typedef struct generator {
    const node *drift[3], *thermal[3];
    const node *density, *displace[3]; /* a flux's rate stands for its density */
    column clock;
    column positions[3];  /* what the trees read: the rows being made, whichever are held */
    int64_t *rows_before; /* of each block of a box's sites; NULL where every site is a row */
} generator;

/* Adds the positions and momenta, and leaves room for a weight. NULL after an error. */
generator *generator_open(context *ctx, source *opened);

/* Adds a column of weights, which come from the positions. */
void generator_add_weights(context *ctx, source *opened);

/* Binds an expression of x, y, z and constants, if it is given. A flux's may also use t. */
bool generator_bind(context *ctx, source *from, const expression *parsed, const node **tree);

/* Has the trees read their positions from the arrays of this piece. */
void generator_point_at(const source *from, void *const *arrays);

/* Evaluates at `count` positions, and refuses a result that is not finite or is below `least`. */
bool generator_evaluate(context *ctx, const source *from, const expression *parsed,
                        const node *tree, double least, int64_t count, double *out);

bool generator_draw_momenta(context *ctx, const source *from, bool quiet, row_range rows,
                            void *const *into);

/* Also gives the lattice of a quiet start, by grid axis. */
double box_site_volume(const source *from, int64_t divisions[3]);

#endif
