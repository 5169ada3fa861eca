/* Ports as a command line names them: "swp1", "swp1-4,swp7", or "all". */
#pragma once

#include "pipeline/base/error.h"
#include "pipeline/params.h"

#define PORT_LIST_BYTES 256
#define ALL_PORTS "all"

bool port_list_has(const char *list, const char *port);

/* Whether the list is short enough, and every port that it names is among `names`. */
bool port_list_check(const char *list, const char *const *names, size_t count, struct error *error);
bool port_list_check_in(const char *list, const struct switch_params *params, struct error *error);
