/* A step's output and history row come before its checkpoint, so a resumed run lacks neither. */
#include "app/cli/commands.h"

#include <inttypes.h>
#include <omp.h>
#include <stdio.h>
#include <unistd.h>

#include "app/cli/signals.h"
#include "app/cli/summary.h"
#include "app/output/background.h"
#include "app/output/checkpoint.h"
#include "app/output/history.h"

static const char STEPS_PART[] = "steps";

typedef struct runner {
    const config *settings;
    simulation run;
    output_folder *folder;
    background *writing;
    history *history; /* only on rank 0 */
    progress progress;
    pic_measures measures; /* of the last history row */
    int64_t files;         /* output files written */
    int64_t saved_step;    /* of the checkpoint; -1 if there is none */
    double saved_at;       /* by the clock; at first, the run's start */
    int64_t stop_signal;   /* that any rank has had */
    pic_times times;       /* of the steps, and of what is done between them */
    double timed_until;
    int64_t rows;                    /* of the history, that the steps have queued */
    double row_seconds, appended_at; /* of the last row that was timed, and the last written */
    double queued_seconds;           /* that the others would have taken by themselves */
} runner;

static int64_t step_of(const runner *of) { return pic_step_number(of->run.core); }

static bool is_due(const runner *of, int64_t every) {
    const int64_t step = step_of(of);
    return step == 0 || step == of->settings->steps || (every > 0 && step % every == 0);
}

static int64_t particle_count(const runner *of) {
    int64_t count = 0;
    for (int s = 0; s < of->settings->species_count; s++)
        count += pic_count(of->run.core, s);
    return count;
}

/* Books the time since it was last called, and passes `done` on. */
static bool timed(runner *of, const char *name, bool done) {
    const double now = omp_get_wtime();
    pic_add_time(&of->times, name, now - of->timed_until);
    of->timed_until = now;
    return done;
}

static bool wait_for_steps(runner *of) { return timed(of, STEPS_PART, simulation_wait(&of->run)); }

static bool finish_output(context *ctx, runner *of) {
    return timed(of, "output", background_finish(ctx, of->writing));
}

/* The first file takes the place of an earlier run's, and so comes before the history. Ranks write
 * together, which they do between steps. */
static bool write_output(context *ctx, runner *of) {
    TRY(finish_output(ctx, of));
    const struct cleanup *mark = ctx->cleanups;
    const bool overlaps = of->history && !ranks_several() && step_of(of) < of->settings->steps;
    snapshot contents;
    progress_erase(&of->progress);
    const bool written = simulation_snapshot(ctx, &of->run, &contents) &&
                         (overlaps ? background_start(ctx, of->writing, mark, &contents)
                                   : output_write(ctx, of->folder, &contents));
    context_release_to(ctx, mark);
    of->files += written;
    return timed(of, "output", written);
}

static bool append_rows(context *ctx, runner *of, history *to) {
    for (; pic_queued_measures(of->run.core) > 0; pic_forget_measures(of->run.core))
        TRY(pic_read_measures(of->run.core, &of->measures) &&
            (!to || history_append(ctx, to, &of->measures)));
    of->appended_at = omp_get_wtime();
    return true;
}

static bool write_history_if_due(context *ctx, runner *of) {
    return !is_due(of, of->settings->output.history_every) ||
           (pic_queue_measures(of->run.core) && append_rows(ctx, of, of->history));
}

/* A GPU's rows queue up behind its steps. A few are waited for, to tell how long the others take.
 */
static bool queue_row(context *ctx, runner *of) {
    pic_simulation *core = of->run.core;
    if (of->run.work.device.gpu && !ranks_several() && of->rows++ % PIC_MOST_QUEUED_MEASURES > 0) {
        of->queued_seconds += of->row_seconds;
        return pic_queue_measures(core);
    }
    TRY(wait_for_steps(of) && timed(of, "history", append_rows(ctx, of, of->history)));
    const double started = omp_get_wtime();
    TRY(pic_queue_measures(core) && device_wait(ctx, &of->run.work.device));
    of->row_seconds = omp_get_wtime() - started;
    return timed(of, "history", append_rows(ctx, of, of->history));
}

static bool are_rows_overdue(const runner *of) {
    return pic_queued_measures(of->run.core) > 0 && omp_get_wtime() - of->appended_at > 0.2;
}

static bool flush_history(context *ctx, const runner *of) {
    return ranks_agree(ctx, !of->history || history_flush(ctx, of->history));
}

static bool save(context *ctx, runner *of) {
    if (of->saved_step == step_of(of))
        return true;
    if (!finish_output(ctx, of) ||
        !timed(of, "checkpoints",
               flush_history(ctx, of) && simulation_save(ctx, &of->run, of->folder)))
        return false;
    of->saved_step = step_of(of);
    of->saved_at = omp_get_wtime();
    return true;
}

/* The ranks agree here on the clock and on signals. A run that has a checkpoint ends with one too,
 * so that it can be extended. */
