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

/* It only grows. */
typedef struct pic_buffer {
    void *data;
    size_t bytes;
} pic_buffer;

/* Bytes to one rank, and others from one. Either may be none. */
typedef struct pic_message {
    int to, from;
    pic_buffer out, in;    /* on the device */
    void *sent, *received; /* where MPI has them */
    pic_shell boxes[2];    /* the nodes that they stand for, if they are an array's */
} pic_message;

/* The messages of one lane. */
typedef struct pic_link {
    pic_message *messages;
    int count;
    pic_buffer out, in, staged; /* the room for them on the device, and on the host */
    device transfers;
    bool is_posted;
} pic_link;

/* Its nodes are numbered as in the whole grid. */
typedef struct pic_array {
    pic_shell nodes;
    size_t node_bytes;
} pic_array;

/* So many guard planes on each side get the neighbours' nodes, or are folded onto them as integer
 * sums. The plane at a slab's upper end is a guard too. */
typedef struct pic_halo {
    pic_array array;
    int guards[PIC_SIDES];
    bool folds;
} pic_halo;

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
    int64_t departures[PIC_SIDES]; /* in this step; see store.h */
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

/* Of three numbers a node: their exact sums, in the place of the first flows, and the bits of their
 * largest magnitudes. */
typedef struct pic_grid_sums {
    pic_flows sums;
    uint64_t largest[3];
} pic_grid_sums;

/* What it leaves of all measures at one step. */
typedef struct pic_sums {
    pic_flows flows;
    pic_grid_sums fields;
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
    pic_mesh mesh;
    void *memory;    /* of all that goes with the mesh */
    int64_t entries; /* of each array on the mesh */
    pic_field_set set;
    pic_population *populations;
    int64_t *counts; /* by species, on all ranks */
    int64_t step;
    int queued_steps;       /* since the host last waited */
    bool runs_ahead;        /* it will not wait in this step */
    int64_t attended_until; /* the step before which it does, because an outbox overflowed */
    pic_times times;
    pic_collection uncollected; /* without a field if there is none */
    bool is_folding;            /* the totals still lack what other ranks add */
    bool has_given_b;           /* from pic_field_write */
    bool has_rho;               /* of the particles as they are now */
    double peak_density;

    pic_counters *counters, *host_counters;
    uint64_t *largest;        /* three numbers on their way to the host */
    pic_grid_sums *grid_sums; /* likewise, */
    pic_flows *partial_sums;  /* from PIC_FLOW_COPIES of these */
    int64_t *moments;         /* where sums over particles arrive: see moments.c */
    pic_flows *flows;         /* PIC_FLOW_COPIES of them, and one for their sum */
    void *sweep_scratch;
    pic_transform transform;
    const pic_expressions *potential; /* on the device; NULL if the conductors are grounded */
    struct pic_held_field *held;      /* by open walls; on the device once the run has started */
    int held_count;
    pic_shell layer; /* without data where there is none */
    void *spare_layer;
    struct pic_antenna *antennas; /* one a laser */
    pic_measure_queue measures;

    bool is_cut;
    partition cuts;          /* across an axis of the mesh */
    row_range *placed_slabs; /* its slabs, on the device */
    uint32_t *places;        /* there too, one a rank */
    int64_t *crossings;      /* see domain/exchange.c */
    pic_link links[RANKS_LANES];
    double forgone; /* the steps that better cuts would have saved */
    int64_t cut_moves;
};

/* The axis of the mesh that is the grid's first. */
static inline int pic_first_axis(const pic_simulation *simulation) {
    return 3 - simulation->mesh.dimensions;
}

/* An electrostatic particle may land in any slab, so its charge waits until it has arrived. */
static inline bool pic_deposits_later(const pic_simulation *simulation) {
    return simulation->is_cut && !simulation->mesh.staggered;
}

/* ---- step.c ---- */

/* Of all stages; see pic_stage. */
bool pic_add_sources(pic_simulation *simulation, bool magnetic, double steps);

/* ---- simulation.c ---- */

/* The mesh, but for its tiles, of some cells along an axis. With an axis of -1 it is the whole. */
pic_mesh pic_mesh_of(const pic_simulation *simulation, int axis, row_range cells);
int64_t pic_entries_of(const pic_mesh *mesh);

/* Gives the rank a new mesh, with fields of 0. Its bytes are 0 if it would be too large. */
bool pic_make_slab(pic_simulation *simulation, partition cuts);
double pic_slab_bytes(const pic_simulation *simulation, partition cuts);

bool pic_copy(pic_simulation *simulation, void *to, const void *from, size_t bytes);
bool pic_queue_copy(pic_simulation *simulation, void *to, const void *from, size_t bytes);
bool pic_clear(pic_simulation *simulation, void *memory, size_t bytes);

/* Room for so many bytes on the device; NULL after an error. */
void *pic_buffer_room(pic_simulation *simulation, pic_buffer *buffer, size_t bytes);
void pic_release_buffer(const pic_simulation *simulation, pic_buffer *buffer);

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

/* Of what pic_put_in_totals has left, which it clears. The rank's sums are on the device for the
 * first, and on the host for the second, which gives those of the whole grid. */
bool pic_queue_grid_sums(pic_simulation *simulation, pic_grid_sums *own);
bool pic_finish_grid_sums(pic_simulation *simulation, int64_t step, pic_grid_sums own,
                          double largest[3], double sums[3]);

/* Both at once. */
bool pic_reduce_totals(pic_simulation *simulation, double largest[3], double sums[3]);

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

/* The same without the neighbours, for E, B or both. `odd` is for the curl that advances E, which
 * takes a field as 0 on a wall. */
bool pic_fill_own_guards(pic_simulation *simulation, bool e, bool b, bool odd);

