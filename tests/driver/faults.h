/* Runs the program with a fault, which ../faults provides, and looks at what it leaves. */
#ifndef SILT_TESTS_DRIVER_FAULTS_H
#define SILT_TESTS_DRIVER_FAULTS_H

#include "../faults/statuses.h"
#include "simulations.h"

/* Runs config.json into "out". `fault` is kill, full, deny, locks, cpu memory, gpu memory or none.
 */
const Run *run_with_fault(const char *fault, int number, const char *backend,
                          const char *const *sets, const char *option);

/* The names in a folder, in order, each followed by a blank. */
const char *listing(const char *folder);

/* Makes `to` hold just the files of `from`. */
void copy_folder(const char *from, const char *to);

int64_t checkpoint_step(const char *folder);
bool has_ended(const Run *run);

#endif