static bool is_save_due(context *ctx, runner *of) {
    const int64_t every = of->settings->output.checkpoint_every;
    const double seconds = 60 * of->settings->output.checkpoint_minutes;
    int64_t news[] = {signals_noted(), seconds > 0 && omp_get_wtime() - of->saved_at >= seconds};
    TRY(ranks_reduce(ctx, news, LENGTH_OF(news), RANKS_MAX_UNSIGNED));
    of->stop_signal = news[0];
    const bool by_step = step_of(of) > 0 && (every > 0 || of->saved_step >= 0) && is_due(of, every);
    return of->stop_signal || news[1] || by_step;
}

/* Tries the output folder, and then a temporary one. Gives the advice that goes with the error.
 * Output or history that failed while the steps went on must be saved with any later checkpoint. */
static const char *rescue(context *ctx, runner *of) {
    const int64_t step = step_of(of);
    const snapshot *unwritten = background_unwritten(of->writing);
    int64_t is_midway = of->run.is_midway; /* on any rank, since all of them wait or none */
    is_midway = !ranks_reduce(ctx, &is_midway, 1, RANKS_MAX_UNSIGNED) || is_midway ||
                !simulation_wait(&of->run);
    context attempt = {0};
    const bool lacks_rows = !ranks_several() && !append_rows(&attempt, of, of->history) &&
                            of->measures.step < step; /* resuming makes the last one again */
    if (!is_midway && step > silt_max(of->saved_step, 0)) {
        if (of->history)
            history_flush(&attempt, of->history);
        if (unwritten && output_write(ctx, of->folder, unwritten))
            unwritten = NULL;
        if (!unwritten && !lacks_rows && simulation_save(ctx, &of->run, of->folder))
            of->saved_step = step;
    }
    const char *advice =
        of->saved_step < 0
            ? ""
            : context_format(ctx, "; --resume goes on from step %" PRId64, of->saved_step);
    output_folder *spare = NULL;
    history *rest = NULL;
    if (ranks_set_error_aside(ctx, &attempt) && !is_midway && (spare = output_open_spare(ctx)) &&
        (!unwritten || output_write(ctx, spare, unwritten)) &&
        (!lacks_rows || ((rest = history_create(ctx, of->settings, spare->directory)) &&
                         append_rows(ctx, of, rest))) &&
        simulation_save(ctx, &of->run, spare))
        advice = context_format(
            ctx,
            "%s; the state is saved in %s/" CHECKPOINT_NAME
            ": move that%s into %s,%s and --resume goes on from step %" PRId64,
            advice, spare->directory, unwritten ? " and the output file beside it" : "",
            of->folder->directory,
            lacks_rows ? " add the rows of the " HISTORY_NAME " beside it to the one there," : "",
            step);
    ranks_set_error_aside(ctx, &attempt);
    context_discard(&attempt);
    return advice;
}

/* What is still in memory is saved before the error ends the run. */
static void fail(context *ctx, runner *of) {
    context cause = {0};
    ranks_set_error_aside(ctx, &cause);
    const char *advice = rescue(ctx, of);
    if (ranks_leading())
        context_stop(ctx, cause.status, "%s%s", cause.message, advice);
    context_discard(&cause);
}

static bool open_history(context *ctx, runner *of) {
    if (ranks_leading())
        of->history =
            history_open(ctx, of->settings, step_of(of),
                         step_of(of) > 0 && is_due(of, of->settings->output.history_every));
    return !ctx->message && write_history_if_due(ctx, of);
}

static bool resume(context *ctx, runner *of) {
    of->saved_step = step_of(of);
    int64_t lacks_output = ranks_leading() && is_due(of, of->settings->output.every) &&
                           access(output_step_path(ctx, of->settings, step_of(of)), F_OK) != 0;
    return output_rewind(ctx, of->folder, step_of(of)) &&
           ranks_reduce(ctx, &lacks_output, 1, RANKS_MAX_UNSIGNED) &&
           (!lacks_output || write_output(ctx, of));
}

static bool begin(context *ctx, runner *of, const arguments *asked) {
    const bool resuming = asked->mode == OUTPUT_RESUME;
    if (!simulation_plan(ctx, of->settings, &of->run))
        return false;
    of->folder = output_open(ctx, of->settings, asked->mode);
    if (!of->folder || (resuming && !checkpoint_require(ctx, &of->run)) ||
        !simulation_start(ctx, &of->run, asked->backend, resuming))
        return false;
    signals_catch();
    of->writing = background_open(ctx, of->folder);
    if (!(resuming ? resume(ctx, of) : write_output(ctx, of)) || !open_history(ctx, of))
        return false;
    if (!asked->quiet) {
        summary_print_setup(&of->run.work);
        summary_print_sharing(&of->run);
        summary_print_scales(&of->run);
        if (resuming)
            printf("resuming from step %" PRId64 "\n", step_of(of));
        fflush(stdout);
    }
    return true;
}

