/* What `swctl host` prints at its end. */
#pragma once

#include "tools/host/run.h"

/* As JSON, if the host's options ask for that. */
bool host_report_print(const struct host *host, enum ending ending, FILE *out, struct error *error);
