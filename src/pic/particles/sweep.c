/* The passes over a species' particles: a step's push and deposit, and looking at them. */
#include "pic/simulation.h"

static bool is_uniform(const pic_program *program) {
    return program->step_count == 0 ||
           (program->step_count == 1 && program->steps->op == OP_NUMBER);
}

static bool place_programs(pic_simulation *simulation, const pic_program *programs,
                           pic_sweep *sweep) {
    const pic_frame *frame = &simulation->frame;
    pic_expressions expressions = {.c = simulation->setup.c};
    memcpy(expressions.lower, frame->lower, sizeof frame->lower);
    memcpy(expressions.spacing, frame->spacing, sizeof frame->spacing);
    for (int plane = 0; plane < PIC_PROGRAMS; plane++) {
        const bool is_field = plane != PIC_OMEGA;
        const pic_program *given =
            &programs[is_field ? plane / 3 * 3 + frame->directions[plane % 3] : plane];
        expressions.signs[plane] = is_field && plane >= 3 ? frame->handedness : 1;
        if (is_field && is_uniform(given)) {
            sweep->uniform_fields[plane] =
                given->step_count > 0 ? given->steps->number * expressions.signs[plane] : 0;
            continue;
        }
        TRY(pic_place_program(simulation, given, true, &expressions.programs[plane]));
        if (is_field)
            sweep->varying_planes |= (uint32_t)plane << 4 * sweep->varying_count++;
    }
    sweep->expressions = pic_place(simulation, &expressions, 1, sizeof expressions);
    return sweep->expressions != NULL;
}

bool pic_describe_species(pic_simulation *simulation, int species) {
    const pic_species *given = &simulation->setup.species[species];
    pic_population *population = &simulation->populations[species];
    const bool charged = !given->charges && given->charge != 0 && !given->frozen;
    if (!given->charges != !given->masses || (charged && !(given->mass > 0)))
        return REFUSE(simulation->ctx, "species %d has a charge but no mass", species);
    *population = (pic_population){
        .store = {.attribute_count = given->last_attribute + 1,
                  .traffic = &simulation->counters->traffic[species]},
        .sweep = {.charge_over_mass = charged ? given->charge / given->mass : 0,
                  .pusher = simulation->setup.relativistic ? given->pusher : PIC_BORIS,
                  .charges = given->charges,
                  .masses = given->masses,
                  .phase = given->phase},
        .charge = given->charges ? 1 : given->charge,
        .mass = given->masses ? 1 : given->mass,
        .frozen = given->frozen,
        .neutralised = given->neutralised};
    return place_programs(simulation, given->programs, &population->sweep) &&
           pic_describe_injector(simulation, species) && pic_reserve(simulation, population, 0);
}

pic_sweep pic_sweep_for(const pic_simulation *simulation, int species, pic_action action,
                        double kick) {
    const pic_population *population = &simulation->populations[species];
    const pic_scales scales = population->scales;
    pic_sweep sweep = population->sweep;
    sweep.action = action;
    sweep.kick = population->frozen ? 0 : kick;
    sweep.time = (double)simulation->step * simulation->setup.dt;
    sweep.charge_share = scales.charge > 0 ? scales.weight * population->charge / scales.charge : 0;
    sweep.mass_share = scales.mass > 0 ? scales.weight * population->mass / scales.mass : 0;
    return sweep;
}

bool pic_run_sweep(pic_simulation *simulation, int species, const pic_sweep *sweep) {
    const silt_queue queue = device_queue(simulation->ctx, &simulation->device);
    return context_check(simulation->ctx,
                         simulation->kernels->sweep(&queue, &simulation->mesh,
                                                    &simulation->populations[species].store, sweep,
                                                    simulation->sweep_scratch));
}

static bool can_change_tile(const pic_simulation *simulation) {
    const pic_axis *axes = simulation->mesh.axes;
    return axes[0].tiles > 1 || axes[1].tiles > 1 || axes[2].tiles > 1 || simulation->is_cut ||
           pic_has_open_wall(&simulation->mesh);
}

/* Over 2 ms, on a large GPU. */
static bool is_long_sweep(const pic_mesh *mesh, const pic_population *population) {
    return population->count * mesh->width * mesh->width > 1 << 28;
}

/* A species' guard cells travel between ranks while its particles change tiles, unless those that
 * leave add to its current. */
static bool advance_species(pic_simulation *simulation, int species, bool add) {
    const pic_mesh *mesh = &simulation->mesh;
    pic_population *population = &simulation->populations[species];
    const pic_emission entering = population->entering;
    pic_sweep sweep = pic_sweep_for(simulation, species, PIC_ADVANCE, 1);
    sweep.deposits = mesh->width > 0 && !population->frozen && !pic_deposits_later(simulation);
    const bool folds_late = sweep.deposits && pic_collects_clouds(simulation);
    TRY(pic_finish_current(simulation));
    device_take_turn(&simulation->device);
    TRY(pic_run_sweep(simulation, species, &sweep) && pic_account_entering(simulation, species));
    TRY(!sweep.deposits || folds_late || pic_start_folding(simulation, mesh->staggered));
    TRY(!can_change_tile(simulation) || pic_migrate(simulation, species, simulation->runs_ahead));
    TRY(pic_store_append(simulation, population, entering.batch, entering.count) &&
        device_pass_turn(simulation->ctx, &simulation->device, is_long_sweep(mesh, population)));
    population->entering.count = 0;
    TRY(!folds_late || (pic_finish_migration(simulation) && pic_start_folding(simulation, true)));
    return !sweep.deposits || pic_collect(simulation, species, mesh->staggered, add);
}

/* A frozen species has no current, and keeps its charge. Only its amplitude may turn. */
static bool push_and_deposit(pic_simulation *simulation) {
    bool add = false;
    for (int species = 0; species < simulation->setup.species_count; species++) {
        const pic_population *own = &simulation->populations[species];
        double *rho = pic_field_named(simulation, "rho")->data;
        TRY((own->frozen && !own->sweep.phase) || advance_species(simulation, species, add));
        TRY(!own->frozen || !own->rho || pic_deposits_later(simulation) ||
            (simulation->has_rho ? pic_add_scalars(simulation, rho, add ? rho : NULL, 1, own->rho)
                                 : pic_deposit_species(simulation, species, add)));
        add |= !own->frozen || own->rho;
    }
    simulation->has_rho = !simulation->mesh.staggered && !simulation->is_cut;
    return true;
}

const pic_stage PIC_PUSH_AND_DEPOSIT = {.name = "particles", .advance = push_and_deposit};

bool pic_observe(pic_simulation *simulation, int species, const pic_observation *into) {
    const pic_frame *frame = &simulation->frame;
    const bool pushes = into->momentum[0] || into->momentum[1] || into->momentum[2];
    pic_sweep sweep = pic_sweep_for(simulation, species, PIC_OBSERVE, pushes ? 0.5 : 0);
    sweep.attributes = into->attributes;
    sweep.count = pic_own_count(simulation, species);
    for (int a = 0; a < 3; a++) {
        if (frame->spacing[a] > 0)
            sweep.position[a] = into->position[frame->directions[a]];
        sweep.momentum[a] = into->momentum[frame->directions[a]];
        sweep.lower[a] = frame->lower[a];
        sweep.spacing[a] = frame->spacing[a];
        sweep.upper[a] = frame->upper[a] + simulation->mesh.axes[a].moved * frame->spacing[a];
    }
    return pic_run_sweep(simulation, species, &sweep) &&
           device_wait(simulation->ctx, &simulation->device);
}
