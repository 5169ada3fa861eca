/* The loop of `swctl host`, and when it ends. */
#pragma once

#include "tools/host/host.h"
#include "tools/send/ending.h"

/* For an open port. Fails unless it has done what was asked, however it ends. */
bool host_run(struct host *host, enum ending *ending, struct error *error);
