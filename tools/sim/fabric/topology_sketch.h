/* One plane as a list of links, from which topology_build makes the nodes and ports of them all. */
#pragma once

#include "tools/sim/fabric/topology.h"

struct sketch_switch {
    char name[NAME_BYTES];
    uint32_t port_count;
    bool starts_pod; /* so that the addresses from here on begin a larger block */
};

/* A host is named by its number, and a switch by its index plus this. */
#define SKETCH_SWITCH MAX_HOSTS

struct sketch_link {
    uint32_t nodes[2];
    uint8_t numbers[2]; /* of a site's ports, which are then at `indices`; else 0 */
    uint8_t indices[2];
    uint64_t speed_bps;
    uint64_t cable_mm;
};

/* A switch's ports are in the order of its links. Every host has one link, to a switch. */
struct sketch {
    uint32_t host_count;
    uint32_t switch_count;
    uint32_t link_count;
    struct sketch_switch *switches;
    struct sketch_link *links;
};

/* Each starts from all zeros. The caller frees both arrays, also after a failure. */
bool sketch_draw(struct sketch *sketch, const struct topology_spec *spec, struct error *error);
bool sketch_read(struct sketch *sketch, const struct topology_spec *spec, struct error *error);
bool sketch_site(struct sketch *sketch, const struct topology_spec *spec, struct error *error);

/* Gives each link without a speed or a length that of its tier. */
bool sketch_apply_tiers(struct sketch *sketch, const struct tier_spec *tiers, struct error *error);

/* Whether so many of each in one plane are within the limits. The error has no place. */
bool sketch_check_counts(uint64_t hosts, uint64_t switches, uint64_t links, uint32_t planes,
                         struct error *error);

/* The number in a name such as "host12", at most MAX_HOSTS; NO_NODE for any other name. */
uint32_t host_of_name(const char *name);
