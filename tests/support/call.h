/* Runs a problem on a back end, between guard zones and into a poisoned result. */
#ifndef SILT_TESTS_CALL_H
#define SILT_TESTS_CALL_H

#include "problem.h"

enum { MAX_CHANNELS = 2 * SILT_MAX_COMPONENTS };

/* The library's arguments, which a test may alter or pass on itself. */
typedef struct Call {
    Operation operation;
    silt_grid grid;
    int64_t bins;
    silt_particles particles;
    silt_options options;
    silt_report report;
    Staged positions, indices, values, weights, mask, samples;
} Call;

typedef struct Outcome {
    silt_status status;
    silt_report report;
    Table result;
    double lost[MAX_CHANNELS + 1]; /* the one past the last channel must stay poisoned */
} Outcome;

Call call_stage(const Problem *problem, const Backend *backend);
silt_status call_library(Call *call);
const Staged *call_output(const Call *call);

/* Fails if an input was written, or the result after an error that forbids it. */
Outcome attempt(const Problem *problem, const Backend *backend);

/* The same, and the call must succeed, by the routes that the problem expects. */
Outcome solve(const Problem *problem, const Backend *backend);

void require_routes(const Problem *problem, const silt_report *report);

#endif
