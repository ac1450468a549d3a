/* Between a species' records and arrays on the host. */
#ifndef SILT_PIC_RECORDS_H
#define SILT_PIC_RECORDS_H

#include "pic/simulation.h"

/* Replaces the population's particles. It takes them from `species`, or else from `state`. */
silt_status pic_records_load(pic_simulation *simulation, pic_population *population,
                             const pic_species *species, const pic_species_state *state,
                             const double *weight);

#endif
