#include "table.h"

#include "arena.h"
#include "expect.h"
#include "random.h"

#include <float.h>
#include <string.h>

/* Each type with the C type of one channel, and the number of channels. */
#define TYPES(X)                                                                                   \
    X(FLOAT32, float, 1)                                                                           \
    X(FLOAT64, double, 1)                                                                          \
    X(COMPLEX64, float, 2)                                                                         \
    X(COMPLEX128, double, 2)                                                                       \
    X(INT8, int8_t, 1)                                                                             \
    X(UINT8, uint8_t, 1)                                                                           \
    X(INT16, int16_t, 1)                                                                           \
    X(UINT16, uint16_t, 1)                                                                         \
    X(INT32, int32_t, 1)                                                                           \
    X(UINT32, uint32_t, 1)                                                                         \
    X(INT64, int64_t, 1)                                                                           \
    X(UINT64, uint64_t, 1)

#define ACCESSORS(name, Channel, channels)                                                         \
    static long double get_##name(const void *data, int64_t at) {                                  \
        return (long double)((const Channel *)data)[at];                                           \
    }                                                                                              \
    static void set_##name(void *data, int64_t at, long double number) {                           \
        ((Channel *)data)[at] = (Channel)number;                                                   \
    }
TYPES(ACCESSORS)

#define TRAITS_OF(name, Channel, channels)                                                         \
    [SILT_##name] = {#name, sizeof(Channel) * (channels), channels, get_##name, set_##name},
static const struct {
    const char *name;
    size_t bytes;
    int channels;
    long double (*get)(const void *, int64_t);
    void (*set)(void *, int64_t, long double);
} TRAITS[] = {TYPES(TRAITS_OF)};

const char *type_name(silt_type type) { return TRAITS[type].name; }
size_t type_bytes(silt_type type) { return TRAITS[type].bytes; }
int type_channels(silt_type type) { return TRAITS[type].channels; }
bool type_is_integer(silt_type type) { return type >= SILT_INT8; }
bool type_is_single(silt_type type) { return type == SILT_FLOAT32 || type == SILT_COMPLEX64; }

double type_roundoff(silt_type type) {
    if (type_is_integer(type)) {
        return 0;
    }
    return type_is_single(type) ? 0x1p-24 : 0x1p-53;
}

double type_least_normal(silt_type type) { return type_is_single(type) ? FLT_MIN : DBL_MIN; }

long double rounded_to(silt_type type, long double number) {
    return type_is_single(type) ? (long double)(float)number : (long double)(double)number;
}

Table table_shaped(silt_type type, int components, int rank, const int64_t *lengths) {
    Table table = {NULL, type, components, rank, {1, 1, 1}};
    memcpy(table.lengths, lengths, (size_t)rank * sizeof *lengths);
    table.data = arena_host(table_bytes(&table));
    return table;
}

Table table_rows(silt_type type, int components, int64_t count) {
    return table_shaped(type, components, 1, &count);
}

Table table_like(const Table *model) {
    return table_shaped(model->type, model->components, model->rank, model->lengths);
}

Table table_copy(const Table *table) {
    Table copy = table_like(table);
    memcpy(copy.data, table->data, table_bytes(table));
    return copy;
}

Table table_from(silt_type type, int components, const long double *numbers, size_t count) {
    const int channels = components * type_channels(type);
    Table table = table_rows(type, components, (int64_t)count / channels);
    for (size_t at = 0; at < count; at++) {
        TRAITS[type].set(table.data, (int64_t)at, numbers[at]);
    }
    return table;
}

int64_t table_places(const Table *table) {
    return table->lengths[0] * table->lengths[1] * table->lengths[2];
}

int table_channels(const Table *table) { return table->components * type_channels(table->type); }

size_t table_row_bytes(const Table *table) {
    return (size_t)table->components * type_bytes(table->type);
}

size_t table_bytes(const Table *table) {
    return (size_t)table_places(table) * table_row_bytes(table);
}

long double table_get(const Table *table, int64_t place, int channel) {
    return TRAITS[table->type].get(table->data, place * table_channels(table) + channel);
}

void table_set(const Table *table, int64_t place, int channel, long double number) {
    TRAITS[table->type].set(table->data, place * table_channels(table) + channel, number);
}

void table_fill(const Table *table, long double number) {
    const int64_t count = table_places(table) * table_channels(table);
    for (int64_t at = 0; at < count; at++) {
        TRAITS[table->type].set(table->data, at, number);
    }
}

void table_randomize(const Table *table, double low, double high) {
    const int64_t count = table_places(table) * table_channels(table);
    for (int64_t at = 0; at < count; at++) {
        TRAITS[table->type].set(table->data, at, random_between(low, high));
    }
}

Table table_take(const Table *table, const int64_t *order, int64_t count) {
    if (!table->data) {
        return *table;
    }
    const size_t bytes = table_row_bytes(table);
    Table taken = table_rows(table->type, table->components, count);
    for (int64_t row = 0; row < count; row++) {
        memcpy((char *)taken.data + row * bytes, (char *)table->data + order[row] * bytes, bytes);
    }
    return taken;
}

void require_same_bits(const Table *actual, const Table *expected, const char *what) {
    REQUIRE(table_bytes(actual) == table_bytes(expected), "%s: the sizes differ", what);
    if (memcmp(actual->data, expected->data, table_bytes(actual)) == 0) {
        return;
    }
    size_t byte = 0;
    while (((char *)actual->data)[byte] == ((char *)expected->data)[byte]) {
        byte++;
    }
    const int channels = table_channels(actual);
    const int64_t at = (int64_t)(byte * type_channels(actual->type) / type_bytes(actual->type));
    const int channel = (int)(at % channels);
    fail_case(__FILE__, __LINE__, "%s: place %lld, channel %d is %.17Lg, not %.17Lg", what,
              (long long)(at / channels), channel, table_get(actual, at / channels, channel),
              table_get(expected, at / channels, channel));
}
