/* The command line of `swctl send`. */
#pragma once

#include <stdio.h>

#include "control/config/live_params.h"
#include "pipeline/params.h"

#define FOR_EVER UINT64_MAX

/* Written by send_options_parse alone. Its texts are those of argv. */
struct send_options {
    struct device_params device;
    const char *in_path;  /* or NULL */
    const char *out_path; /* or NULL */
    bool wants_help;
    bool wants_json;

    /* Sending. */
    uint64_t speed_bps; /* 0 for no limit */
    uint64_t rounds;    /* or FOR_EVER */
    bool keeps_times;
    uint8_t obeys_credit;

    /* Receiving. */
    uint8_t lane_count;
    uint32_t lane_buffer_bytes;
    uint64_t drain_bps[MAX_DATA_LANES]; /* or DRAIN_AT_ONCE */
    uint64_t wanted_packets;            /* 0 for no number */

    /* For a subnet manager. The first three may be empty or 0. */
    char name[NAME_BYTES];
    uint64_t guid;
    uint16_t lid;
    bool is_managed; /* it sends nothing until its port is active */

    /* Both may be 0, for none. */
    uint64_t timeout_ps;
    uint64_t link_timeout_ps;
};

bool send_options_parse(struct send_options *options, int argc, char **argv, struct error *error);
void send_options_print_help(FILE *out);

/* Whether only a timeout or an interrupt ends the run. */
static inline bool send_is_endless(const struct send_options *options)
{
    return !options->wanted_packets &&
           (!options->in_path || options->out_path || options->rounds == FOR_EVER);
}
