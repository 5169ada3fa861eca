/* Warnings on standard error. Users reach every tool through swctl, so each signs as that. */
#pragma once

#include "control/config/config.h"

void print_warning(const char *message);

extern const struct warning_sink printed_warnings;
