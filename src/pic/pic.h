/* The time step: particles and fields that live on one device. It knows no config and no file.
 *
 *   pic_create, pic_append for each species, pic_field_write for initial fields, pic_start;
 *   then pic_queue_step and pic_wait, with pic_observe, pic_measure and pic_field_read in between.
 *
 * Looking never changes the run, and a run has the same bits for any order of its particles and
 * any thread count. Vectors are in x, y, z order and all numbers in the setup's units. Arrays are
 * on the host unless they are said to be on the device. A call that fails stores its error in the
 * context that the simulation was created in.
 *
 * With several ranks, all make the same calls. A grid that is cut has a slab on each, with the
 * particles in it, and the cuts move with the work. Any other grid is held whole by every rank,
 * particles stay, and their integer sums are added. */
#ifndef SILT_PIC_PIC_H
#define SILT_PIC_PIC_H

#include "runtime/device.h"
#include "runtime/ranks.h"
#include "pic/flows.h"
#include "pic/setup.h"

typedef struct pic_simulation pic_simulation;

/* ---- Setting up and stepping ---- */

/* The largest stable dt of the electromagnetic solver, from the grid, its modes and walls, and c.
 */
double pic_yee_limit(const pic_setup *setup);

bool pic_has_distributed_fft(void); /* in this build */

/* A Yee grid is cut if it can be, and an electrostatic one if the setup also asks for that. */
bool pic_can_be_cut(const pic_setup *setup);
bool pic_is_cut(const pic_setup *setup);

bool pic_has_window(const pic_setup *setup);
bool pic_has_layers(const pic_setup *setup);

/* How far the window has moved after so many steps; 0 without one. */
int64_t pic_window_cells(const pic_setup *setup, int64_t step);

/* Whether any side of the grid is such a wall for the fields. */
bool pic_has_field_wall(const pic_setup *setup, pic_wall kind);

/* Whether Poisson's equation can be solved exactly between the fields' walls. */
bool pic_poisson_is_exact(const pic_setup *setup);

/* Checks the setup, and gives about how many bytes of the device's memory it will take with that
 * many particles of each species on this rank. It allocates nothing there. */
bool pic_memory(context *ctx, const device *on, const pic_setup *setup, const int64_t *counts,
                double *bytes);

/* The context owns the simulation, which is NULL after an error. */
pic_simulation *pic_create(context *ctx, const device *on, const pic_setup *setup);

/* Adds the field of the initial charge or fixes the background, and pushes momenta back half a
 * step. The electrostatic solver keeps initial fields as they are, and adds its own to them. */
bool pic_start(pic_simulation *simulation);

/* A step has two halves, so that a GPU need not wait for the host between small steps. More steps,
 * pic_emit and pic_queue_measures may come between them. Until pic_wait, counts may be too high,
 * and nothing else may be looked at. Either fails with SILT_ERROR_OVERFLOW if a field or a particle
 * is no longer finite, or a particle outruns light on a Yee grid. */
bool pic_queue_step(pic_simulation *simulation);
bool pic_wait(pic_simulation *simulation);

/* Seconds by name. The last part is followed by one with no name. */
typedef struct pic_times {
    struct {
        const char *name;
        double seconds;
    } parts[16];
    int64_t steps; /* that they cover */
} pic_times;

void pic_add_time(pic_times *times, const char *name, double seconds);

/* Of the step's stages. On a GPU they cover only some steps, and so tell the stages' shares. */
const pic_times *pic_stage_times(const pic_simulation *simulation);

int64_t pic_step_number(const pic_simulation *simulation);

/* Of a grid that is cut: its axis, each rank's cells along that, and how often steps moved them. */
typedef struct pic_balance {
    int axis;
    const row_range *slabs;
    int64_t moves;
} pic_balance;

pic_balance pic_balance_of(const pic_simulation *simulation);

/* Of one species. The last three weigh each particle by the size of its weight. */
typedef struct pic_moments {
    double charge, kinetic_energy;
    double mean_energy, energy_spread; /* kinetic, of one physical particle; the spread is rms */
    double emittance[3]; /* normalised and rms; 0 in a direction that the grid lacks */
} pic_moments;

