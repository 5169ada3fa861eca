/* What `swctl trace` is asked, and the three places in which it can find the answer. */
#pragma once

#include <jansson.h>

#include "pipeline/base/error.h"

struct trace_request {
    const char *port;
    char *words; /* that describe the packet, or NULL for a real one */
    const char *filter;
    uint64_t packet; /* which of those that fit, from 1 */
    uint64_t timeout_ps;
    const char *socket;
    const char *config_path;
    const char **settings;
    size_t setting_count;
    char **replay_arguments; /* those after --replay, or NULL */
    int replay_argument_count;
};

/* Each returns the trace as JSON, or NULL. */
json_t *trace_in_running_switch(const struct trace_request *request, struct error *error);
json_t *trace_in_configuration(const struct trace_request *request, struct error *error);
json_t *trace_in_replay(const struct trace_request *request, struct error *error);

struct built;
struct mac;

/* The described packet, for a switch with this MAC and mode. The caller frees it. */
struct built *trace_build(const struct trace_request *request, const struct mac *router,
                          bool is_infiniband, struct error *error);

/* argv[0] is the command's name. */
bool trace_command(int argc, char **argv, struct error *error);
