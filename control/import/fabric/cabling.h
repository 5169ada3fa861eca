/* An input's nodes and links, cut down to what a fabric can be, and written as [link] sections. */
#pragma once

#include "control/config/labels.h"
#include "control/fabric/spec.h"
#include "control/import/importer.h"

#define FORMATTED(format, value) format(value, (char[UNIT_TEXT_BYTES]){""})

struct cabled_node {
    struct import_place place;
    bool is_switch;
    uint32_t port_count;
    uint32_t part; /* another node of the same connected part, or itself */

    /* cabling_settle writes these. The name is empty if the node is left out. */
    char name[NAME_BYTES];
    uint32_t host;
};

struct cabled_link {
    struct import_place place;
    char *item;
    uint32_t nodes[2];
    uint64_t speed_bps; /* 0 if the input does not say, like the length */
    uint64_t cable_mm;
    double packet_loss;
    bool is_kept;
};

/* All zeros but for `import`, at first. */
struct cabling {
    struct import *import;
    struct labels labels; /* what the input calls each node */
    struct cabled_node *nodes;
    uint32_t node_room;
    uint32_t switch_count;
    struct cabled_link *links;
    uint32_t link_count;
    uint32_t link_room;

    /* After cabling_settle. */
    uint32_t host_count;
    const struct cabled_link *first_host_link;
};

/* Finds the node, or adds it as a switch or a host. */
bool cabling_add_node(struct cabling *cabling, const char *label, bool is_switch,
                      struct import_place place, uint32_t *node);
/* Copies `item`. */
bool cabling_add_link(struct cabling *cabling, struct cabled_link link, const char *item);

/* Leaves out what a fabric cannot have, names the rest, and reports every node and link. */
bool cabling_settle(struct cabling *cabling, const char *file);

/* The keys that begin [fabric]; and later, the sections. */
bool cabling_write_keys(const struct cabling *cabling);
bool cabling_write_links(const struct cabling *cabling);

void cabling_free(struct cabling *cabling);

/* The cable with this delay, or with a report, the nearest that a fabric can have. */
bool cable_for_delay(struct import *import, struct import_place place, const char *item,
                     uint64_t delay_ps, uint64_t *cable_mm);
