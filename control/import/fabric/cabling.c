#include "control/import/fabric/cabling.h"

#include <stdlib.h>

#include "control/config/text.h"
#include "control/config/values_fabric.h"
#include "pipeline/base/wire.h"

bool cable_for_delay(struct import *import, struct import_place place, const char *item,
                     uint64_t delay_ps, uint64_t *cable_mm)
{
    uint64_t exact_mm = delay_ps / CABLE_PS_PER_MM;

    *cable_mm = RTE_MIN(RTE_MAX(exact_mm, (uint64_t)MIN_FABRIC_CABLE_MM), MAX_CABLE_MM);
    return *cable_mm == exact_mm ||
           import_note(import, IMPORT_UNSUPPORTED, place, item,
                       "a link's delay cannot be %s than %s, and is that instead",
                       exact_mm < *cable_mm ? "less" : "more",
                       FORMATTED(duration_format, *cable_mm * CABLE_PS_PER_MM));
}

bool cabling_add_node(struct cabling *cabling, const char *label, bool is_switch,
                      struct import_place place, uint32_t *node)
{
    struct import *import = cabling->import;
    uint32_t count = cabling->labels.count;

    if (!GROW(cabling->nodes, count, cabling->node_room, import->error) ||
        !labels_add(&cabling->labels, label, node, import->error))
        return false;
    if (*node < count)
        return true;
    cabling->nodes[count] =
        (struct cabled_node){.place = place, .is_switch = is_switch, .part = count};
    cabling->switch_count += is_switch;
    return (cabling->switch_count <= MAX_SWITCHES &&
            count + 1 - cabling->switch_count <= MAX_HOSTS) ||
           import_refuse(import, place, "a fabric has at most %d hosts and %d switches", MAX_HOSTS,
                         MAX_SWITCHES);
}

bool cabling_add_link(struct cabling *cabling, struct cabled_link link, const char *item)
{
    struct import *import = cabling->import;

    if (cabling->link_count == MAX_LINKS)
        return import_refuse(import, link.place, "a fabric has at most %d links", MAX_LINKS);
    if (!GROW(cabling->links, cabling->link_count, cabling->link_room, import->error))
        return false;
    link.item = strndup(item, EXCERPT_BYTES);
    cabling->links[cabling->link_count++] = link;
    return link.item || FAIL_NO_MEMORY(import->error);
}

static uint32_t part_of(struct cabled_node *nodes, uint32_t node)
{
    while (nodes[node].part != node)
        node = nodes[node].part = nodes[nodes[node].part].part;
    return node;
}

static bool note_link(const struct cabling *cabling, const struct cabled_link *link,
                      enum import_verdict verdict, const char *detail)
{
    return import_note(cabling->import, verdict, link->place, link->item, "%s", detail);
}

static bool plug_in(struct cabling *cabling, struct cabled_link *link)
{
    struct cabled_node *nodes = cabling->nodes;
    struct cabled_node *a = &nodes[link->nodes[0]], *b = &nodes[link->nodes[1]];

    if (a == b)
        return note_link(cabling, link, IMPORT_IGNORED,
                         "no route uses a link from a node to itself");
    if (!a->is_switch && !b->is_switch)
        return note_link(cabling, link, IMPORT_UNSUPPORTED,
                         "a link between two hosts, which is left out");
    if ((!a->is_switch && a->port_count) || (!b->is_switch && b->port_count))
        return note_link(cabling, link, IMPORT_UNSUPPORTED,
                         "a host has one link, so only its first is kept");
    for (unsigned side = 0; side < 2; side++)
        if (++nodes[link->nodes[side]].port_count > MAX_PORTS)
            return import_refuse(cabling->import, link->place,
                                 "switch %s has more than %d links, which is the most",
                                 EXCERPT(cabling->labels.items[link->nodes[side]]), MAX_PORTS);
    link->is_kept = true;

    uint32_t part = part_of(nodes, link->nodes[0]);

    nodes[part_of(nodes, link->nodes[1])].part = part;
    return true;
}

/* The one with the most hosts. It counts them in `host`. */
static uint32_t find_main_part(struct cabling *cabling)
{
    struct cabled_node *nodes = cabling->nodes;
    uint32_t main_part = NO_ITEM;

    for (uint32_t node = 0; node < cabling->labels.count; node++) {
        uint32_t part = part_of(nodes, node);

        if (!nodes[node].is_switch && ++nodes[part].host > cabling->host_count) {
            cabling->host_count = nodes[part].host;
            main_part = part;
        }
    }
    return main_part;
}

static bool is_fit_name(const char *name)
{
    struct error unused;

    return name_check(name, &unused) && strlen(name) <= MAX_SWITCH_NAME_LETTERS &&
           !looks_like_host(name);
}

