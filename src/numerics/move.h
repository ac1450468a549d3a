/* Copying rows between strided arrays, for permutation and compaction. */
#ifndef SILT_NUMERICS_MOVE_H
#define SILT_NUMERICS_MOVE_H

#include "numerics/rows.h"

typedef struct silt_move {
    int64_t count;
    silt_column from[SILT_GROUP], to[SILT_GROUP];
    int columns, size;
    const int64_t *order;  /* row i comes from order[i]; NULL: from i */
    const uint64_t *guard; /* nothing is moved if this is not 0 */
} silt_move;

SILT_INLINE void silt_move_row(const silt_move *move, int64_t from, int64_t to) {
    uint64_t bits[SILT_GROUP];
    SILT_UNROLL
    for (int c = 0; c < SILT_GROUP; c++)
        bits[c] =
            c < move->columns ? silt_load(silt_column_at(move->from[c], from), move->size) : 0;
    SILT_UNROLL
    for (int c = 0; c < SILT_GROUP; c++)
        if (c < move->columns)
            silt_store(silt_column_at(move->to[c], to), move->size, bits[c]);
}

#endif
