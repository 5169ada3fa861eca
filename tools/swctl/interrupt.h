/* For a command that runs until it is interrupted, and must then finish its work. */
#pragma once

#include <stdbool.h>

/* From now on SIGINT, SIGTERM and SIGHUP wait to be asked for, and a closed pipe is only EPIPE. */
void interrupts_hold(void);

/* Waits up to so long. True, now and ever after, once one has come or `fd` has lost its reader. */
bool interrupted_within(unsigned milliseconds, int fd);
