/* `swctl gen`: writes a capture of described packets. */
#pragma once

#include "pipeline/base/error.h"

/* argv[0] is the command's name. */
bool gen_command(int argc, char **argv, struct error *error);
