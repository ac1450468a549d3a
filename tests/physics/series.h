/* Runs a simulation through the program, and reads and fits its time series. */
#ifndef SILT_TESTS_PHYSICS_SERIES_H
#define SILT_TESTS_PHYSICS_SERIES_H

#include "driver/results.h"

typedef struct Series {
    const char *backend, *folder;
    const struct Series *next; /* the same run on the next back end */
} Series;

/* The path of a config in configs/. It skips the test in a quick run. */
const char *example(const char *name);

/* The numbers below the header of an example's expected.csv, row by row. */
const double *from_warpx(const char *name, int count);

/* Runs a config with each KEY=JSON of `sets`, which may be NULL, and requires success. */
const Series *series_on_each_backend(const char *file, const char *const *sets);

#define FOR_RUNS(run, file, sets)                                                                  \
    for (const Series *(run) = series_on_each_backend(file, sets); (run); (run) = (run)->next)

/* The path is under /data/STEP. */
Array series_dataset(const Series *run, int step, const char *path);
Array series_history(const Series *run, const char *column);

/* Of a column of the history. */
double last_of(const Series *run, const char *column);
double change_of(const Series *run, const char *column);

double rms_of(Array numbers); /* about their mean */

/* The greatest distance of any number from `value`; infinite if one is NaN. */
double farthest_from(Array numbers, double value);

/* Of the amplitude whose square is the history's column, between two times. */
double series_growth_rate(const Series *run, const char *column, double from, double to);

typedef struct Oscillation {
    double frequency, growth_rate;
} Oscillation;

/* Of a standing wave, from the peaks of the electric energy after a time. */
Oscillation series_oscillation(const Series *run, double from);

/* These also log the figure, which --verbose shows. */
void require_theory(const Series *run, const char *what, double measured, double theory,
                    double relative_tolerance);
void require_below(const Series *run, const char *what, double measured, double limit);

#endif
