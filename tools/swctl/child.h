/* One of the switch's processes, from its start until swctl leaves it to itself. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "control/protocol/paths.h"

struct child {
    const struct daemon_paths *daemon;
    const volatile sig_atomic_t *was_interrupted; /* set by a signal handler */
    pid_t pid;                                    /* 0 unless it was started */
    off_t log_start;
};

/*
 * Runs `program` in a session of its own, with no descriptor of ours and its output in its log.
 * Returns once it answers. Whether or not that fails, child_undo ends it.
 */
bool child_start(struct child *child, const char *program, const char *socket, struct error *error);

/* Ends a child that was started. If it had failed by itself, adds how to `cause`. */
void child_undo(struct child *child, struct error *cause);
