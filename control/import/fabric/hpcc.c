/* Imports the HPCC simulator's topology, flows and configuration, which come in any order. */
#include "control/import/fabric/hpcc.h"

#include <math.h>
#include <stdlib.h>

#include "control/import/formats.h"

#define ROCE_PRIORITY 3
#define FRAME_OVERHEAD_BYTES 58 /* Ethernet, IPv4, UDP, BTH and ICRC */

enum file_kind {
    FILE_TOPOLOGY,
    FILE_FLOWS,
    FILE_CONFIG,
    FILE_KIND_COUNT,
};

static const struct {
    const char *noun;
    bool (*read)(struct hpcc *hpcc, struct rows *rows);
} kinds[] = {
    [FILE_TOPOLOGY] = {"topology", hpcc_read_topology},
    [FILE_FLOWS] = {"flow file", hpcc_read_flows},
    [FILE_CONFIG] = {"configuration", hpcc_read_config},
};

static const struct import_place nowhere;

/* Moves to the first row, and finds the file's kind by it. */
static bool identify(struct rows *rows, struct rows *files[FILE_KIND_COUNT])
{
    if (!rows_next(rows))
        return !rows->has_failed &&
               import_refuse(rows->import, (struct import_place){rows->place.file, 0},
                             "it is empty");

    size_t word_count = rows_words_left(rows);
    enum file_kind kind = !is_digit(rows->text[0]) ? FILE_CONFIG
                          : word_count == 1        ? FILE_FLOWS
                                                   : FILE_TOPOLOGY;

    if (kind == FILE_TOPOLOGY ? word_count != 3
                              : kind == FILE_CONFIG && !strchr(LETTERS, rows->text[0]))
        return ROW_REFUSE(rows,
                          "%s: expected the counts of nodes, switches and links; the count of "
                          "flows; or a setting such as CC_MODE 3",
                          EXCERPT(rows->text));
    if (files[kind])
        return ROW_REFUSE(rows, "this starts a %s, and %s is one already", kinds[kind].noun,
                          files[kind]->place.file);
    files[kind] = rows;
    return true;
}

const char *hpcc_list_priorities(const struct hpcc *hpcc, char text[2 * PRIORITY_COUNT])
{
    char *end = text;

    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++) {
        if (priority == ROCE_PRIORITY || hpcc->priorities & 1U << priority) {
            *end++ = (char)('0' + priority);
            *end++ = ',';
        }
    }
    end[-1] = '\0';
    return text;
}

/* Every priority is lossless there, and the preset makes only one so. */
static bool write_priority(struct import *import, unsigned priority)
{
    /* Group 0 has the lossy priorities. */
    unsigned group = priority ?: ROCE_PRIORITY;

    return import_section(import, nowhere, "priority %u", priority) &&
           import_key(import, nowhere, "group", "%u", group) &&
           import_key(import, nowhere, "queue", "%u", priority) &&
           import_key(import, nowhere, "pfc", "on") &&
           (group == ROCE_PRIORITY ||
            (import_section(import, nowhere, "priority-group %u", group) &&
             import_key(import, nowhere, "pool", "roce-ingress") &&
             import_key(import, nowhere, "alpha", "1"))) &&
           import_section(import, nowhere, "queue %u", priority) &&
           import_key(import, nowhere, "pool", "roce-egress") &&
           import_key(import, nowhere, "alpha", "inf") && import_key(import, nowhere, "ecn", "on");
}

bool hpcc_write_priorities(const struct hpcc *hpcc)
{
    for (unsigned priority = 0; priority < PRIORITY_COUNT; priority++)
        if (priority != ROCE_PRIORITY && hpcc->priorities & 1U << priority &&
            !write_priority(hpcc->import, priority))
            return false;
    return true;
}

bool hpcc_write_loss(const struct hpcc *hpcc, struct import_place place, double packet_loss)
{
    double bits = 8.0 * (hpcc->payload_bytes + FRAME_OVERHEAD_BYTES);

    return import_key(hpcc->import, place, "action", "errors") &&
           import_key(hpcc->import, place, "bit_error_rate", "%.3g",
                      fmin(fmax(-expm1(log1p(-packet_loss) / bits), 1e-18), 0.01));
}

/* After the configuration's event for all links, which these override. */
static bool write_losses(const struct hpcc *hpcc)
{
    const struct cabling *cabling = &hpcc->cabling;

    for (uint32_t index = 0; index < cabling->link_count; index++) {
        const struct cabled_link *link = &cabling->links[index];

        if (link->is_kept && link->packet_loss > 0 &&
            !(import_section(hpcc->import, link->place, "event errors%u", index + 1) &&
              import_key(hpcc->import, link->place, "link", "%s %s",
                         cabling->nodes[link->nodes[0]].name,
                         cabling->nodes[link->nodes[1]].name) &&
              hpcc_write_loss(hpcc, link->place, link->packet_loss)))
            return false;
    }
    return true;
}

static bool write_fabric(struct hpcc *hpcc)
{
    return cabling_write_keys(&hpcc->cabling) &&
           import_key(hpcc->import, nowhere, "balance", "hash") &&
           import_key(hpcc->import, nowhere, "weighted", "off") &&
           (hpcc->settings ? hpcc_write_config(hpcc)
                           : traffic_write_time_limit(&hpcc->traffic, hpcc->import) &&
                                 hpcc_write_priorities(hpcc)) &&
           import_section(hpcc->import, nowhere, "switch") &&
           import_key(hpcc->import, nowhere, "latency", "0ns") && write_losses(hpcc) &&
           cabling_write_links(&hpcc->cabling) && traffic_write(&hpcc->traffic, hpcc->import);
}

static bool read_files(struct import *import, const struct import_input *inputs, size_t count)
{
    struct hpcc hpcc = {import, .cabling = {import}, .payload_bytes = MAX_PAYLOAD_BYTES};
    struct rows rows[FILE_KIND_COUNT] = {0};
    struct rows *files[FILE_KIND_COUNT] = {0};
    bool ok = true;

    for (size_t index = 0; ok && index < count; index++)
        ok = rows_open(&rows[index], import, &inputs[index]) && identify(&rows[index], files);
    if (ok && !files[FILE_TOPOLOGY])
        ok = import_refuse(import, (struct import_place){inputs[0].name, 0},
                           "give a topology file too. Its first line has the counts of nodes, "
                           "switches and links");
    for (unsigned kind = 0; ok && kind < FILE_KIND_COUNT; kind++)
        ok = !files[kind] || (kinds[kind].read(&hpcc, files[kind]) && !files[kind]->has_failed);
    ok = ok && write_fabric(&hpcc);
    for (unsigned index = 0; index < FILE_KIND_COUNT; index++)
        ok = rows_close(&rows[index], ok);
    hpcc_free_config(&hpcc);
    cabling_free(&hpcc.cabling);
    free(hpcc.traffic.flows);
    return ok;
}

const struct import_format import_hpcc = {
    .name = "hpcc",
    .help = "The HPCC simulator's topology file, and perhaps its flows and config.txt",
    .purpose = FOR_FABRIC,
    .max_inputs = FILE_KIND_COUNT,
    .read = read_files,
};
