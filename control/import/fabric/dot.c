/* Imports a topology.dot, as Cumulus Linux and NVIDIA Air have it. */
#include "control/import/fabric/dot.h"

#include <stdlib.h>
#include <strings.h>

#include "control/config/values_fabric.h"
#include "control/import/fabric/cabling.h"
#include "control/import/fabric/traffic.h"
#include "control/import/formats.h"

#define END_BYTES (2 * DOT_MAX_TEXT_BYTES + 2)
#define ITEM_BYTES (4 * EXCERPT_BYTES)

enum role {
    ROLE_UNKNOWN,
    ROLE_HOST,
    ROLE_LEAF,
    ROLE_SWITCH,
    ROLE_MANAGEMENT,
    ROLE_FAKE
};

/* The first that a function holds, or else a name or an operating system. */
static const struct {
    const char *word;
    enum role role;
} clues[] = {
    {"oob", ROLE_MANAGEMENT},  {"mgmt", ROLE_MANAGEMENT}, {"fake", ROLE_FAKE},
    {"leaf", ROLE_LEAF},       {"spine", ROLE_SWITCH},    {"switch", ROLE_SWITCH},
    {"server", ROLE_HOST},     {"host", ROLE_HOST},       {"storage", ROLE_HOST},
    {"gpu", ROLE_HOST},        {"dgx", ROLE_HOST},        {"hgx", ROLE_HOST},
    {"tor", ROLE_LEAF},        {"exit", ROLE_SWITCH},     {"border", ROLE_SWITCH},
    {"internet", ROLE_SWITCH}, {"core", ROLE_SWITCH},     {"router", ROLE_SWITCH},
    {"compute", ROLE_HOST},    {"cumulus", ROLE_SWITCH},  {"sonic", ROLE_SWITCH},
};

struct device {
    enum role role;
    bool has_switch_ports;
    bool has_host_ports;
    uint32_t link_count;
};

struct topology_reader {
    struct import *import;
    struct dot_file file;
    struct cabling cabling;
    struct device *devices; /* by AGSEQ */
    Agedge_t **edges;       /* in the order of the file */
    uint32_t edge_count;
    struct labels ports;
    uint32_t *port_edges; /* the edge that has each of `ports` */
};

static Agnode_t *node_at(Agedge_t *edge, unsigned side)
{
    return side ? aghead(edge) : agtail(edge);
}

/* In any letter case. Empty if it is not given. */
static const char *attribute_of(void *object, int kind, const char *name)
{
    for (Agsym_t *symbol = NULL; (symbol = agnxtattr(agroot(object), kind, symbol));)
        if (strcasecmp(symbol->name, name) == 0 && agxget(object, symbol)[0])
            return agxget(object, symbol);
    return "";
}

static const char *port_at(Agedge_t *edge, unsigned side)
{
    return attribute_of(edge, AGEDGE, side ? "headport" : "tailport");
}

static struct device *device_of(const struct topology_reader *reader, Agnode_t *node)
{
    return &reader->devices[AGSEQ(node)];
}

/* A clue starts a word, so that "tor" is not found in "monitor"; but "superspine" is a spine. */
static enum role role_in(const char *text)
{
    for (size_t index = 0; index < COUNT_OF(clues); index++) {
        const char *found = strcasestr(text, clues[index].word);

        if (found &&
            (strlen(clues[index].word) > 3 || found == text || !strchr(LETTERS, found[-1])))
            return clues[index].role;
    }
    return ROLE_UNKNOWN;
}

static bool note_attribute(struct topology_reader *reader, void *object, const char *owner,
                           Agsym_t *symbol, enum import_verdict verdict, const char *detail)
{
    char item[ITEM_BYTES];

    (void)snprintf(item, sizeof(item), "%s [%s=%s]", EXCERPT(owner), EXCERPT(symbol->name),
                   EXCERPT(agxget(object, symbol)));
    return import_note(reader->import, verdict, dot_place(&reader->file, object), item, "%s",
                       detail);
}