/* An output file that has failed is told of under its own step. */
static bool attend_to_step(context *ctx, runner *of) {
    const output_config *output = &of->settings->output;
    const bool saves = is_save_due(ctx, of), writes = is_due(of, output->every);
    TRY(!ctx->message);
    const bool waits = saves || writes || are_rows_overdue(of) || background_failed(of->writing);
    if ((!is_due(of, output->history_every) || queue_row(ctx, of)) &&
        (!waits || (wait_for_steps(of) && timed(of, "history", append_rows(ctx, of, of->history)) &&
                    (!writes || write_output(ctx, of)) && (!saves || save(ctx, of)) &&
                    (!background_failed(of->writing) || finish_output(ctx, of)))))
        return true;
    TRY(!of->run.is_midway);
    const snapshot *unwritten = background_unwritten(of->writing);
    context_fail_at_step(ctx, unwritten ? unwritten->step : step_of(of));
    return false;
}

static bool take_step(context *ctx, runner *of) {
    const int64_t particles = particle_count(of);
    TRY(simulation_step(ctx, &of->run) && attend_to_step(ctx, of));
    progress_advance(&of->progress, step_of(of), particles);
    return true;
}

static bool advance(context *ctx, runner *of) {
    of->times = (pic_times){.parts = {{STEPS_PART, 0}}};
    of->timed_until = omp_get_wtime();
    bool going = is_save_due(ctx, of) ? save(ctx, of) : !ctx->message;
    ctx->repeating = true;
    while (going && !of->stop_signal && step_of(of) < of->settings->steps)
        going = take_step(ctx, of);
    ctx->repeating = false;
    progress_erase(&of->progress);
    return going && flush_history(ctx, of);
}

/* The steps' time is shared out among their stages, and the rows that were queued between them, as
 * that of the steps and rows which were timed. */
static void print_stages(const runner *of) {
    const pic_times *stages = pic_stage_times(of->run.core);
    pic_times times = of->times;
    double stepping = times.parts[0].seconds, timed_total = 0;
    const char *before = "by stage: ";
    for (int k = 0; stages->parts[k].name; k++)
        timed_total += stages->parts[k].seconds;
    if (timed_total > 0 && of->queued_seconds > 0) {
        const double alone =
            timed_total * (double)(step_of(of) - of->progress.first) / (double)stages->steps;
        stepping *= alone / (alone + of->queued_seconds);
        pic_add_time(&times, "history", times.parts[0].seconds - stepping);
    }
    for (int k = 0; stages->parts[k].name && timed_total > 0; k++, before = ", ")
        printf("%s%s %.3f s", before, stages->parts[k].name,
               stepping * stages->parts[k].seconds / timed_total);
    for (int k = timed_total > 0; times.parts[k].name; k++, before = ", ")
        printf("%s%s %.3f s", before, times.parts[k].name, times.parts[k].seconds);
    if (of->progress.particle_steps > 0)
        printf("\nthe steps alone: %.3g ns a particle step",
               1e9 * stepping / of->progress.particle_steps);
}

static void print_closing(context *ctx, const runner *of, double started) {
    const pic_measures *last = &of->measures;
    if (of->files > 0)
        summary_print_results(ctx, &of->run.work);
    printf("step %" PRId64 ", t = %.9g: %" PRId64 " particles, energy %.9g, Gauss residual %.3g\n",
           step_of(of), simulation_time(&of->run), last->particles,
           last->kinetic_energy + last->electric_energy + last->magnetic_energy,
           last->gauss_residual);
    summary_print_balance(&of->run);
    printf("time: %.3f s (start %.3f), ", omp_get_wtime() - started,
           of->progress.started - started);
    progress_print_rate(&of->progress, step_of(of));
    putchar('\n');
    print_stages(of);
    printf("\nwrote %" PRId64 " output file%s%s and " HISTORY_NAME " in %s\n", of->files,
           of->files == 1 ? "" : "s",
           of->saved_step > of->progress.first ? ", " CHECKPOINT_NAME : "",
           of->settings->output.directory);
}

int simulate(context *ctx, const arguments *asked) {
    const double started = omp_get_wtime();
    runner *of = context_allocate(ctx, 1, sizeof *of);
    *of = (runner){.settings = &asked->settings, .saved_step = -1, .saved_at = started};
    if (!ranks_agree(ctx, begin(ctx, of, asked)))
        return 0;
    of->progress = progress_start(step_of(of), of->settings->steps, asked->quiet);
    if (!advance(ctx, of))
        fail(ctx, of);
    else if (step_of(of) < of->settings->steps)
        context_warn(ctx,
                     "stopped by %s at step %" PRId64 " of %" PRId64 ", with a checkpoint in %s; "
                     "run the same command with --resume%s to go on",
                     signals_name((int)of->stop_signal), step_of(of), of->settings->steps,
                     of->settings->output.directory,
                     asked->mode == OUTPUT_OVERWRITE ? " in place of --overwrite" : "");
    else if (!asked->quiet)
        print_closing(ctx, of, started);
    return (int)of->stop_signal;
}
