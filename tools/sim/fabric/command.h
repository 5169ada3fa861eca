/* `swctl fabric` and its verbs. In each, argv[0] is its own name. */
#pragma once

#include "pipeline/base/error.h"

bool fabric_command(int argc, char **argv, struct error *error);
bool fabric_validate_command(int argc, char **argv, struct error *error); /* `swctl check` */
bool fabric_run_command(int argc, char **argv, struct error *error);
bool fabric_check_command(int argc, char **argv, struct error *error);
bool fabric_sweep_command(int argc, char **argv, struct error *error);
bool fabric_published_command(int argc, char **argv, struct error *error);
