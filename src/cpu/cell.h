/* Adding to a cell of a CPU tile. Its words are 64 bits wide, so they need no carries. */
#ifndef SILT_CPU_CELL_H
#define SILT_CPU_CELL_H

#include "numerics/job.h"

SILT_INLINE void silt_cpu_add_words(silt_kind kind, int64_t *cell, const int32_t *words) {
    for (int w = 0; w < silt_kind_words(kind); w++)
        cell[w] += words[w];
}

SILT_INLINE void silt_cpu_add_f64(silt_kind kind, int64_t *cell, double quanta) {
    int32_t words[SILT_MAX_WORDS];
    if (silt_kind_floats(kind)) {
        *cell = silt_word_merge(kind, *cell, (int64_t)silt_double_bits(quanta));
    } else if (kind == SILT_PEAK) {
        *cell = silt_max(*cell, silt_term_exponent(silt_double_bits(quanta), SILT_FLOAT64));
    } else {
        silt_split_quanta(quanta, silt_kind_words(kind), words);
        silt_cpu_add_words(kind, cell, words);
    }
}

SILT_INLINE void silt_cpu_add_f32(silt_kind kind, int64_t *cell, float quanta) {
    if (kind == SILT_FIXED_1)
        *cell += (int32_t)rintf(quanta);
    else
        silt_cpu_add_f64(kind, cell, quanta);
}

/* A term with no shape to multiply it. */
SILT_INLINE void silt_cpu_add_term(const silt_job *job, int64_t *cell, uint64_t term,
                                   uint32_t exponent) {
    const silt_type type = job->rows.term_type;
    int32_t words[SILT_MAX_WORDS];
    if (job->kind == SILT_COUNTER) {
        ++*cell;
    } else if (job->kind == SILT_EXTREME) {
        *cell = silt_word_merge(SILT_EXTREME, *cell,
                                (int64_t)silt_extreme_key(term, type, job->seeks_least));
    } else if (job->kind == SILT_INTEGER) {
        silt_split_integer((int64_t)term, words);
        silt_cpu_add_words(SILT_INTEGER, cell, words);
    } else {
        silt_cpu_add_f64(job->kind, cell,
                         silt_in_quanta_f64(silt_decode_real(term, type), exponent));
    }
}

#endif
