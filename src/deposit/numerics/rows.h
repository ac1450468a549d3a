/* Reading a caller's strided, typed arrays. Loading is apart from decoding, so that a kernel can
 * have the next row in flight while it works on this one. */
#ifndef SILT_DEPOSIT_NUMERICS_ROWS_H
#define SILT_DEPOSIT_NUMERICS_ROWS_H

#include <float.h>
#include <silt.h>

#include "runtime/inline.h"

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
    uint64_t last_value;    /* if not 0, the bits that stand in for the fourth value */
    const uint8_t *mask;
    const int64_t *origin;   /* the caller's row numbers, where they differ */
    const void *coordinates; /* a plan's positions as the back end has located them, or NULL */
    silt_type key_type, value_type, weight_type, term_type;
    int key_size, value_size, weight_size; /* of those types, to spare each row the look-up */
    int key_count, components;
    bool has_values, has_weight, allows_infinity;
    bool keeps_range;      /* see SILT_TERMS_OUT_OF_RANGE; otherwise float32 terms just round */
    bool sorted_by_region; /* a plan's promise; positions that are not used come last */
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

SILT_INLINE void silt_load_sized(const silt_column *columns, int first, int end, int most,
                                 int64_t row, int size, uint64_t *bits) {
    SILT_UNROLL
    for (int c = 0; c < most; c++)
        bits[c] = c >= first && c < end ? silt_load(silt_column_at(columns[c], row), size) : 0;
}

/* Loads the columns from `first` to before `end`, deciding on their size once for all. */
SILT_INLINE void silt_load_columns(const silt_column *columns, int first, int end, int most,
                                   int64_t row, int size, uint64_t *bits) {
    if (size == 4)
        silt_load_sized(columns, first, end, most, row, 4, bits);
    else if (size == 8)
        silt_load_sized(columns, first, end, most, row, 8, bits);
    else if (size == 1)
        silt_load_sized(columns, first, end, most, row, 1, bits);
    else
        silt_load_sized(columns, first, end, most, row, 2, bits);
}

SILT_INLINE silt_raw_row silt_rows_load(const silt_rows *rows, int64_t row) {
    silt_raw_row raw;
    silt_load_columns(rows->keys, 3 - rows->key_count, 3, 3, row, rows->key_size, raw.keys);
    silt_load_columns(rows->values, 0, rows->has_values ? rows->components : 0, SILT_GROUP, row,
                      rows->value_size, raw.values);
    if (rows->last_value)
        raw.values[SILT_GROUP - 1] = rows->last_value;
    raw.weight = 0;
    if (rows->has_weight)
        silt_load_columns(&rows->weight, 0, 1, 1, row, rows->weight_size, &raw.weight);
    raw.selected = rows->mask ? rows->mask[row] : 1;
    return raw;
}

SILT_INLINE void silt_rows_wide_terms(const silt_rows *rows, const silt_raw_row *raw,
                                      silt_type value_type, uint64_t *terms) {
    const double weight = rows->has_weight ? silt_decode_number(raw->weight, rows->weight_type) : 1;
    SILT_UNROLL
    for (int c = 0; c < SILT_GROUP; c++)
        terms[c] = silt_double_bits(
            rows->has_values ? silt_decode_number(raw->values[c], value_type) * weight : weight);
}

/* weight*value in float64, which is exact for two float32. */
SILT_INLINE void silt_rows_products(const silt_rows *rows, const silt_raw_row *raw,
                                    uint64_t *terms) {
    if (rows->value_type == SILT_FLOAT64)
        silt_rows_wide_terms(rows, raw, SILT_FLOAT64, terms);
    else if (rows->value_type == SILT_FLOAT32)
        silt_rows_wide_terms(rows, raw, SILT_FLOAT32, terms);
    else
        silt_rows_wide_terms(rows, raw, rows->value_type, terms);
}

SILT_INLINE bool silt_terms_finite(const uint64_t *terms, silt_type type, bool allows_infinity) {
    bool finite = true;
    SILT_UNROLL
    for (int c = 0; c < SILT_GROUP; c++)
        if (type == SILT_FLOAT32)
            finite &= fabsf(silt_bits_float((uint32_t)terms[c])) <=
                      (allows_infinity ? INFINITY : FLT_MAX);
        else if (type == SILT_FLOAT64)
            finite &=
                fabs(silt_bits_double(terms[c])) <= (allows_infinity ? (double)INFINITY : DBL_MAX);
    return finite;
}

