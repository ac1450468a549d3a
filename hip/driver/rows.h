/* The driver's kernels. Each call waits, and returns NULL or the runtime's error text. */
#ifndef SILT_HIP_DRIVER_ROWS_H
#define SILT_HIP_DRIVER_ROWS_H

#include "numerics/expression.h"
#include "numerics/expression_rows.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The structs are on the host, and all that they point to is on the device. */
const char *gpu_evaluate(const expression_task *task);
const char *gpu_run_pass(const staged_rows *rows, row_pass pass);

#ifdef __cplusplus
}
#endif
#endif