typedef struct pic_measures {
    int64_t step, particles;
    double charge, kinetic_energy, electric_energy, magnetic_energy, gauss_residual;
    double flows[PIC_FLOWS];    /* through the walls, since step 0 */
    const pic_moments *species; /* which hold until the next measure */
} pic_measures;

/* No others may be queued. */
bool pic_measure(pic_simulation *simulation, pic_measures *measures);

/* The same in parts, so that a GPU's steps need not wait for the host. Reading waits for the
 * device, and gives the oldest measures that are not yet forgotten. A step's fault drops those from
 * it on. */
enum { PIC_MOST_QUEUED_MEASURES = 16 };

bool pic_queue_measures(pic_simulation *simulation);
int pic_queued_measures(const pic_simulation *simulation);
bool pic_read_measures(pic_simulation *simulation, pic_measures *measures);
void pic_forget_measures(pic_simulation *simulation);

/* How many of a species' particles have, in the next step, something that float32 gets wrong by
 * about 1% or more. */
typedef struct pic_unresolved {
    int64_t kicks, moves, currents;
    int64_t own_forces; /* of a fast beam, whose electric and magnetic parts nearly cancel */
} pic_unresolved;

bool pic_count_unresolved(pic_simulation *simulation, int species, pic_unresolved *counts);

/* ---- Fields ---- */

/* A named array with guard cells. A scalar is float64, and a vector has the run's precision. */
typedef struct pic_field {
    const char *name;
    const char *unit;        /* in SI; NULL for a field that is not written to the output */
    bool vector;             /* on a Yee grid it lies on the cells' edges, */
    bool axial;              /* or, like B, on their faces */
    bool saved;              /* a checkpoint needs it */
    bool saved_under_window; /* without one, it stays as it starts */
    bool is_scratch;         /* it holds nothing from one step to the next */
    double time;             /* in steps, from the particles' positions */
    bool (*is_hidden)(const pic_setup *setup); /* from the output, despite its unit; may be NULL */
    void *data;
} pic_field;

enum { PIC_MOST_FIELDS = 32 };

/* The last field is followed by one with no name. */
typedef struct pic_field_set {
    pic_field fields[PIC_MOST_FIELDS + 1];
} pic_field_set;

/* Those of all the step's stages, without their data. */
pic_field_set pic_fields_of(const pic_setup *setup);

/* One component, by grid axis. Sample i lies at lower + (i + offset)*h. A cylindrical grid's third
 * axis is its terms, and its components are r, theta and z. */
typedef struct pic_layout {
    int64_t samples[3];
    double offsets[3];
    row_range
        planes; /* along the first axis, that this rank reads and writes, wherever the cuts are */
    int64_t plane_samples;
} pic_layout;

/* A scalar's component is 0. */
pic_layout pic_field_layout(const pic_setup *setup, const char *name, int component);

/* Both take this rank's planes, packed in C order. */
bool pic_field_read(pic_simulation *simulation, const char *name, int component, double *to);
bool pic_field_write(pic_simulation *simulation, const char *name, int component,
                     const double *from);

/* ---- Particles ---- */

typedef struct pic_particles {
    int64_t count;
    uint64_t first_id;                       /* the others follow it */
    const double *position[3], *momentum[3]; /* all finite; NULL means 0 */
    const double *weight;                    /* NULL means 1 */
    const double *const *attributes;         /* by number; 0 is not read, and NULL means zeros */
    const uint8_t *mask;                     /* 0 leaves a particle out; NULL takes all */
} pic_particles;

/* Momenta are at t = 0 before pic_start, and half a step behind the positions after it. Particles
 * outside are wrapped, mirrored or, beyond an open edge, left out. Any rank may give any. */
bool pic_append(pic_simulation *simulation, int species, const pic_particles *from);

/* Makes the box's plasma within the grid, for a species that is still empty. Ids count its
 * particles in the order of their sites. The weight must be the site's, and the charge and mass the
 * species'. If an expression gives a value that no particle can have, the species stays empty. */
bool pic_fill(pic_simulation *simulation, int species, const pic_box *box, bool *is_valid);

