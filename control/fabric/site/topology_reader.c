/* Nodes and cables, whichever form lists them; and the form with a line for each port. */
#include "control/fabric/site/topology_reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "control/subnet/mad.h"

#define GUID_ID_LETTERS 18
#define ROW_FORM \
    "as ibnetdiscover --ports prints: SW 7 1 0x2c9a0 4x NDR - CA 9 1 0x2c9b1 ( 'a' - 'b' )"

static const char id_letters[] = {[SITE_SWITCH] = 'S', [SITE_ADAPTER] = 'H', [SITE_ROUTER] = 'R'};

bool reader_widen(struct topology_reader *reader, site_end_t end, unsigned port_count)
{
    struct site_node *node = site_node_at(reader->inventory, end);
    unsigned first = node->ports ? node->port_count + 1U : 0;

    if (port_count < first)
        return true;

    struct site_port *ports = reallocarray(node->ports, port_count + 1, sizeof(*ports));

    if (!ports)
        return FAIL_NO_MEMORY(reader->error);
    for (unsigned number = first; number <= port_count; number++)
        ports[number] = (struct site_port){.member = NO_MEMBER};
    node->ports = ports;
    node->port_count = (uint8_t)port_count;
    return true;
}

static bool note_id(struct topology_reader *reader, site_end_t node, const char *id)
{
    const char *letter = memchr(id_letters, id[0], sizeof(id_letters)), *digits = id + 2;
    uint64_t guid;

    if (strlen(id) != GUID_ID_LETTERS || !letter || id[1] != '-' ||
        !take_hexadecimal(&digits, &guid) || *digits)
        return true;
    return reader_note(reader, node, FACT_KIND, (uint64_t)(letter - id_letters)) &&
           reader_note(reader, node, FACT_NODE_GUID, guid);
}

bool reader_meet_node(struct topology_reader *reader, const char *id, site_end_t *node)
{
    struct inventory *inventory = reader->inventory;
    uint32_t hash = (uint32_t)hash_bytes(0, id, strlen(id)), cursor = 0, index;

    while ((index = hash_index_next(&inventory->by_id, hash, &cursor)) != NO_ITEM) {
        *node = SITE_END(index, 0);
        if (strcmp(inventory->nodes[index].id, id) == 0)
            return true;
    }
    index = inventory->node_count;
    if (index == FIRST_MULTICAST_LID - 1)
        return REFUSE(reader->error, "there are more nodes than a subnet's %u LIDs", index);
    if (!(index & (index - 1))) {
        struct site_node *nodes = reallocarray(inventory->nodes, 2 * index + 1, sizeof(*nodes));

        if (!nodes)
            return FAIL_NO_MEMORY(reader->error);
        inventory->nodes = nodes;
    }
    inventory->nodes[inventory->node_count++] = (struct site_node){.named = reader->here};
    copy_site_text(inventory->nodes[index].id, id, id + strlen(id));
    *node = SITE_END(index, 0);
    return reader_widen(reader, *node, 0) &&
           hash_index_add(&inventory->by_id, hash, index, reader->error) &&
           note_id(reader, *node, id);
}

bool reader_meet_port(struct topology_reader *reader, site_end_t node, uint64_t number,
                      site_end_t *end)
{
    const struct site_node *known = site_node_at(reader->inventory, node);

    if (!number || number > MAX_SUBNET_PORTS)
        return REFUSE(reader->error, "%" PRIu64 " is no port's number; those are from 1 to %u",
                      number, MAX_SUBNET_PORTS);
    *end = node + (site_end_t)number;
    if (known->described.line && number > known->port_count)
        return REFUSE(reader->error, "here is a %s, but at %s:%u its ports end at %u",
                      END_TEXT(reader->inventory, *end), known->described.path,
                      known->described.line, known->port_count);
    return reader_widen(reader, node, (unsigned)number);
}

bool take_rate(const char **at, struct site_rate *rate)
{
    const char *next = *at;
    uint64_t width = 0;

    if (!take_text(&next, "??") &&
        !(take_decimal(&next, &width) && take_text(&next, "x") &&
          (width == 1 || width == 2 || width == 4 || width == 8 || width == 12)))
        return false;
    for (enum site_speed speed = 0; speed < SITE_SPEED_END; speed++) {
        const char *after = next;

        if (take_text(&after, speed ? site_speed_name(speed) : "???") &&
            !isalnum((unsigned char)*after)) {
            *rate = (struct site_rate){width, speed};
            *at = after;
            return true;
        }
    }
    return false;
}

