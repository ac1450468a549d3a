/* A simulation's insides, and what its parts ask of each other. */
#ifndef SILT_PIC_SIMULATION_H
#define SILT_PIC_SIMULATION_H

#include "runtime/cpu.h"
#include "pic/kernels.h"
#include "pic/solver.h"

/* The whole grid in its own frame; see mesh.h. */
typedef struct pic_frame {
    int directions[3];
    int32_t cells[3];
    pic_wall walls[3][PIC_SIDES], field_walls[3][PIC_SIDES];
    int layers[3][PIC_SIDES];
    double lower[3], upper[3], spacing[3]; /* at t = 0; 0 on an axis that the grid lacks */
    double handedness, volume;
} pic_frame;

/* A rank's cells along the grid's first axis. A grid that is not cut is one slab. */
typedef struct pic_slab {
    bool cut;
    int32_t first, cells;
    int neighbours[PIC_SIDES]; /* -1 where there is none */
} pic_slab;

/* It only grows. */
typedef struct pic_buffer {
    void *data;
    size_t bytes;
} pic_buffer;

/* The messages of one kind to and from one neighbour. */
typedef struct pic_link {
    pic_buffer out, in;               /* on the device, for those that have no other place */
    pic_buffer staged_out, staged_in; /* on the host, for an MPI that cannot reach the device */
    pic_buffer awaited;
} pic_link;

/* The spectrum of the free-space Green's function, for charge that moves with `velocity`. */
typedef struct pic_green {
    pic_buffer spectrum;
    double velocity[3];
} pic_green;

/* The Poisson solver's FFT. */
typedef struct pic_transform {
    void *plan;
    pic_buffer arrays;
    pic_green at_rest;
} pic_transform;

/* Particles that enter in this step, through a wall or with the window. */
typedef struct pic_emission {
    pic_buffer memory;
    pic_batch batch;
    int64_t count;
    int axis, side; /* of the mesh */
} pic_emission;

enum { PIC_RECORDS, PIC_ATTRIBUTES, PIC_PAGINGS, PIC_SCRATCH, PIC_ALLOCATIONS };

/* The particles of one species on this rank. */
typedef struct pic_population {
    pic_store store;
    pic_sweep sweep; /* what all its sweeps have in common */
    pic_scales scales;
    double charge, mass; /* 1 where each particle has its own */
    int64_t count, capacity;
    int64_t departures[PIC_SIDES], arrivals[PIC_SIDES]; /* between slabs, in this step */
    void *allocations[PIC_ALLOCATIONS];
    void *centred;                       /* see pic_sweep */
    const struct pic_injector *injector; /* NULL if a window brings none of them */
    bool frozen, neutralised;
    pic_emission entering;
    double peak_density;
    double *rho; /* its own share, where the solver needs that in every step; else NULL */
    pic_green green;
} pic_population;

/* What the host reads after each step. */
typedef struct pic_counters {
    pic_faults faults;
    pic_traffic traffic[];
} pic_counters;

/* What the device leaves of one species' measures. */
typedef struct pic_species_sums {
    uint64_t extremes[PIC_MOST_MOMENTS], moments[PIC_MOST_MOMENTS];
} pic_species_sums;

/* The same of all measures at one step. */
typedef struct pic_sums {
    pic_flows flows;
    double field_sums[3], field_greatest[3];
    pic_species_sums species[];
} pic_sums;

/* The measures from `first` to `end` are queued, and those before `fetched` are also on the host.
 */
typedef struct pic_measure_queue {
    char *sums, *host_sums;
    int64_t steps[PIC_MOST_QUEUED_MEASURES];
    pic_scales *scales; /* by measure and species */
    int first, fetched, end;
    pic_moments *moments; /* by species, of the last that were read */
} pic_measure_queue;

struct pic_simulation {
    context *ctx;
    device device;
    const pic_kernels *kernels;
    pic_setup setup;
    pic_frame frame;
    pic_slab slab;
    pic_mesh mesh;
    int64_t entries; /* of each array on the mesh */
    pic_field_set set;
    pic_population *populations;
    int64_t *counts; /* by species, on all ranks */
    int64_t step;
    int queued_steps;       /* since the host last waited */
    bool runs_ahead;        /* it will not wait at the end of this step */
    int64_t attended_until; /* the step before which it does, because an outbox overflowed */
    pic_times times;
    pic_collection uncollected; /* without a field if there is none */
    bool has_given_b;           /* from pic_field_write */
    bool has_rho;               /* of the particles as they are now */
    double peak_density;

