/* The command line of `swctl host`. */
#pragma once

#include <stdio.h>

#include "control/config/live_params.h"
#include "pipeline/base/error.h"
#include "pipeline/nic/nic.h"

#define MAX_OWN_FLOWS 1024
#define MAX_SERVED_FLOWS 65536
#define MAX_SETTINGS 256
#define LEAST_FLOW_BPS 10000
#define LONGEST_RTT_PS (60 * PS_PER_S)
#define ENDLESS_MESSAGES UINT64_MAX

/* Written by host_options_parse alone. Its texts are those of argv, and addresses are numbers. */
struct host_options {
    struct device_params device;
    bool wants_help;
    bool wants_json;

    uint32_t address;
    uint32_t netmask;
    uint32_t gateway; /* or 0 */
    struct mac mac;
    uint64_t speed_bps;
    uint32_t slowdown;

    const char *config_path; /* or NULL */
    const char *settings[MAX_SETTINGS];
    unsigned setting_count;

    struct target {
        uint32_t address;
        uint8_t operation; /* enum operation */
    } targets[MAX_OWN_FLOWS];
    unsigned target_count;
    uint32_t queue_pairs; /* for each target */
    uint64_t size_bytes;
    uint64_t messages; /* of each flow, or ENDLESS_MESSAGES */
    uint8_t dscp;

    /* Each may be 0, for none. */
    uint64_t limit_bps;
    uint64_t base_rtt_ps;
    uint32_t served_flows;
    uint64_t timeout_ps;
    uint64_t link_timeout_ps;
};

bool host_options_parse(struct host_options *options, int argc, char **argv, struct error *error);
void host_options_print_help(FILE *out);

/* The neighbor by which it is reached, or 0. */
static inline uint32_t next_hop_to(const struct host_options *options, uint32_t address)
{
    return (address ^ options->address) & options->netmask ? options->gateway : address;
}

const char *address_format(uint32_t address, char text[IP_TEXT_BYTES]);
#define ADDRESS(address) address_format(address, (char[IP_TEXT_BYTES]){""})
