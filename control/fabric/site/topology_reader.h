/* What the readers of ibnetdiscover's two forms share. It lasts for one file. */
#pragma once

#include "control/fabric/site/reading.h"

struct topology_reader {
    struct inventory *inventory;
    struct mention here;
    struct error *error;

    /* In the form with a record for each node. */
    site_end_t node; /* whose record this is, or 0 */
    struct fact next_guid;
    uint64_t next_system_guid;
    uint64_t next_device_id;
    struct hash_index listed_ends; /* those with a line in their own node's record */
    bool has_records;
};

/* The line at hand says this. */
static inline bool reader_note(struct topology_reader *reader, site_end_t end, enum fact_kind kind,
                               uint64_t value)
{
    return inventory_note(reader->inventory, end, kind, (struct fact){value, reader->here},
                          reader->error);
}

/* Finds or adds a node, and gives its port 0. An ID such as S-0002c90300a1b2c0 has its GUID. */
bool reader_meet_node(struct topology_reader *reader, const char *id, site_end_t *node);

/* Gives a node's port, from 1. Refuses one that its record does not allow. */
bool reader_meet_port(struct topology_reader *reader, site_end_t node, uint64_t number,
                      site_end_t *end);

/* Gives the node this many ports, unless it has more. */
bool reader_widen(struct topology_reader *reader, site_end_t node, unsigned port_count);

/* Each is 0 where the file does not know. */
struct site_rate {
    uint64_t width;
    enum site_speed speed;
};

/* Reads "4xNDR", "4x NDR", "4x???" or "??SDR". */
bool take_rate(const char **at, struct site_rate *rate);

bool reader_note_link(struct topology_reader *reader, site_end_t near, site_end_t far,
                      struct site_rate rate);

/* The first is for a line of `ibnetdiscover --ports`, and the second for any other. */
bool reader_take_port_row(struct topology_reader *reader, const char *line);
bool reader_take_record_line(struct topology_reader *reader, const char *line);

/* Refuses a node that has no record, and a cable that only one of its ends lists. */
bool reader_check_records(struct topology_reader *reader);