    pic_counters *counters, *host_counters;
    pic_link links[RANKS_LANES][PIC_SIDES];
    silt_workspace *workspace;
    double *reduced;  /* three numbers on their way to the host */
    int64_t *moments; /* where sums over particles arrive: see moments.c */
    pic_flows *flows; /* PIC_FLOW_COPIES of them, and one for their sum */
    void *sweep_scratch;
    pic_transform transform;
    const pic_expressions *potential; /* on the device; NULL if the conductors are grounded */
    struct pic_held_field *held;      /* by open walls; on the device once the run has started */
    int held_count;
    pic_shell layer; /* without data where there is none */
    void *spare_layer;
    struct pic_antenna *antennas; /* one a laser */
    pic_measure_queue measures;
};

/* The axis of the mesh that is the grid's first. */
static inline int pic_slab_axis(const pic_simulation *simulation) {
    return 3 - simulation->mesh.dimensions;
}

/* ---- step.c ---- */

/* Of all stages; see pic_stage. */
bool pic_add_sources(pic_simulation *simulation, bool magnetic, double steps);

/* ---- simulation.c ---- */

bool pic_copy(pic_simulation *simulation, void *to, const void *from, size_t bytes);
bool pic_clear(pic_simulation *simulation, void *memory, size_t bytes);

/* A copy on the device, which the context owns; NULL after an error. */
void *pic_place(pic_simulation *simulation, const void *from, int64_t count, size_t size);

/* The first leaves the program itself on the host, and only its steps on the device. One that is
 * `in_frame` then reads its vectors by the frame's axes, and not in x, y, z order. */
bool pic_place_program(pic_simulation *simulation, const pic_program *from, bool in_frame,
                       pic_program *placed);
const pic_program *pic_place_programs(pic_simulation *simulation, const pic_program *from,
                                      int count);

/* Waits for the device. */
bool pic_read_counters(pic_simulation *simulation);

/* Adds up an array on the device over the ranks. Its numbers have 8 bytes. */
bool pic_add_over_ranks(pic_simulation *simulation, void *array, int64_t count,
                        ranks_reduction how);

/* ---- measures.c ---- */

/* Queues the sum, the least or the greatest over the rank's grid of each of up to 3 components.
 * They are float64 numbers on the mesh, whose guard cells are 0. The results, on the device, become
 * NaN if a number is not finite. */
bool pic_queue_reduction(pic_simulation *simulation, void *values, int components,
                         silt_reduce reduce, double *results);

/* Takes those results on the host, and gives those of the whole grid. */
bool pic_finish_reductions(pic_simulation *simulation, int64_t step, int components,
                           silt_reduce reduce, double *results);

/* Both at once. */
bool pic_reduce_grid(pic_simulation *simulation, void *values, int components, silt_reduce reduce,
                     double *results);

/* Of what pic_put_in_totals has left, which it then clears. `sums` may be NULL. */
bool pic_reduce_totals(pic_simulation *simulation, double greatest[3], double sums[3]);
bool pic_clear_totals(pic_simulation *simulation);

bool pic_stop_as_not_finite(pic_simulation *simulation, int64_t step);

size_t pic_sums_bytes(const pic_simulation *simulation);
void pic_drop_measures_from(pic_simulation *simulation, int64_t step);

/* ---- fields/ ---- */

/* One without a name if the set lacks it. */
const pic_field *pic_field_in(const pic_field_set *set, const char *name);

/* For a field that has been written into a spare array, which then takes its name. */
void pic_swap_fields(pic_simulation *simulation, const char *one, const char *other);

/* The field must be in the set. */
const pic_field *pic_field_named(const pic_simulation *simulation, const char *name);
size_t pic_entry_bytes(const pic_simulation *simulation, const pic_field *field);

