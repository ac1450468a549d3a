/* Brings a caller's arrays to the back end and back. Only host arrays on the GPU are copied. */
#ifndef SILT_DEPOSIT_STAGING_H
#define SILT_DEPOSIT_STAGING_H

#include "deposit/view.h"

bool silt_call_stages(const silt_call *call);

/* Makes `view` one that the back end can reach. Without `contents` it may start as garbage. */
silt_status silt_stage(silt_call *call, silt_buffer_use use, bool contents, silt_view *view);

/* Brings `staged` back into the array that it was made from. */
silt_status silt_unstage(silt_call *call, const silt_view *staged, const silt_view *original);

/* Waits, then unstages unless the call failed without writing. */
silt_status silt_wait_and_unstage(silt_call *call, const silt_view *staged,
                                  const silt_view *original);

#endif
