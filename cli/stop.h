// Ctrl-C for the commands that keep what they have found.
#ifndef VV_CLI_STOP_H
#define VV_CLI_STOP_H

#include <signal.h>

// From now on SIGINT, SIGTERM and SIGHUP only set the flag that is returned. Child processes share it.
volatile sig_atomic_t *cli_catch_stop_signals(void);

#endif
