#include "deposit/call.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_THREADS = 4096, LARGEST_STRUCT = 4096, LEAST_LONG_ROWS = 1 << 23 };

silt_status silt_import(void *to, size_t size, const void *from, const char *name,
                        silt_report *report) {
    size_t given;
    if (!from)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "%s is NULL", name);
    memcpy(&given, from, sizeof given);
    if (given < sizeof given || given > LARGEST_STRUCT)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "%s.size is %zu; set it to the struct's sizeof, %zu", name, given, size);
    for (size_t byte = size; byte < given; byte++)
        if (((const char *)from)[byte] != 0)
            return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                             "%s.size is %zu, and it sets members that libsilt %s does not know",
                             name, given, SILT_VERSION);
    memset(to, 0, size);
    memcpy(to, from, given < size ? given : size);
    return SILT_OK;
}

silt_report silt_report_blank(void) { return (silt_report){.first_invalid = -1}; }

silt_status silt_report_publish(const silt_report *from, silt_report *to, silt_status status) {
    if (to && to->size > sizeof to->size) {
        silt_report sized = *from;
        sized.size = to->size;
        memcpy(to, &sized, to->size < sizeof sized ? to->size : sizeof sized);
    }
    return status;
}

static silt_status check_choice(silt_report *report, const char *name, int value, int last,
                                const char *choices) {
    if (value < 0 || value > last)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "options.%s is %d; use %s", name, value,
                         choices);
    return SILT_OK;
}

static silt_status check_options(const silt_options *options, silt_report *report) {
    SILT_TRY(check_choice(report, "backend", (int)options->backend, SILT_BACKEND_GPU,
                          "SILT_BACKEND_AUTO, SILT_BACKEND_CPU or SILT_BACKEND_GPU"));
    SILT_TRY(check_choice(report, "memory", (int)options->memory, SILT_DEVICE,
                          "SILT_HOST or SILT_DEVICE"));
    SILT_TRY(check_choice(report, "reduce", (int)options->reduce, SILT_COUNT,
                          "SILT_SUM, SILT_MEAN, SILT_MIN, SILT_MAX or SILT_COUNT"));
    SILT_TRY(check_choice(report, "accumulation", (int)options->accumulation, SILT_PER_SAMPLE,
                          "SILT_REPRODUCIBLE, SILT_FLOAT or SILT_PER_SAMPLE"));
    SILT_TRY(check_choice(report, "index_base", options->index_base, 1, "0 or 1"));
    SILT_TRY(check_choice(report, "threads", options->threads, MOST_THREADS,
                          "1 to 4096, or 0 for OpenMP's default"));
    if (!isfinite(options->scale))
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT, "options.scale is not finite");
    if (options->backend == SILT_BACKEND_CPU && options->memory == SILT_DEVICE)
        return SILT_FAIL(report, SILT_ERROR_ARGUMENT,
                         "the CPU back end cannot read device memory; use SILT_BACKEND_GPU, or "
                         "host arrays");
    return SILT_OK;
}

silt_status silt_call_open(silt_call *call, const silt_options *options) {
    *call = (silt_call){.report = silt_report_blank()};
    if (options)
        SILT_TRY(
            silt_import(&call->options, sizeof call->options, options, "options", &call->report));
    SILT_TRY(check_options(&call->options, &call->report));
    const bool on_gpu =
        call->options.backend == SILT_BACKEND_GPU || call->options.memory == SILT_DEVICE;
    call->backend = on_gpu ? silt_gpu_backend() : silt_cpu_backend();
    call->report.backend = on_gpu ? SILT_BACKEND_GPU : SILT_BACKEND_CPU;
    call->workspace = call->options.workspace ? call->options.workspace : &call->own_workspace;
    call->queue = (silt_queue){.runtime = on_gpu ? silt_gpu_runtime() : silt_cpu_runtime(),
                               .report = &call->report,
                               .stream = call->options.stream,
                               .threads = call->options.threads};
    if (call->options.asynchronous &&
        (call->options.memory != SILT_DEVICE || !call->options.workspace))
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "an asynchronous call needs device memory, and a workspace or a plan");
    return call->queue.runtime->open(&call->queue);
}

silt_status silt_call_buffer(silt_call *call, silt_buffer_use use, size_t bytes, void **memory) {
    silt_buffer *buffer = &call->workspace->buffers[use];
    if (bytes > buffer->bytes || !buffer->memory) {
        call->queue.runtime->release(buffer->memory);
        *buffer = (silt_buffer){0};
        SILT_TRY(call->queue.runtime->allocate(&call->queue, bytes ? bytes : 1, &buffer->memory));
        buffer->bytes = bytes;
    }
    *memory = buffer->memory;
    return SILT_OK;
}

static silt_status adopt_workspace(silt_call *call) {
    silt_workspace *workspace = call->workspace;
    if (workspace->backend &&
        (workspace->backend != call->backend || workspace->queue.device != call->queue.device))
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "this workspace or plan was first used on another back end or device; "
                         "give each its own");
    if (workspace->calls > 0 && workspace->queue.stream != call->queue.stream)
        return SILT_FAIL(&call->report, SILT_ERROR_ARGUMENT,
                         "this workspace has calls queued on another stream; wait for them first");
    workspace->backend = call->backend;
    workspace->queue = call->queue;
    workspace->queue.report = NULL;
    return SILT_OK;
}

