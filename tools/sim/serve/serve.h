/* The commands for a fabric that is held open. Each takes its arguments from its own verb on. */
#pragma once

#include "pipeline/base/error.h"

bool fabric_serve_command(int argc, char **argv, struct error *error);
bool fabric_report_command(int argc, char **argv, struct error *error);
bool fabric_rerun_command(int argc, char **argv, struct error *error);
bool fabric_link_command(int argc, char **argv, struct error *error);
bool ib_command(int argc, char **argv, struct error *error);
