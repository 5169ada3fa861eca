/* What the readers of the HPCC simulator's three files share. */
#pragma once

#include "control/import/fabric/cabling.h"
#include "control/import/fabric/rows.h"
#include "control/import/fabric/traffic.h"

struct hpcc_setting;

struct hpcc {
    struct import *import;
    struct cabling cabling;
    uint64_t node_count; /* as declared */
    struct imported_traffic traffic;
    uint8_t priorities;            /* a bit for each that a flow has */
    struct hpcc_setting *settings; /* NULL without a configuration */
    uint32_t payload_bytes;
};

/* Each starts on its file's first row. The topology comes first, and the configuration last. */
bool hpcc_read_topology(struct hpcc *hpcc, struct rows *rows);
bool hpcc_read_flows(struct hpcc *hpcc, struct rows *rows);
bool hpcc_read_config(struct hpcc *hpcc, struct rows *rows);

/* Goes on in [fabric], and reports every setting. */
bool hpcc_write_config(struct hpcc *hpcc);
void hpcc_free_config(struct hpcc *hpcc);

/* NULL if the fabric has no such node. */
const struct cabled_node *hpcc_find_node(const struct hpcc *hpcc, uint64_t id);

/* The keys of an event that spoils bits so as to lose this share of full packets. */
bool hpcc_write_loss(const struct hpcc *hpcc, struct import_place place, double packet_loss);

/* The sections that make each priority in use lossless. */
bool hpcc_write_priorities(const struct hpcc *hpcc);

/* The priorities in use, and 3 in any case, as a header lists them. */
#define PRIORITY_LIST(hpcc) hpcc_list_priorities(hpcc, (char[2 * PRIORITY_COUNT]){""})
const char *hpcc_list_priorities(const struct hpcc *hpcc, char text[2 * PRIORITY_COUNT]);