/* The cells of an axis that a box with these bounds touches. */
row_range pic_box_cells(const silt_axis *along, double lower, double upper);

/* How far a quiet box's sites are moved outwards on a cylindrical grid, in cells and for each site
 * along r, so that the grid's shape sees a uniform density. The context owns them. */
const double *pic_lattice_shifts(context *ctx, const silt_grid *grid, int64_t divisions);

/* What a species is like, as far as warnings need it. */
typedef struct pic_survey {
    double charge_to_mass;          /* the greatest magnitude; 0 if it is frozen */
    double lightest, heaviest;      /* of |charge*weight|, where it is not 0 */
    double charge, unsigned_charge; /* the sums of charge*weight, and of its magnitude */
    double spread;                  /* the greatest standard deviation of a component of u */
    double drift;                   /* the size of the mean u */
} pic_survey;

bool pic_survey_species(pic_simulation *simulation, int species, pic_survey *survey);

/* As pic_append, for particles that cross a wall of that grid axis during the next step. They are
 * given as they are at its end, and the step deposits the current of their entry. */
bool pic_emit(pic_simulation *simulation, int species, const pic_particles *from, int axis,
              int side);

/* On all ranks, and on this one. */
int64_t pic_count(const pic_simulation *simulation, int species);
int64_t pic_own_count(const pic_simulation *simulation, int species);

/* The largest |rho| that the species gave at step 0; 0 without a solver. */
double pic_peak_density(const pic_simulation *simulation, int species);

/* This rank's particles, in an order that holds until they next change. The arrays are on the
 * device, and any may be NULL. */
typedef struct pic_observation {
    double *position[3], *momentum[3]; /* at the current step; the former along the grid's axes */
    uint64_t *attributes;              /* all the ids, and then each attribute in turn */
} pic_observation;

bool pic_observe(pic_simulation *simulation, int species, const pic_observation *into);

/* Removes those whose byte is not 0. The mask is on the device, in the order of an observation. */
bool pic_remove(pic_simulation *simulation, int species, const uint8_t *mask);

/* ---- Checkpoints ---- */

/* A particle's exact state. In a float32 run its reals are float32 values. */
typedef struct pic_row {
    int64_t cell;       /* its number in the whole grid, in C order */
    double fraction[3]; /* of that cell, by grid axis; then any angle, in turns */
    double momentum[3]; /* u/c, half a step behind */
    double weight;      /* over the species' scale */
    uint64_t attributes[];
} pic_row;

/* Of a species' |weight|, |weight*charge| and |weight*mass|. The last two are upper bounds, which
 * fix the quanta of its sums. */
typedef struct pic_scales {
    double weight, charge, mass;
} pic_scales;

typedef struct pic_state {
    pic_scales scales;
    int64_t count; /* on this rank */
    size_t row_bytes;
    char *rows;
} pic_state;

static inline pic_row *pic_row_at(const pic_state *state, int64_t index) {
    return (pic_row *)(state->rows + (size_t)index * state->row_bytes);
}

/* The species' scales and the size of its rows, with no rows. */
pic_state pic_empty_state(const pic_simulation *simulation, int species);

/* Those of all ranks together. */
bool pic_read_flows(pic_simulation *simulation, pic_flows *flows);

/* The matched layers' fields, as words in an order that is the same on any number of ranks. */
typedef struct pic_words_held {
    int64_t count; /* on all ranks; 0 without layers */
    row_range held;
} pic_words_held;

pic_words_held pic_layer_words(const pic_simulation *simulation);
bool pic_copy_layers(pic_simulation *simulation, uint64_t *held, bool restores);

/* A checkpoint is the step number, the flows, each species' state, the saved fields and the layers'
 * words. To go on from one with the same bits: set up and start as at first, restore each species,
 * write the fields and words, and call pic_resume. The context owns the rows that are saved; any
 * rank may restore any. */
bool pic_save(pic_simulation *simulation, int species, pic_state *to);
bool pic_restore(pic_simulation *simulation, int species, const pic_state *from);
bool pic_resume(pic_simulation *simulation, int64_t step, const pic_flows *flows);

#endif
