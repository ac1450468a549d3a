/* A packed host array of any of the library's types, in the arena. */
#ifndef SILT_TESTS_TABLE_H
#define SILT_TESTS_TABLE_H

#include <silt.h>
#include <stdbool.h>

/* With no data it is absent. Elements are addressed by place and channel: a complex component is
 * two channels. */
typedef struct Table {
    void *data;
    silt_type type;
    int components;
    int rank;
    int64_t lengths[3];
} Table;

const char *type_name(silt_type type);
size_t type_bytes(silt_type type);
int type_channels(silt_type type);
bool type_is_integer(silt_type type);
bool type_is_single(silt_type type);

/* Half the gap above 1; 0 for integers. */
double type_roundoff(silt_type type);

/* These two are for floating-point types. */
double type_least_normal(silt_type type);
long double rounded_to(silt_type type, long double number);

Table table_shaped(silt_type type, int components, int rank, const int64_t *lengths);
Table table_rows(silt_type type, int components, int64_t count);
Table table_like(const Table *model);
Table table_copy(const Table *table);
Table table_from(silt_type type, int components, const long double *numbers, size_t count);

#define ROWS(type, components, ...)                                                                \
    table_from(type, components, (const long double[]){__VA_ARGS__},                               \
               sizeof((const long double[]){__VA_ARGS__}) / sizeof(long double))

int64_t table_places(const Table *table);
int table_channels(const Table *table);
size_t table_row_bytes(const Table *table);
size_t table_bytes(const Table *table);

long double table_get(const Table *table, int64_t place, int channel);
void table_set(const Table *table, int64_t place, int channel, long double number);
void table_fill(const Table *table, long double number);
void table_randomize(const Table *table, double low, double high);

/* Row i of the result is row order[i] of the table; absent stays absent. */
Table table_take(const Table *table, const int64_t *order, int64_t count);

void require_same_bits(const Table *actual, const Table *expected, const char *what);

#endif
