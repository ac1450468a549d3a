/* Each example checks its own answers with these, and exits with a failure if one is wrong. */
#ifndef SILT_EXAMPLE_H
#define SILT_EXAMPLE_H

#include <math.h>
#include <silt.h>
#include <stdio.h>
#include <stdlib.h>

static inline void succeed(silt_status status, const silt_report *report) {
    if (status != SILT_OK) {
        fprintf(stderr, "silt: %s\n", report->message);
        exit(EXIT_FAILURE);
    }
}

static inline void expect(const char *what, double found, double expected, double tolerance) {
    printf("%s: %.15g\n", what, found);
    if (!(fabs(found - expected) <= tolerance)) {
        fprintf(stderr, "%s should be %.15g\n", what, expected);
        exit(EXIT_FAILURE);
    }
}

#endif