SILT_INLINE bool silt_rows_accept(const silt_rows *rows, const uint64_t *terms) {
    return silt_terms_finite(terms, rows->term_type, rows->allows_infinity);
}

typedef enum silt_term_state {
    SILT_TERMS_GOOD,
    /* Finite, but float32 would lose one of them. The terms are then all NaN, and the whole row
     * counts as faint (see cells.h), with silt_rows_products as its terms. */
    SILT_TERMS_OUT_OF_RANGE,
    SILT_TERMS_BAD
} silt_term_state;

SILT_INLINE bool silt_is_normal(float number) {
    const float size = fabsf(number);
    return (size >= FLT_MIN) & (size <= FLT_MAX);
}

/* Rounds the products once. */
SILT_INLINE silt_term_state silt_rows_round_terms(const silt_rows *rows, const silt_raw_row *raw,
                                                  uint64_t *terms) {
    uint64_t products[SILT_GROUP];
    bool fit = true;
    silt_rows_products(rows, raw, products);
    SILT_UNROLL
    for (int c = 0; c < SILT_GROUP; c++) {
        const double product = silt_bits_double(products[c]);
        fit &= silt_is_normal((float)product) | ((float)product == product);
        terms[c] = silt_float_bits((float)product);
    }
    if (fit || !rows->keeps_range)
        return silt_rows_accept(rows, terms) ? SILT_TERMS_GOOD : SILT_TERMS_BAD;
    SILT_UNROLL
    for (int c = 0; c < SILT_GROUP; c++)
        terms[c] = silt_float_bits(NAN);
    return silt_terms_finite(products, SILT_FLOAT64, false) ? SILT_TERMS_OUT_OF_RANGE
                                                            : SILT_TERMS_BAD;
}

SILT_INLINE bool silt_rows_are_float32(const silt_rows *rows) {
    return (!rows->has_values || rows->value_type == SILT_FLOAT32) &&
           (!rows->has_weight || rows->weight_type == SILT_FLOAT32);
}

/* The same from float32 values and weights, which seldom need float64. */
SILT_INLINE silt_term_state silt_rows_narrow_terms(const silt_rows *rows, const silt_raw_row *raw,
                                                   uint64_t *terms) {
    SILT_UNROLL
    for (int c = 0; c < SILT_GROUP; c++)
        terms[c] = rows->has_values ? (uint32_t)raw->values[c] : silt_float_bits(1);
    if (!rows->has_weight)
        return silt_rows_accept(rows, terms) ? SILT_TERMS_GOOD : SILT_TERMS_BAD;
    const float weight = silt_bits_float((uint32_t)raw->weight);
    bool usual = true;
    SILT_UNROLL
    for (int c = 0; c < SILT_GROUP; c++) {
        const float value = silt_bits_float((uint32_t)terms[c]), term = value * weight;
        usual &= silt_is_normal(term) | ((term == 0) & ((value == 0) | (weight == 0)));
        terms[c] = silt_float_bits(term);
    }
    return __builtin_expect(usual, 1) ? SILT_TERMS_GOOD : silt_rows_round_terms(rows, raw, terms);
}

/* The terms past the row's components are of no meaning, but good if the others are. */
SILT_INLINE silt_term_state silt_rows_terms(const silt_rows *rows, const silt_raw_row *raw,
                                            uint64_t *terms) {
    if (rows->term_type == SILT_FLOAT32)
        return silt_rows_are_float32(rows) ? silt_rows_narrow_terms(rows, raw, terms)
                                           : silt_rows_round_terms(rows, raw, terms);
    if (rows->term_type == SILT_INT64) {
        SILT_UNROLL
        for (int c = 0; c < SILT_GROUP; c++)
            terms[c] = rows->has_values
                           ? (uint64_t)silt_decode_integer(raw->values[c], rows->value_type)
                           : 1;
    } else {
        silt_rows_products(rows, raw, terms);
    }
    return silt_rows_accept(rows, terms) ? SILT_TERMS_GOOD : SILT_TERMS_BAD;
}

SILT_INLINE double silt_row_weight(const silt_rows *rows, int64_t row) {
    return rows->has_weight
               ? silt_decode_number(silt_load(silt_column_at(rows->weight, row), rows->weight_size),
                                    rows->weight_type)
               : 1;
}

#endif
