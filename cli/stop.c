#include "cli/stop.h"

#include "oracle/support/process.h"

static volatile sig_atomic_t *stop;

static void on_stop_signal(int number) {
    (void)number;
    *stop = 1;
}

volatile sig_atomic_t *cli_catch_stop_signals(void) {
    stop = vv_map_shared(sizeof *stop);
    struct sigaction action = {.sa_handler = on_stop_signal, .sa_flags = SA_RESTART};
    (void)sigaction(SIGINT, &action, NULL);
    (void)sigaction(SIGTERM, &action, NULL);
    // Under nohup it stays ignored.
    struct sigaction former;
    if (sigaction(SIGHUP, NULL, &former) == 0 && former.sa_handler != SIG_IGN)
        (void)sigaction(SIGHUP, &action, NULL);
    return stop;
}