static bool note_node_attributes(struct topology_reader *reader, Agnode_t *node)
{
    for (Agsym_t *symbol = NULL; (symbol = agnxtattr(reader->file.graph, AGNODE, symbol));) {
        const char *value = agxget(node, symbol);
        bool is_role = strcasecmp(symbol->name, "function") == 0 && role_in(value) != ROLE_UNKNOWN;

        if (value[0] && !note_attribute(reader, node, agnameof(node), symbol,
                                        is_role ? IMPORT_APPLIED : IMPORT_IGNORED,
                                        is_role ? "what kind of node it is"
                                                : "it says nothing of links or switching"))
            return false;
    }
    return true;
}

static enum role guess_role(const struct device *device, Agnode_t *node)
{
    enum role role = role_in(agnameof(node)) ?: role_in(attribute_of(node, AGNODE, "os"));

    if (device->has_switch_ports && role <= ROLE_HOST)
        return ROLE_SWITCH;
    if (role != ROLE_UNKNOWN)
        return role;
    return device->has_host_ports || device->link_count <= 1 ? ROLE_HOST : ROLE_SWITCH;
}

static bool read_node(struct topology_reader *reader, Agnode_t *node)
{
    struct device *device = device_of(reader, node);
    struct import_place place = dot_place(&reader->file, node);
    const char *name = agnameof(node);
    uint32_t index;

    device->role = role_in(attribute_of(node, AGNODE, "function"));
    if (device->role == ROLE_UNKNOWN) {
        device->role = guess_role(device, node);
        if (device->role <= ROLE_SWITCH && !device->has_switch_ports &&
            !import_note(reader->import, IMPORT_WARNING, place, name,
                         "with no function that says, its name and links make it a %s",
                         device->role == ROLE_HOST ? "host" : "switch"))
            return false;
    }
    if (!note_node_attributes(reader, node))
        return false;
    if (device->role > ROLE_SWITCH || (device->role == ROLE_HOST && !device->link_count))
        return import_note(reader->import, IMPORT_IGNORED, place, name, "%s",
                           device->role == ROLE_MANAGEMENT ? "part of the management network"
                           : device->role == ROLE_FAKE     ? "a stand-in for what is not there"
                                                           : "a node with no link in the fabric");
    return device->role == ROLE_HOST ||
           cabling_add_node(&reader->cabling, name, true, place, &index);
}

static int compare_edges(const void *left, const void *right)
{
    return (int)AGSEQ(*(Agedge_t *const *)left) - (int)AGSEQ(*(Agedge_t *const *)right);
}

