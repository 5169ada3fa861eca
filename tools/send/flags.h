/* The command line of a tool that takes one DEVICE. */
#pragma once

#include <getopt.h>

#include "control/config/text.h"
#include "control/config/values.h"

#define CHOICES(...) .choices = ((const struct choice[]){__VA_ARGS__, {0}})
#define LONGEST_TIMEOUT_PS (30 * PS_PER_DAY)
#define FIRST_OWN_FLAG 256

struct flags {
    const struct key *keys; /* options that are read like keys, into `options` */
    size_t key_count;
    const struct option *others; /* numbered from FIRST_OWN_FLAG, and ended by an empty one */
    bool (*take_other)(void *options, int option, const char *value, struct error *error);
    void *options;
    struct device_params *device;
    bool *wants_help;
    const char *hint; /* for a second word that is no option */
};

/* The device has to be there, unless help is wanted. */
bool flags_parse(const struct flags *flags, int argc, char **argv, struct error *error);

/* Puts the option and its value before the error's cause, and returns false. */
bool flags_blame(const char *name, const char *value, struct error *error);