/* For the gather and the differences, beyond walls and from the neighbours. It also makes E vanish
 * along a conductor. */
bool pic_fill_guards(pic_simulation *simulation, const char *name);
bool pic_fill_e_and_b(pic_simulation *simulation);
bool pic_fill_scalar_guards(pic_simulation *simulation, double *scalar);

/* The same for the curl that advances E, which takes a field as 0 on a wall. */
bool pic_fill_odd_guards(pic_simulation *simulation, const char *name);

/* Fills only the guards that stand for a neighbour's samples. */
bool pic_exchange_halos(pic_simulation *simulation, const pic_field *field);

/* Add the totals in guard cells to the samples that these stand for, on whichever rank. Other work
 * may go on between the two. */
bool pic_start_folding(pic_simulation *simulation, bool currents);
bool pic_finish_folding(pic_simulation *simulation);

/* Turns a species' folded totals into J or rho, which they replace or are added to. A current is
 * left `uncollected`, for the solver to take as it advances E. Whatever needs J or the totals
 * before that finishes it first. */
bool pic_collect(pic_simulation *simulation, int species, bool currents, bool add);
bool pic_finish_current(pic_simulation *simulation);

/* Both at once, for rho between steps. */
bool pic_collect_charge(pic_simulation *simulation, int species, bool add);

/* The same from a sweep of its own. */
bool pic_deposit_species(pic_simulation *simulation, int species, bool add);

/* to = base + factor*added. A `base` of NULL is 0. */
bool pic_add_scalars(pic_simulation *simulation, double *to, const double *base, double factor,
                     const double *added);

/* Brings rho up to the current step. */
bool pic_update_rho(pic_simulation *simulation);

/* Finds the peak densities, rho and the background, at step 0. */
bool pic_start_charge(pic_simulation *simulation);

bool pic_is_periodic(const pic_simulation *simulation);

/* Adds the field of the charge to E and B, on a Yee grid at step 0. */
bool pic_add_space_charge(pic_simulation *simulation);

/* What the Poisson solver borrows, for so many charges that each move in their own way. */
double pic_poisson_bytes(const pic_simulation *simulation, int charges);
void pic_release_poisson(pic_simulation *simulation);

/* Has the open walls hold the initial fields, unless those are a wave. */
bool pic_start_open_walls(pic_simulation *simulation, bool is_wave);

/* Has them also hold the field of charge that moves at beta*c. It is called with a factor of -1
 * before that field is added to E and B, and with 1 afterwards. */
bool pic_hold_fields(pic_simulation *simulation, const double beta[3], double factor);
bool pic_finish_holding(pic_simulation *simulation);

/* Advances the samples of E that lie along open walls. */
bool pic_absorb_waves(pic_simulation *simulation);

/* The rank's sums are on the device for the first, and on the host for the second. */
bool pic_sum_fields(pic_simulation *simulation, pic_sums *sums);
bool pic_measure_fields(pic_simulation *simulation, const pic_sums *own, pic_measures *measures);

/* The sizes of a cylindrical grid's samples, by the node's number in the whole grid. */
pic_ring pic_ring_of(const pic_setup *setup, int mode, int64_t node);
bool pic_place_rings(pic_simulation *simulation);

/* The greatest eigenvalue of its transverse Laplacian, in cells. */
double pic_radial_stiffness(const pic_setup *setup);

bool pic_has_filter(const pic_setup *setup);

/* It borrows the totals. */
bool pic_filter_scalar(pic_simulation *simulation, double *scalar);

bool pic_lay_out_layers(pic_simulation *simulation, silt_arena *arena);

/* Moves the layers' fields a cell down an axis. Their former array holds until the next call. */
bool pic_shift_layers(pic_simulation *simulation, int axis);

extern const pic_stage PIC_FILTER, PIC_MATCHED_LAYERS, PIC_LASERS, PIC_WINDOW;

/* ---- particles/ ---- */

bool pic_describe_species(pic_simulation *simulation, int species);
bool pic_store_bytes(const pic_simulation *simulation, int species, int64_t count, double *bytes);

/* Makes the pool large enough for so many particles. */
bool pic_reserve(pic_simulation *simulation, pic_population *population, int64_t count);
void pic_store_release(const pic_simulation *simulation, pic_population *population);

