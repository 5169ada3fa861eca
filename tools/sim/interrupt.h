/* Turns the signals that would end a run into a failure, so that it can clear up first. */
#pragma once

#include "pipeline/base/error.h"

/* Also makes a closed pipe and a file size limit fail the write, instead of ending the process. */
bool interrupt_catch(struct error *error);

/* As if SIGTERM had come, which ends a run on another thread. */
void interrupt_request(void);

/* Fails once a signal has come. */
bool interrupt_check(struct error *error);

/* If a signal has come, ends the process by it, which is how a shell learns to stop its script. */
void interrupt_deliver(void);
