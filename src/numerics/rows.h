/* Reading a caller's strided, typed arrays. Loading is apart from decoding, so that a kernel can
 * have the next row in flight while it works on this one. */
#ifndef SILT_NUMERICS_ROWS_H
#define SILT_NUMERICS_ROWS_H

#include <silt.h>

#include "numerics/inline.h"

/* Back ends see at most this many real components; wider rows are taken in several jobs. */
enum { SILT_GROUP = 4 };

typedef uint16_t __attribute__((may_alias)) silt_bits16;
typedef uint32_t __attribute__((may_alias)) silt_bits32;
typedef uint64_t __attribute__((may_alias)) silt_bits64;

typedef struct silt_column {
    char *data;
    int64_t stride; /* in bytes */
} silt_column;

/* A term is weight*value in the type that it is accumulated from: float32, float64 or int64. */
typedef struct silt_rows {
    int64_t count;
    silt_column keys[3]; /* a position's axes; an index is the last */
    silt_column values[SILT_GROUP];
    silt_column weight;
    int64_t feature_stride; /* bytes between the indices of a row */
    const uint8_t *mask;
    const int64_t *origin; /* the caller's row numbers, where they differ */
    silt_type key_type, value_type, weight_type, term_type;
    int key_count, components;
    bool has_values, has_weight, allows_infinity;
} silt_rows;

typedef struct silt_raw_row {
    uint64_t keys[3], values[SILT_GROUP], weight;
    uint32_t selected;
} silt_raw_row;

/* For real types only. */
SILT_INLINE int silt_type_size(silt_type type) {
    if (type == SILT_FLOAT32 || type == SILT_INT32 || type == SILT_UINT32)
        return 4;
    if (type == SILT_FLOAT64 || type == SILT_INT64 || type == SILT_UINT64)
        return 8;
    return type == SILT_INT16 || type == SILT_UINT16 ? 2 : 1;
}

SILT_INLINE uint64_t silt_load(const void *from, int size) {
    if (size == 4)
        return *(const silt_bits32 *)from;
    if (size == 8)
        return *(const silt_bits64 *)from;
    return size == 1 ? *(const uint8_t *)from : *(const silt_bits16 *)from;
}

SILT_INLINE void silt_store(void *to, int size, uint64_t bits) {
    if (size == 4)
        *(silt_bits32 *)to = (uint32_t)bits;
    else if (size == 8)
        *(silt_bits64 *)to = bits;
    else if (size == 1)
        *(uint8_t *)to = (uint8_t)bits;
    else
        *(silt_bits16 *)to = (uint16_t)bits;
}

SILT_INLINE char *silt_column_at(silt_column column, int64_t row) {
    return column.data + row * column.stride;
}

SILT_INLINE int64_t silt_decode_integer(uint64_t bits, silt_type type) {
    if (type == SILT_INT32)
        return (int32_t)bits;
    if (type == SILT_INT16)
        return (int16_t)bits;
    return type == SILT_INT8 ? (int64_t)(bits ^ 0x80) - 0x80 : (int64_t)bits;
}

/* For float32 and float64. */
SILT_INLINE double silt_decode_real(uint64_t bits, silt_type type) {
    return type == SILT_FLOAT32 ? (double)silt_bits_float((uint32_t)bits) : silt_bits_double(bits);
}

SILT_INLINE uint64_t silt_encode_real(double value, silt_type type) {
    return type == SILT_FLOAT32 ? silt_float_bits((float)value) : silt_double_bits(value);
}

SILT_INLINE double silt_decode_number(uint64_t bits, silt_type type) {
    return type <= SILT_FLOAT64 ? silt_decode_real(bits, type)
                                : (double)silt_decode_integer(bits, type);
}

SILT_INLINE silt_raw_row silt_rows_load(const silt_rows *rows, int64_t row) {
    silt_raw_row raw;
    const int key_size = silt_type_size(rows->key_type);
    const int value_size = silt_type_size(rows->value_type);
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        raw.keys[axis] = axis >= 3 - rows->key_count
                             ? silt_load(silt_column_at(rows->keys[axis], row), key_size)
                             : 0;
    SILT_UNROLL
    for (int c = 0; c < SILT_GROUP; c++)
        raw.values[c] = rows->has_values && c < rows->components
                            ? silt_load(silt_column_at(rows->values[c], row), value_size)
                            : 0;
    raw.weight = rows->has_weight ? silt_load(silt_column_at(rows->weight, row),
                                              silt_type_size(rows->weight_type))
                                  : 0;
    raw.selected = rows->mask ? rows->mask[row] : 1;
    return raw;
}

SILT_INLINE uint64_t silt_rows_term(const silt_rows *rows, uint64_t value, uint64_t weight) {
    if (rows->term_type == SILT_INT64)
        return rows->has_values ? (uint64_t)silt_decode_integer(value, rows->value_type) : 1;
    if (rows->term_type == SILT_FLOAT32) {
        const float term = rows->has_values ? silt_bits_float((uint32_t)value) : 1;
        return silt_float_bits(rows->has_weight ? term * silt_bits_float((uint32_t)weight) : term);
    }
    const double term = rows->has_values ? silt_decode_number(value, rows->value_type) : 1;
    return silt_double_bits(rows->has_weight ? term * silt_decode_number(weight, rows->weight_type)
                                             : term);
}

SILT_INLINE bool silt_rows_accept(const silt_rows *rows, uint64_t term) {
    if (rows->term_type == SILT_INT64)
        return true;
    if (rows->term_type == SILT_FLOAT32)
        return ((uint32_t)term & 0x7fffffffU) < 0x7f800000U + rows->allows_infinity;
    return (term & 0x7fffffffffffffffULL) < 0x7ff0000000000000ULL + rows->allows_infinity;
}

#endif