/* Makes the scales cover the rank's new particles, whose largest are given as in a pic_scales. So
 * the quanta may grow between steps. */
bool pic_widen_scales(pic_simulation *simulation, int species, double largest[3]);
bool pic_scale_weights(pic_simulation *simulation, const pic_population *population, double factor);

/* Queues the entry of particles, which may lie on the host or the device. */
bool pic_store_append(pic_simulation *simulation, pic_population *population, pic_batch from,
                      int64_t count);

/* Queues a copy of some particles to a batch on the device. They are numbered as in an observation,
 * and then come those that depart. `along`, unless negative, replaces the first axis's cell. */
bool pic_store_pack(pic_simulation *simulation, const pic_population *population, row_range numbers,
                    int32_t along, pic_batch to);
bool pic_drop_departures(pic_simulation *simulation, const pic_population *population);

/* Queues the move of the outbox's particles to their tiles. Those that it had no room for wait for
 * pic_finish_migration, unless the move is `unattended`: then the GPU collects them by itself. */
bool pic_migrate(pic_simulation *simulation, int species, bool unattended);
bool pic_may_migrate_unattended(const pic_simulation *simulation);

/* The same for those that lie in the wrong tile. With an axis (not -1), these are the ones that a
 * window's last move along it has left behind. */
bool pic_evict(pic_simulation *simulation, int species, int axis);

bool pic_describe_injector(pic_simulation *simulation, int species);

/* Makes the plasma that the window's last move has met, within so many cells of its front. */
bool pic_inject(pic_simulation *simulation, int species);
int32_t pic_injection_depth(const pic_simulation *simulation);

bool pic_has_open_wall(const pic_mesh *mesh);

/* Queue the accounts of the particles that enter, and of those in the outbox that have left. Both
 * may add to the totals: the second only if pic_collects_clouds. */
bool pic_account_entering(pic_simulation *simulation, int species);
bool pic_account_leaving(pic_simulation *simulation, int species, pic_range outbox);
bool pic_collects_clouds(const pic_simulation *simulation);
pic_crossing pic_crossing_of(const pic_simulation *simulation, int species);

/* Queues them from the momenta that a sweep has left in `centred`. `sums` is on the device. */
bool pic_sum_moments(pic_simulation *simulation, int species, pic_species_sums *sums);

/* Adds the species to the measures, from the rank's sums on the host. */
bool pic_find_moments(pic_simulation *simulation, int species, pic_scales scales,
                      pic_species_sums own, pic_measures *measures);

/* Gives the species' mean velocity over c if that exceeds its spread, and else zeros. */
bool pic_find_drift(pic_simulation *simulation, int species, double beta[3]);

/* Waits, collects any particles that an outbox had no room for, and updates the rank's counts. */
bool pic_finish_migration(pic_simulation *simulation);

/* Adds those up over the ranks. */
bool pic_count_particles(pic_simulation *simulation);

/* `kick` is the time that the push covers, in steps. */
pic_sweep pic_sweep_for(const pic_simulation *simulation, int species, pic_action action,
                        double kick);
bool pic_run_sweep(pic_simulation *simulation, int species, const pic_sweep *sweep);

extern const pic_stage PIC_PUSH_AND_DEPOSIT;

/* ---- domain/ ---- */

pic_slab pic_slab_of(const pic_setup *setup, int rank);
int pic_slab_owner(const pic_setup *setup, int64_t cell); /* along the first axis */

/* Room for so many bytes on the device; NULL after an error. */
void *pic_buffer_room(pic_simulation *simulation, pic_buffer *buffer, size_t bytes);

/* Starts a message to the neighbour on that side, and one from it. Both arrays are on the device,
 * and must be left alone until pic_await has returned for that lane. */
bool pic_post(pic_simulation *simulation, ranks_lane lane, int side, pic_buffer out, pic_buffer in);
bool pic_await(pic_simulation *simulation, ranks_lane lane);
void pic_release_links(pic_simulation *simulation);

extern const pic_stage PIC_SEND_PARTICLES, PIC_RECEIVE_PARTICLES;

#endif
