/* What most tests do: run a problem on each back end and judge the outcomes. Except with
 * SILT_FLOAT, every check also requires the same bits from all back ends. */
#ifndef SILT_TESTS_CHECK_H
#define SILT_TESTS_CHECK_H

#include "arena.h"
#include "expect.h"
#include "guarantee.h"
#include "random.h"

enum {
    ALSO_FROM_HOST = 1, /* also on the GPU with host arrays */
    LIKE_SIZED = 2,     /* also to the L2 error that is guaranteed for values of like size */
};

/* Against the reference. */
void check(const Problem *problem, unsigned extras);

/* Against numbers worked out by hand, to `tolerance` times the largest of them, in both modes of
 * accumulation, from host arrays too, and for a deposit through a plan too. */
void check_answer(const Problem *problem, const Table *answer, double tolerance);

#define CHECK_ANSWER(problem, tolerance, ...)                                                      \
    do {                                                                                           \
        const Table by_hand = ROWS(SILT_FLOAT64, 1, __VA_ARGS__);                                  \
        check_answer(problem, &by_hand, tolerance);                                                \
    } while (0)

void check_bits(const Problem *problem, const Table *expected, const char *what);

/* Against the reference, and for the same bits when the rows are shuffled. */
void check_in_any_order(const Problem *problem);

/* Must fail with SILT_ERROR_PARTICLE, name the row and write nothing. */
void check_invalid_row(const Problem *problem, int64_t row);

#endif