static bool starts_with(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

static void survey_edges(struct topology_reader *reader)
{
    Agraph_t *graph = reader->file.graph;

    for (Agnode_t *node = agfstnode(graph); node; node = agnxtnode(graph, node)) {
        for (Agedge_t *edge = agfstout(graph, node); edge; edge = agnxtout(graph, edge)) {
            reader->edges[reader->edge_count++] = edge;
            for (unsigned side = 0; side < 2; side++) {
                struct device *device = device_of(reader, node_at(edge, side));
                const char *port = port_at(edge, side);

                device->link_count++;
                device->has_switch_ports |=
                    starts_with(port, "swp") || starts_with(port, "Ethernet");
                device->has_host_ports |= starts_with(port, "eth") || starts_with(port, "en");
            }
        }
    }
    qsort(reader->edges, reader->edge_count, sizeof(Agedge_t *), compare_edges);
}

/* A file that is made from each switch's neighbors has every link twice. */
static bool claim_ports(struct topology_reader *reader, uint32_t index, char ends[2][END_BYTES],
                        bool *is_repeat)
{
    Agedge_t *edge = reader->edges[index];
    uint32_t holders[2] = {index, index};

    for (unsigned side = 0; side < 2; side++) {
        uint32_t known = reader->ports.count, port;

        if (!port_at(edge, side)[0])
            continue;
        if (!labels_add(&reader->ports, ends[side], &port, reader->import->error))
            return false;
        if (port == known)
            reader->port_edges[port] = index;
        holders[side] = reader->port_edges[port];
    }

    unsigned side = holders[0] == index;

    *is_repeat = holders[0] != index;
    return holders[0] == holders[1] ||
           import_refuse(reader->import, dot_place(&reader->file, edge),
                         "%s has another link already, on line %u", EXCERPT(ends[side]),
                         dot_place(&reader->file, reader->edges[holders[side]]).line);
}

/* NULL for a link that carries the fabric's traffic. */
static const char *reason_to_ignore(const struct topology_reader *reader, Agedge_t *edge)
{
    for (unsigned side = 0; side < 2; side++) {
        const struct device *device = device_of(reader, node_at(edge, side));

        if (device->role == ROLE_FAKE)
            return "a stand-in for what is not there";
        if (device->role == ROLE_MANAGEMENT ||
            (device->has_switch_ports && device->role != ROLE_HOST &&
             strcasecmp(port_at(edge, side), "eth0") == 0))
            return "part of the management network";
    }
    return NULL;
}

static bool read_edge_attributes(struct topology_reader *reader, Agedge_t *edge, const char *item,
                                 struct cabled_link *link)
{
    for (Agsym_t *symbol = NULL; (symbol = agnxtattr(reader->file.graph, AGEDGE, symbol));) {
        const char *name = symbol->name, *value = agxget(edge, symbol);
        bool is_speed = strcasecmp(name, "speed") == 0, is_cable = strcasecmp(name, "cable") == 0;
        struct error cause;
        bool ok;

        if (!value[0] || strcmp(name, "tailport") == 0 || strcmp(name, "headport") == 0)
            continue;
        if (!is_speed && !is_cable)
            ok = note_attribute(reader, edge, item, symbol, IMPORT_IGNORED,
                                "it is no speed or cable");
        else if (is_speed ? link_rate_parse(value, &link->speed_bps, &cause)
                          : length_parse(value, &link->cable_mm, &cause))
            ok = note_attribute(reader, edge, item, symbol, IMPORT_APPLIED,
                                is_speed ? "a link's speed" : "a link's length");
        else
            ok = note_attribute(reader, edge, item, symbol, IMPORT_UNSUPPORTED, cause.message);
        if (!ok)
            return false;
    }
    return true;
}

/* Each cabled port of a server is a host. */
static bool read_edge(struct topology_reader *reader, uint32_t index)
{
    Agedge_t *edge = reader->edges[index];
    struct cabled_link link = {.place = dot_place(&reader->file, edge)};
    const char *reason = reason_to_ignore(reader, edge);
    char ends[2][END_BYTES], item[ITEM_BYTES];
    bool is_repeat = false;

    for (unsigned side = 0; side < 2; side++)
        (void)snprintf(ends[side], END_BYTES, port_at(edge, side)[0] ? "%s:%s" : "%s",
                       agnameof(node_at(edge, side)), port_at(edge, side));
    (void)snprintf(item, sizeof(item), "%s -- %s", EXCERPT(ends[0]), EXCERPT(ends[1]));
    if (!read_edge_attributes(reader, edge, item, &link) ||
        (!reason && !claim_ports(reader, index, ends, &is_repeat)))
        return false;
    if (reason || is_repeat)
        return import_note(reader->import, IMPORT_IGNORED, link.place, item, "%s",
                           reason ?: "an earlier line has the same link");
    for (unsigned side = 0; side < 2; side++) {
        Agnode_t *node = node_at(edge, side);
        bool is_host = device_of(reader, node)->role == ROLE_HOST;

        if (!cabling_add_node(&reader->cabling, is_host ? ends[side] : agnameof(node), !is_host,
                              link.place, &link.nodes[side]))
            return false;
    }
    return cabling_add_link(&reader->cabling, link, item);
}

static bool add_host(struct topology_reader *reader, Agnode_t *node, unsigned number)
{
    struct cabled_link link = {.place = dot_place(&reader->file, node)};
    char label[END_BYTES];

    (void)snprintf(label, sizeof(label), "added to %s (%u)", agnameof(node), number);
    return cabling_add_node(&reader->cabling, label, false, link.place, &link.nodes[0]) &&
           cabling_add_node(&reader->cabling, agnameof(node), true, link.place, &link.nodes[1]) &&
           cabling_add_link(&reader->cabling, link, label);
}

/* A cabling plan often has only switches. */
static bool add_hosts(struct topology_reader *reader)
{
    Agraph_t *graph = reader->file.graph;
    enum role role = ROLE_SWITCH;

    if (reader->cabling.labels.count - reader->cabling.switch_count >= 2 ||
        !reader->cabling.link_count)
        return true;
    for (Agnode_t *node = agfstnode(graph); node; node = agnxtnode(graph, node))
        if (device_of(reader, node)->role == ROLE_LEAF)
            role = ROLE_LEAF;
    for (Agnode_t *node = agfstnode(graph); node; node = agnxtnode(graph, node))
        if (device_of(reader, node)->role == role &&
            !(add_host(reader, node, 1) && add_host(reader, node, 2)))
            return false;
    return import_note(reader->import, IMPORT_WARNING, dot_place(&reader->file, graph), "",
                       "the file has fewer than two hosts, so two were added to each %s",
                       role == ROLE_LEAF ? "leaf" : "switch");
}

// NOLINTNEXTLINE(misc-no-recursion): dot_screen limits the depth
static bool note_graph(struct topology_reader *reader, Agraph_t *graph)
{
    Agraph_t *parent = agparent(graph);
    char name[EXCERPT_BYTES];

    /* The library makes up a name with a % for a graph that has none. */
    (void)snprintf(name, sizeof(name), "%s", agnameof(graph)[0] == '%' ? "{ }" : agnameof(graph));
    if (!import_note(reader->import, IMPORT_IGNORED, dot_place(&reader->file, graph), name,
                     "the name or grouping of a graph"))
        return false;
    for (Agsym_t *symbol = NULL; (symbol = agnxtattr(agroot(graph), AGRAPH, symbol));)
        if (strcmp(agxget(graph, symbol), parent ? agxget(parent, symbol) : "") != 0 &&
            !note_attribute(reader, graph, name, symbol, IMPORT_IGNORED,
                            "it says nothing of links or switching"))
            return false;
    for (Agraph_t *inner = agfstsubg(graph); inner; inner = agnxtsubg(inner))
        if (!note_graph(reader, inner))
            return false;
    return true;
}

static bool read_graph(struct topology_reader *reader)
{
    Agraph_t *graph = reader->file.graph;
    size_t edge_count = (size_t)agnedges(graph);

    reader->devices = calloc(reader->file.lines[AGNODE].room + 1, sizeof(*reader->devices));
    reader->edges = calloc(edge_count + 1, sizeof(Agedge_t *));
    reader->port_edges = calloc(2 * edge_count + 1, sizeof(*reader->port_edges));
    if (!reader->devices || !reader->edges || !reader->port_edges)
        return FAIL_NO_MEMORY(reader->import->error);
    survey_edges(reader);
    for (Agnode_t *node = agfstnode(graph); node; node = agnxtnode(graph, node))
        if (!read_node(reader, node))
            return false;
    for (uint32_t index = 0; index < reader->edge_count; index++)
        if (!read_edge(reader, index))
            return false;
    return note_graph(reader, graph) && add_hosts(reader);
}

static bool read_files(struct import *import, const struct import_input *inputs, size_t count)
{
    struct topology_reader reader = {import, .cabling = {import}};
    bool ok = dot_open(&reader.file, import, inputs) && read_graph(&reader);

    (void)count;
    dot_close(&reader.file);
    ok = ok && cabling_settle(&reader.cabling, inputs->name) &&
         cabling_write_keys(&reader.cabling) &&
         traffic_write(&(struct imported_traffic){0}, import) &&
         cabling_write_links(&reader.cabling);
    cabling_free(&reader.cabling);
    labels_free(&reader.ports);
    free(reader.devices);
    free(reader.edges);
    free(reader.port_edges);
    return ok;
}

const struct import_format import_dot = {
    .name = "dot",
    .help = "A Graphviz topology.dot, as Cumulus Linux and NVIDIA Air have it",
    .purpose = FOR_FABRIC,
    .max_inputs = 1,
    .read = read_files,
};
