/* One process's part in a deposit whose rows are spread over several. These take the arguments of
 * silt_deposit, on the host, and together give its bits. libsilt does not export them. */
#ifndef SILT_DEPOSIT_PART_H
#define SILT_DEPOSIT_PART_H

#include <silt.h>
#include <stdbool.h>

/* All zeros is the whole deposit, on any back end. */
typedef struct silt_part {
    /* With a slab, the rows are those of its layers (but see silt_slab_keeps_within), their
     * coordinate across it is from silt_slab_position, and the result has the slab's held samples.
     * It takes no `lost`. */
    const struct silt_slab *slab;
    /* With a pool, the rows are any share and the result is whole. It runs on the CPU. */
    struct silt_pool *pool;
    bool only_lost;  /* fills `options.lost`, and leaves the result alone; on the CPU */
    size_t *scratch; /* if given, it receives the scratch bytes, and nothing else is done */
} silt_part;

silt_status silt_part_deposit(const silt_grid *grid, const silt_particles *particles,
                              const silt_array *result, const silt_options *options, silt_part part,
                              silt_report *report);

#endif
