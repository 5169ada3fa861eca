/* Copies a live capture from the switch to a file or a pipe. */
#pragma once

#include "control/protocol/paths.h"

/* The fields of the request `capture_start`. NULL is as empty. */
struct capture_order {
    const char *ports;
    const char *direction;
    const char *filter;
    const char *snap;
    const char *count;
    const char *duration;
    const char *path; /* "-" for standard output */
    bool is_quiet;
};

bool capture_run(const struct switch_paths *paths, const struct capture_order *order,
                 struct error *error);

/* Whether these are the arguments with which Wireshark calls a program in its extcap folder. */
bool is_extcap_call(char *const *arguments);
bool run_extcap(char **arguments, struct error *error);