/* The guard planes that a field needs from the neighbours. */
pic_halo pic_halo_of_field(const pic_simulation *simulation, const pic_field *field);

/* Fills only the nearest of them. */
bool pic_exchange_planes(pic_simulation *simulation, const pic_field *field);

/* Add the totals in guard cells to the samples that these stand for, on whichever rank. Other work
 * may go on between the two, and the second does nothing if it is repeated. */
bool pic_start_folding(pic_simulation *simulation, bool currents);
bool pic_finish_folding(pic_simulation *simulation);

/* Turns a species' totals into J or rho, which they replace or are added to. A current is left
 * folding and `uncollected`, for the solver to take as it advances E. Whatever needs J or the
 * totals before that finishes it first. */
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

/* Whether a grid that is cut has its FFT shared among the ranks too. */
bool pic_fft_is_distributed(const pic_setup *setup);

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
bool pic_place_rings(pic_simulation *simulation); /* fills the mesh's */

/* The greatest eigenvalue of its transverse Laplacian, in cells. */
double pic_radial_stiffness(const pic_setup *given);

bool pic_has_filter(const pic_setup *setup);

/* It borrows the totals. */
bool pic_filter_scalar(pic_simulation *simulation, double *scalar);

bool pic_lay_out_layers(pic_simulation *simulation, silt_arena *arena);
pic_shell pic_all_layers(const pic_simulation *simulation);
pic_array pic_own_layers(const pic_simulation *simulation);

/* Moves the layers' fields a cell down an axis. Their former array holds until the next call. */
bool pic_shift_layers(pic_simulation *simulation, int axis);

extern const pic_stage PIC_FIRST_HALF_OF_B, PIC_SECOND_HALF_OF_B;
extern const pic_stage PIC_FILTER, PIC_MATCHED_LAYERS, PIC_LASERS, PIC_WINDOW;

/* ---- particles/ ---- */

bool pic_describe_species(pic_simulation *simulation, int species);
bool pic_store_bytes(const pic_simulation *simulation, int species, int64_t count, double *bytes);

/* Makes the pool large enough for so many particles. */
bool pic_reserve(pic_simulation *simulation, pic_population *population, int64_t count);
void pic_store_release(const pic_simulation *simulation, pic_population *population);

/* It also releases the pool. */
bool pic_store_empty(pic_simulation *simulation, pic_population *population);

/* Makes the scales cover the rank's new particles, whose largest are given as in a pic_scales. So
 * the quanta may grow between steps. */
bool pic_widen_scales(pic_simulation *simulation, int species, double largest[3]);
bool pic_scale_weights(pic_simulation *simulation, const pic_population *population, double factor);

/* Queues the entry of particles, which may lie on the device or in the host's ordinary memory. */
bool pic_store_append(pic_simulation *simulation, pic_population *population, pic_batch from,
                      int64_t count);

/* Queues a copy of some particles to a batch on the device. They are numbered as in an observation.
 */
bool pic_store_pack(pic_simulation *simulation, const pic_population *population, row_range numbers,
                    pic_batch to);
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

/* The rank beyond that side of this one's slab, if the grid goes on there. */
static inline int pic_neighbour(int side) {
    return (ranks_self() + (side == PIC_ABOVE ? 1 : ranks_count() - 1)) % ranks_count();
}

/* Starts the messages of the lane's link. Their arrays must be left alone until it is awaited.
 * Before that, the host may do its part in the transfer, which holds back no kernel. */
bool pic_post(pic_simulation *simulation, ranks_lane lane);
bool pic_transfer(pic_simulation *simulation, ranks_lane lane);
bool pic_await(pic_simulation *simulation, ranks_lane lane);
void pic_release_link(pic_simulation *simulation, ranks_lane lane);

pic_array pic_array_on(const pic_mesh *mesh, void *data, size_t node_bytes);
pic_shell pic_grid_nodes(const pic_simulation *simulation);

/* Both do nothing on a grid that is not cut. */
bool pic_send_halo(pic_simulation *simulation, pic_halo halo);
bool pic_receive_halo(pic_simulation *simulation, pic_halo halo);
bool pic_exchange_halo(pic_simulation *simulation, pic_halo halo); /* both at once */

/* A slab at an end of the grid also has the nodes beyond its cells. The context owns the slabs. */
row_range pic_nodes_of_slab(const pic_simulation *simulation, int axis, row_range cells);
partition pic_node_slabs(const pic_simulation *simulation, partition cells);

/* Each rank has the `nodes` of its former slab in one array, and gets those of its next in another.
 * The next slabs may overlap. */
bool pic_redistribute(pic_simulation *simulation, pic_shell nodes, pic_array from, partition former,
                      pic_array to, partition next);

/* Ranks read and write even slabs across the first axis, wherever the cuts are. */
row_range pic_even_slab(const pic_setup *setup);

/* From the rank's own array to one of that slab, or back. They are one if the grid is not cut. */
bool pic_copy_evenly(pic_simulation *simulation, pic_shell nodes, pic_array own, pic_array even,
                     bool is_back);

/* Sends the departures or, if `from` is the simulation on a former mesh, all particles. */
bool pic_send_particles(pic_simulation *simulation, pic_simulation *from);
bool pic_receive_particles(pic_simulation *simulation);

/* All of that at once, for the departures. */
bool pic_exchange_particles(pic_simulation *simulation);

/* That of the cells, to which each rank may add particles. The context owns it. */
workload pic_open_workload(const pic_simulation *simulation);

/* Moves the cuts if that helps, before those particles are added. */
bool pic_make_way(pic_simulation *simulation, const workload *coming, bool *moved);

extern const pic_stage PIC_SEND_PARTICLES, PIC_RECEIVE_PARTICLES, PIC_BALANCE;

#endif
