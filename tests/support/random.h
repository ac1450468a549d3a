/* One seeded stream. Each test is a process, so it sees the same numbers in every run. */
#ifndef SILT_TESTS_RANDOM_H
#define SILT_TESTS_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

void random_seed(uint64_t seed);
double random_between(double low, double high);
int64_t random_below(int64_t end);
bool random_chance(double probability);
double random_normal(void);

/* From 1 to `most`, each power of two about as likely as the next. */
int64_t random_size(int64_t most);

#endif
