/* The signals that ask a simulation to stop. */
#ifndef SILT_APP_CLI_SIGNALS_H
#define SILT_APP_CLI_SIGNALS_H

/* Ignores those that must not end a run: a closed pipe, and a hangup under nohup. */
void signals_ignore(void);

/* From here on they are only noted. */
void signals_catch(void);

/* The latest one, or 0. */
int signals_noted(void);

const char *signals_name(int number);

/* A shell stops its own script only if the program dies of the signal. 0 does nothing. */
void signals_end_by(int number);

#endif