silt_status silt_call_start(silt_call *call, int64_t rows) {
    silt_workspace *workspace = call->workspace;
    void *outcome;
    SILT_TRY(adopt_workspace(call));
    SILT_TRY(silt_call_buffer(call, SILT_BUFFER_OUTCOME, sizeof(silt_outcome), &outcome));
    if (workspace->calls == 0)
        SILT_TRY(call->queue.runtime->clear(&call->queue, outcome, sizeof(silt_outcome)));
    call->reporting =
        (silt_reporting){outcome, workspace->calls, true, call->options.skip_invalid != 0};
    workspace->calls += workspace->calls < SILT_MAX_CALL;
    workspace->rows += rows;
    call->queue.long_kernels = rows >= LEAST_LONG_ROWS;
    call->queued = true;
    return SILT_OK;
}

static int64_t fault_row(uint64_t inverted) {
    return (int64_t)((~inverted & ((1ULL << SILT_FAULT_CALL_SHIFT) - 1)) >> SILT_FAULT_ROW_SHIFT);
}

static silt_status tell_failure(uint64_t inverted, uint32_t calls, silt_report *report) {
    const uint64_t verdict = ~inverted & ((1 << SILT_FAULT_ROW_SHIFT) - 1);
    const char *cause = verdict == SILT_BAD_POSITION ? "its position is not finite"
                        : verdict == SILT_BAD_MOVE   ? "it moves more than one cell along an axis"
                        : verdict == SILT_BAD_RADIUS ? "its radius is negative or not finite"
                        : verdict == SILT_BAD_INDEX  ? "its index is out of range"
                                                     : "its weight*value is not finite";
    const char *noun = verdict == SILT_BAD_INDEX ? "row" : "particle";
    report->first_invalid = fault_row(inverted);
    if (calls > 1)
        return SILT_FAIL(report, SILT_ERROR_PARTICLE,
                         "%s %" PRId64 " (from 0) is invalid in call %" PRIu64 " of the %" PRIu32
                         " since the last wait: %s",
                         noun, report->first_invalid, (~inverted >> SILT_FAULT_CALL_SHIFT) + 1,
                         calls, cause);
    return SILT_FAIL(report, SILT_ERROR_PARTICLE, "%s %" PRId64 " (from 0) is invalid: %s", noun,
                     report->first_invalid, cause);
}

static silt_status read_outcome(silt_workspace *workspace, silt_outcome *outcome,
                                silt_report *report) {
    const uint32_t calls = workspace->calls;
    const int64_t rows = workspace->rows;
    silt_queue queue = workspace->queue;
    queue.report = report;
    workspace->calls = 0;
    workspace->rows = 0;
    report->backend = workspace->queue.runtime->id;
    SILT_TRY(silt_copy(&queue, outcome, workspace->buffers[SILT_BUFFER_OUTCOME].memory,
                       sizeof *outcome));
    report->routes = outcome->routes;
    report->outside = (int64_t)outcome->tally.outside;
    report->invalid = (int64_t)outcome->tally.invalid;
    report->unselected = (int64_t)outcome->tally.unselected;
    report->used = rows - report->outside - report->invalid - report->unselected;
    report->first_invalid = report->invalid ? fault_row(outcome->tally.first_invalid) : -1;
    if (outcome->first_failure)
        return tell_failure(outcome->first_failure, calls, report);
    if (outcome->overflow)
        return SILT_FAIL(report, SILT_ERROR_OVERFLOW,
                         "the result overflows its type; use a wider one, or smaller values");
    return SILT_OK;
}

silt_status silt_call_wait(silt_call *call) {
    if (call->options.asynchronous)
        return SILT_OK;
    call->queued = false;
    return read_outcome(call->workspace, &call->outcome, &call->report);
}

silt_status silt_call_close(silt_call *call, silt_status status, silt_report *report) {
    /* A call that broke off must not leave its rows to be reported by the next one. */
    if (call->queued && !call->options.asynchronous) {
        silt_report ignored;
        (void)read_outcome(call->workspace, &call->outcome, &ignored);
    }
    silt_workspace_release(&call->own_workspace);
    return silt_report_publish(&call->report, report, status);
}

silt_status silt_workspace_create(silt_workspace **workspace, silt_report *report) {
    silt_report own = silt_report_blank();
    silt_status status = SILT_OK;
    if (workspace)
        *workspace = calloc(1, sizeof **workspace);
    if (!workspace)
        status = SILT_FAIL(&own, SILT_ERROR_ARGUMENT, "workspace is NULL");
    else if (!*workspace)
        status = SILT_FAIL(&own, SILT_ERROR_MEMORY, "cannot allocate a workspace");
    return silt_report_publish(&own, report, status);
}

silt_status silt_workspace_wait(silt_workspace *workspace, silt_report *report) {
    silt_report own = silt_report_blank();
    silt_outcome outcome;
    silt_status status = SILT_OK;
    if (!workspace)
        status = SILT_FAIL(&own, SILT_ERROR_ARGUMENT, "the workspace or plan is NULL");
    else if (workspace->calls > 0)
        status = read_outcome(workspace, &outcome, &own);
    return silt_report_publish(&own, report, status);
}

void silt_workspace_release(silt_workspace *workspace) {
    for (int use = 0; use < SILT_BUFFER_USES; use++)
        if (workspace->buffers[use].memory)
            workspace->queue.runtime->release(workspace->buffers[use].memory);
}

void silt_workspace_destroy(silt_workspace *workspace) {
    if (workspace)
        silt_workspace_release(workspace);
    free(workspace);
}