/* Its label if that will do, else with dashes for what a name cannot hold, else a number. */
static bool name_switch(struct cabling *cabling, uint32_t node, struct labels *taken)
{
    const char *label = cabling->labels.items[node];
    char *name = cabling->nodes[node].name;
    uint32_t item;

    (void)snprintf(name, NAME_BYTES, "%s%s", is_digit(label[0]) ? "switch" : "", label);
    for (char *at = name; *at; at++)
        if (!strchr(LETTERS DIGITS "_-.", *at))
            *at = '-';
    for (uint32_t number = node;
         !is_fit_name(name) || labels_find(taken, name) != NO_ITEM ||
         (strcmp(name, label) != 0 && labels_find(&cabling->labels, name) != NO_ITEM);
         number += cabling->labels.count)
        (void)snprintf(name, NAME_BYTES, "switch-%u", number);
    return labels_add(taken, name, &item, cabling->import->error);
}

static bool note_node(const struct cabling *cabling, uint32_t index)
{
    const struct cabled_node *node = &cabling->nodes[index];
    const char *label = cabling->labels.items[index];
    char item[EXCERPT_BYTES + NAME_BYTES + sizeof(", as ")];

    if (!node->name[0])
        return import_note(cabling->import, node->port_count ? IMPORT_UNSUPPORTED : IMPORT_IGNORED,
                           node->place, label, "%s",
                           node->port_count ? "no way leads to it from most of the hosts"
                                            : "a node with no link in the fabric");
    (void)snprintf(item, sizeof(item), strcmp(label, node->name) ? "%s, as %s" : "%s",
                   EXCERPT(label), node->name);
    return import_note(cabling->import, IMPORT_APPLIED, node->place, item, "a %s",
                       node->is_switch ? "switch" : "host");
}

static int compare_labels(const void *left, const void *right, void *labels)
{
    char **items = labels;

    return strverscmp(items[*(const uint32_t *)left], items[*(const uint32_t *)right]);
}

/* Hosts are numbered in the order of their labels, with server9 before server10. */
static bool name_nodes(struct cabling *cabling, uint32_t main_part)
{
    uint32_t count = cabling->labels.count, host = 0;
    uint32_t *order = calloc(count, sizeof(*order));
    struct labels taken = {0};
    bool ok = true;

    if (!order)
        return FAIL_NO_MEMORY(cabling->import->error);
    for (uint32_t index = 0; index < count; index++)
        order[index] = index;
    qsort_r(order, count, sizeof(*order), compare_labels, cabling->labels.items);
    for (uint32_t index = 0; ok && index < count; index++) {
        struct cabled_node *node = &cabling->nodes[order[index]];
        bool is_kept = part_of(cabling->nodes, order[index]) == main_part;

        if (is_kept && node->is_switch) {
            ok = name_switch(cabling, order[index], &taken);
        } else if (is_kept) {
            node->host = host++;
            (void)snprintf(node->name, NAME_BYTES, "host%u", node->host);
        }
        ok = ok && note_node(cabling, order[index]);
    }
    labels_free(&taken);
    free(order);
    return ok;
}

bool cabling_settle(struct cabling *cabling, const char *file)
{
    for (uint32_t index = 0; index < cabling->link_count; index++)
        if (!plug_in(cabling, &cabling->links[index]))
            return false;

    uint32_t main_part = find_main_part(cabling);

    if (cabling->host_count < 2)
        return import_refuse(cabling->import, (struct import_place){file, 0},
                             "a fabric needs two hosts that switches join, and there are none");
    if (!name_nodes(cabling, main_part))
        return false;
    for (uint32_t index = 0; index < cabling->link_count; index++) {
        struct cabled_link *link = &cabling->links[index];
        const struct cabled_node *a = &cabling->nodes[link->nodes[0]];

        if (!link->is_kept)
            continue;
        link->is_kept = a->name[0];
        if (!(link->is_kept ? note_link(cabling, link, IMPORT_APPLIED, "a link")
                            : note_link(cabling, link, IMPORT_UNSUPPORTED,
                                        "no way leads to it from most of the hosts")))
            return false;
        if (link->is_kept && !cabling->first_host_link &&
            !(a->is_switch && cabling->nodes[link->nodes[1]].is_switch))
            cabling->first_host_link = link;
    }
    return true;
}

void cabling_free(struct cabling *cabling)
{
    for (uint32_t index = 0; index < cabling->link_count; index++)
        free(cabling->links[index].item);
    free(cabling->links);
    free(cabling->nodes);
    labels_free(&cabling->labels);
}