static bool note_end(struct topology_reader *reader, site_end_t near, site_end_t far,
                     struct site_rate rate)
{
    return reader_note(reader, near, FACT_PEER, far) &&
           reader_note(reader, near, FACT_WIDTH, rate.width) &&
           reader_note(reader, near, FACT_SPEED, rate.speed);
}

/* A port that is its own far end has a loopback plug, and leads nowhere. */
bool reader_note_link(struct topology_reader *reader, site_end_t near, site_end_t far,
                      struct site_rate rate)
{
    return near == far || (note_end(reader, near, far, rate) && note_end(reader, far, near, rate));
}

static enum site_kind take_row_kind(const char **at)
{
    if (take_text(at, "SW "))
        return SITE_SWITCH;
    if (take_text(at, "CA "))
        return SITE_ADAPTER;
    return take_text(at, "RT ") ? SITE_ROUTER : 0;
}

struct row_end {
    enum site_kind kind;
    uint64_t lid;
    uint64_t port;
    uint64_t guid; /* of the port, so each port of an adapter passes for a node */
};

static bool take_row_end(const char **at, struct row_end *end)
{
    return (end->kind = take_row_kind(at)) && take_decimal(at, &end->lid) &&
           take_decimal(at, &end->port) && take_text(at, "0x") && take_hexadecimal(at, &end->guid);
}

static bool meet_row_end(struct topology_reader *reader, const struct row_end *row,
                         const char *name, const char *name_end, site_end_t *end)
{
    char id[GUID_ID_LETTERS + 1];
    site_end_t node;

    snprintf(id, sizeof(id), "%c-%016" PRIx64, id_letters[row->kind], row->guid);
    if (!reader_meet_node(reader, id, &node) || !reader_meet_port(reader, node, row->port, end))
        return false;

    site_end_t addressed = row->kind == SITE_SWITCH ? node : *end;

    copy_site_text(site_node_at(reader->inventory, node)->label, name, name_end);
    return reader_note(reader, addressed, FACT_PORT_GUID, row->guid) &&
           reader_note(reader, addressed, FACT_LID, row->lid);
}

bool reader_take_port_row(struct topology_reader *reader, const char *line)
{
    const char *at = line, *last = strrchr(line, '\''), *between = NULL;
    struct row_end rows[2];
    struct site_rate rate;
    site_end_t ends[2];
    bool is_sound = take_row_end(&at, &rows[0]) && take_rate(&at, &rate);

    if (is_sound && take_text(&at, "-"))
        is_sound =
            take_row_end(&at, &rows[1]) && take_text(&at, "(") && (between = strstr(at, "' - '"));
    if (!is_sound || !take_text(&at, "'") || last < (between ? between + strlen("' - '") : at))
        return REFUSE(reader->error, "%s: expected a line " ROW_FORM, EXCERPT(line));
    if (!meet_row_end(reader, &rows[0], at, between ? between : last, &ends[0]))
        return false;
    return !between || (meet_row_end(reader, &rows[1], between + strlen("' - '"), last, &ends[1]) &&
                        reader_note_link(reader, ends[0], ends[1], rate));
}

static bool take_line(void *context, char *line, uint32_t number, struct error *error)
{
    struct topology_reader *reader = context;
    const char *at = line;
    uint64_t unused;

    (void)error;
    reader->here.line = number;
    if (line[0] == '#' || line[0] == ';' || is_tool_message(line))
        return true;
    if (take_row_kind(&at) && take_decimal(&at, &unused) && take_decimal(&at, &unused))
        return reader_take_port_row(reader, line);
    return reader_take_record_line(reader, line);
}

bool inventory_read_topology(struct inventory *inventory, struct error *error)
{
    struct topology_reader reader = {inventory, {inventory->path, 0}, .error = error};
    bool ok = read_site_file(inventory->path, &reader, take_line, error) &&
              (!reader.has_records || reader_check_records(&reader));

    hash_index_free(&reader.listed_ends);
    for (uint32_t index = 0; index < inventory->node_count; index++) {
        struct site_node *node = &inventory->nodes[index];

        if (!node->label[0])
            memcpy(node->label, node->id, SITE_TEXT_BYTES);
        if (!node->description[0])
            memcpy(node->description, node->label, SITE_TEXT_BYTES);
    }
    return ok;
}
