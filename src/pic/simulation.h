/* A simulation's insides. */
#ifndef SILT_PIC_SIMULATION_H
#define SILT_PIC_SIMULATION_H

#include "backend/strategy.h"
#include "pic/engine.h"
#include "pic/pic.h"

/* The grid's frame; see pic_mesh.h. */
typedef struct pic_frame {
    int directions[3];
    double lower[3], upper[3], spacing[3]; /* 0 on an axis that the grid lacks */
    double handedness, volume;
} pic_frame;

typedef struct pic_population {
    pic_store store;
    pic_sweep sweep; /* what all its sweeps have in common */
    void *memory, *tallies;
    int64_t rows, count;
    double largest_weight;
    double charge_unit, mass_unit; /* what a share of 1 stands for */
    double peak_density;
} pic_population;

/* What the host reads after each step. */
typedef struct pic_news {
    pic_faults faults;
    pic_traffic traffic[];
} pic_news;

struct pic_simulation {
    pic_setup setup;
    pic_frame frame;
    pic_mesh mesh;
    const silt_backend_table *backend;
    const pic_engine *engine;
    silt_queue queue;
    silt_workspace *workspace;
    const pic_transformer *transformer;
    void *fft_plan;
    void *memory, *sweep_scratch;
    pic_news *news, *host_news;
    double *reduced; /* where pic_reduce's results arrive */
    pic_population *populations;
    int64_t step, rho_step; /* the latter is the step that `rho` holds */
    double peak_density;
};

/* Checks the setup, opens the back end and chooses the tiles. It allocates nothing. */
silt_status pic_describe(const pic_setup *setup, pic_simulation *simulation, silt_report *report);

bool pic_is_periodic(const pic_mesh *mesh);
size_t pic_news_bytes(const pic_simulation *simulation);

/* Zeroed memory on the back end. */
silt_status pic_allocate(pic_simulation *simulation, size_t bytes, void **memory);
silt_status pic_allocate_on_host(pic_simulation *simulation, size_t bytes, void **memory);
silt_status pic_copy(pic_simulation *simulation, void *to, const void *from, size_t bytes);
silt_status pic_clear(pic_simulation *simulation, void *memory, size_t bytes);
silt_status pic_for_nodes(pic_simulation *simulation, pic_loop loop);

/* Sums, or finds the least or greatest of, each component of an array on the back end. */
silt_status pic_reduce(pic_simulation *simulation, silt_array values, int64_t count,
                       silt_reduce reduce, double *results);

silt_status pic_check_rows(int64_t rows, silt_report *report);

/* Lays out a store for that many rows, with the tallies that PIC_LOOK fills. */
pic_store pic_store_lay_out(const pic_mesh *mesh, int64_t rows, silt_arena *arena, void **tallies);
size_t pic_tally_bytes(const pic_mesh *mesh, const pic_store *store);
silt_status pic_store_empty(pic_simulation *simulation, pic_population *population);

/* Queues the move of the outbox's particles to their tiles. */
silt_status pic_migrate(pic_simulation *simulation, pic_population *population);

/* Waits, reads the news, and collects any particles that an outbox had no room for. */
silt_status pic_finish_migration(pic_simulation *simulation);

pic_sweep pic_sweep_for(const pic_simulation *simulation, const pic_population *population,
                        pic_action action, double kick);
silt_status pic_run_sweep(pic_simulation *simulation, const pic_population *population,
                          const pic_sweep *sweep);

/* Turns a species' totals into J or rho: the first species replaces it, and later ones add. */
silt_status pic_collect(pic_simulation *simulation, pic_loop_kind kind, int species, bool add);

/* Brings `rho` up to the current step. */
silt_status pic_update_rho(pic_simulation *simulation);

#endif
