/* The steps of importing Cumulus Linux's `nv set` commands, in the order in which they run. */
#pragma once

#include "control/import/nvue/tree.h"

#define SUPERSEDED "a later command repeats, replaces or removes it"

enum roce_mode {
    ROCE_LOSSLESS,
    ROCE_LOSSY,
    ROCE_SINGLE_POOL,
    ROCE_OFF
};

struct nvue {
    struct sketch sketch;
    struct tree tree;
    struct node *interfaces;
    struct node *qos;
    /* By each port's index. Either may be NULL; a port that stands for a bond has both. */
    struct node *port_nodes[MAX_PORTS];
    struct node *bond_nodes[MAX_PORTS];
    enum roce_mode roce;
    uint8_t queue_of[PRIORITY_COUNT];
    uint8_t group_of[PRIORITY_COUNT];
    uint8_t lossless; /* priorities */
};

/* Fills the tree. */
void nvue_read_commands(struct nvue *nvue, const struct import_input *inputs, size_t count);
void nvue_read_ports(struct nvue *nvue);
void nvue_read_bridge(struct nvue *nvue);
void nvue_read_routing(struct nvue *nvue);
void nvue_read_classes(struct nvue *nvue);
void nvue_read_flow_control(struct nvue *nvue);
void nvue_read_queues(struct nvue *nvue);
void nvue_read_buffer(struct nvue *nvue);
/* Judges the commands that no step has. */
void nvue_judge_rest(struct nvue *nvue);

/* The port, bond or VLAN interface of that name, or NULL. */
struct sketch_interface *nvue_find_interface(struct nvue *nvue, const char *name);
/* Reads `link state` and `link mtu`. */
void nvue_read_link(struct nvue *nvue, struct node *node, struct sketch_interface *interface);

/* A port's profile of one kind, such as "pfc". */
struct profile_choice {
    struct node *profile; /* NULL if nothing is set in it */
    struct node *binding; /* NULL if the port is left to default-global */
    bool is_global;
};

struct profile_choice nvue_profile(struct nvue *nvue, size_t port, const char *kind);
