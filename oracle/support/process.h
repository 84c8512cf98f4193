// Child processes, and telling a fault of ours from what the system did to a process: a lack of memory,
// processes or descriptors, or a signal from outside. For programs only; the libraries never end their host.
#ifndef VV_ORACLE_SUPPORT_PROCESS_H
#define VV_ORACLE_SUPPORT_PROCESS_H

#include "ir/arena.h"

#include <sys/time.h>
#include <sys/types.h>

// Like strerror, but for a lack it names what ran out, and the limit to look at.
const char *vv_error_text(int error);

// For a refusal, in errno, that there is no way around. Prints "cannot ACTION: ..." and exits with status 2.
// A child from vv_start_child leaves the message to its parent; see vv_outside_cause.
_Noreturn void vv_give_up(const char *action);
// The same for a reason that is not in errno.
_Noreturn void vv_give_up_because(const char *action, const char *reason);

// From now on, a crash that follows from a lack of memory ends as in vv_give_up. An arena, Z3 and
// the C++ runtime have no other way to report one, and all of them leave errno as the system set it.
void vv_watch_for_shortage(void);

// Starts one of setitimer's timers, for one signal. 0 seconds stop it.
void vv_set_timer(unsigned which, double seconds);

// Like fork. The child is killed when this process ends, however that happens, and it watches for shortage.
pid_t vv_start_child(void);
// What ended the child if that was a lack or a signal from outside. NULL if it crashed or ended by itself.
const char *vv_outside_cause(VvArena *arena, int wait_status);

// Zeroed memory that later children share with this process. Gives up if there is none.
void *vv_map_shared(size_t bytes);
void vv_unmap_shared(void *memory, size_t bytes);

#endif
