/* What every public call has in common: its options, back end, workspace and report. */
#ifndef SILT_DEPOSIT_CALL_H
#define SILT_DEPOSIT_CALL_H

#include "deposit/backend.h"

typedef enum silt_buffer_use {
    SILT_BUFFER_OUTCOME,
    SILT_BUFFER_SCRATCH, /* the back end's */
    SILT_BUFFER_KEPT,    /* a screening's mask, or regrouped values */
    SILT_BUFFER_MEAN,
    SILT_BUFFER_ORDER,
    /* Device copies of host arrays. */
    SILT_BUFFER_KEYS,
    SILT_BUFFER_VALUES,
    SILT_BUFFER_WEIGHTS,
    SILT_BUFFER_RADII,
    SILT_BUFFER_MASK,
    SILT_BUFFER_FIELD,
    /* A plan's arrays in its own order. */
    SILT_BUFFER_SORTED_KEYS,
    SILT_BUFFER_COORDINATES,
    SILT_BUFFER_SORTED_VALUES,
    SILT_BUFFER_SORTED_WEIGHTS,
    SILT_BUFFER_SORTED_MASK,
    SILT_BUFFER_USES
} silt_buffer_use;

typedef struct silt_buffer {
    void *memory;
    size_t bytes;
} silt_buffer;

struct silt_workspace {
    const silt_backend_table *backend; /* NULL until the first call */
    silt_queue queue;                  /* of the latest call */
    silt_buffer buffers[SILT_BUFFER_USES];
    uint32_t calls; /* since the last wait */
    int64_t rows;
};

typedef struct silt_call {
    silt_options options;
    silt_report report;
    silt_queue queue;
    const silt_backend_table *backend;
    silt_workspace *workspace;
    silt_workspace own_workspace;
    silt_reporting reporting;
    silt_outcome outcome; /* a host copy, after silt_call_wait */
    bool queued;          /* the workspace counts this call */
} silt_call;

/* Copies a sized struct from a caller that was compiled against any release. */
silt_status silt_import(void *to, size_t size, const void *from, const char *name,
                        silt_report *report);

silt_report silt_report_blank(void);
silt_status silt_report_publish(const silt_report *from, silt_report *to, silt_status status);

/* Reads the options and chooses the back end. It takes no resources. */
silt_status silt_call_open(silt_call *call, const silt_options *options);

static inline bool silt_call_differentiates(const silt_call *call) {
    const int *orders = call->options.derivative;
    return orders[0] || orders[1] || orders[2];
}

/* Once the arguments are known to be good: readies the outcome for `rows` more rows. */
silt_status silt_call_start(silt_call *call, int64_t rows);

silt_status silt_call_buffer(silt_call *call, silt_buffer_use use, size_t bytes, void **memory);

/* Waits and fills in the report, unless the call is asynchronous. */
silt_status silt_call_wait(silt_call *call);

/* Ends an opened call, however it went. */
silt_status silt_call_close(silt_call *call, silt_status status, silt_report *report);

void silt_workspace_release(silt_workspace *workspace);

#endif
