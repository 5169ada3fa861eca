/* The steps of importing SONiC's config_db.json, in the order in which they run. */
#pragma once

#include "control/import/sonic/db.h"

#define SONIC_MTU_BYTES 9100 /* of a port, port channel or VLAN that gives none */
#define NO_SUCH_PORT "it names a port that PORT does not have"

struct sonic {
    struct db db;
    enum profile_id chip;
    bool is_spectrum;
    /* For each row of PORTCHANNEL, the port that stands for it. */
    struct sketch_interface **channel_ports;
    uint8_t lossless; /* a bit for each priority */
};

void sonic_read_ports(struct sonic *sonic);
void sonic_read_interfaces(struct sonic *sonic);
void sonic_read_routes(struct sonic *sonic);
void sonic_read_classes(struct sonic *sonic);
void sonic_read_queues(struct sonic *sonic);
void sonic_read_watchdog(struct sonic *sonic);
void sonic_read_buffer(struct sonic *sonic);

/* The port, port channel or VLAN of that name, or NULL. */
struct sketch_interface *sonic_find_interface(struct sonic *sonic, const char *name);

/* What a key such as "Ethernet0,Ethernet4|3-4" stands for. */
struct port_selection {
    struct sketch_interface *ports[MAX_PORTS];
    size_t count;
    uint8_t classes;
    struct sketch_interface pattern; /* takes the keys that each of the ports is to get */
};

/* Judges the row if it names what the switch lacks. False if that leaves nothing. */
bool sonic_select(struct sonic *sonic, struct row *row, bool has_classes,
                  struct port_selection *selection);

/* Steps *number, from 0, through the pattern's classes. False after the last. */
bool selection_next(struct sketch *sketch, struct port_selection *selection, enum sketch_kind kind,
                    unsigned *number, struct target *target);
void selection_apply(struct sketch *sketch, const struct port_selection *selection);

/* Why a table says nothing about packets, or NULL. */
const char *sonic_why_ignored(const char *table);
/* Judges the rows and fields that no step has. */
void sonic_judge_rest(struct db *db);
