#include "app/cli/signals.h"

#include <signal.h>
#include <sys/resource.h>

#include "runtime/context.h"

static const struct {
    int number;
    const char *name;
} STOPS[] = {{SIGINT, "SIGINT"},   {SIGTERM, "SIGTERM"}, {SIGHUP, "SIGHUP"},
             {SIGXCPU, "SIGXCPU"}, {SIGUSR1, "SIGUSR1"}, {SIGUSR2, "SIGUSR2"}};

static volatile sig_atomic_t noted;

static void note(int number) { noted = number; }

/* Under nohup, SIGHUP starts out ignored. MPI's library UCX takes it over as it loads, so this
 * looks before any library starts. */
static bool under_nohup;

static void look_for_nohup(void) {
    struct sigaction hangup;
    under_nohup = sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN;
}

__attribute__((used, section(".preinit_array"))) static void (*const LOOK)(void) = look_for_nohup;

void signals_ignore(void) {
    signal(SIGPIPE, SIG_IGN);
    if (under_nohup)
        signal(SIGHUP, SIG_IGN);
}

void signals_catch(void) {
    struct sigaction action = {.sa_handler = note, .sa_flags = SA_RESTART};
    sigemptyset(&action.sa_mask);
    for (int i = 0; i < LENGTH_OF(STOPS); i++)
        if (STOPS[i].number != SIGHUP || !under_nohup)
            sigaction(STOPS[i].number, &action, NULL);
}

int signals_noted(void) { return noted; }

const char *signals_name(int number) {
    int i = 0;
    while (i + 1 < LENGTH_OF(STOPS) && STOPS[i].number != number)
        i++;
    return STOPS[i].name;
}

void signals_end_by(int number) {
    if (number == 0)
        return;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* SIGXCPU would dump core */
    signal(number, SIG_DFL);
    raise(number);
}
