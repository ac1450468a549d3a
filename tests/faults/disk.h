/* Faults of the process and the disk, at a chosen one of the calls that change files. */
#ifndef SILT_TESTS_FAULTS_DISK_H
#define SILT_TESTS_FAULTS_DISK_H

#include <stdbool.h>

typedef enum DiskFault { NO_DISK_FAULT, KILLED, DISK_FULL, FOLDER_DENIED, NO_LOCKS } DiskFault;

/* The fault sets in at the call of that `number`, from 0, and lasts. */
void disk_fail_at(DiskFault fault, long number);

bool disk_has_failed(void);

#endif
