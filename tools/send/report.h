/* What `swctl send` prints at its end. */
#pragma once

#include "tools/send/run.h"

/* As JSON, if the adapter's options ask for that. */
bool send_report_print(const struct adapter *adapter, enum ending ending, FILE *out,
                       struct error *error);
