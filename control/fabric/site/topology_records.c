/*
 * The form that ibnetdiscover prints by default, and that ibsim reads. Most of what the first knows
 * is in what the second takes for comments.
 */
#include <inttypes.h>

#include "control/fabric/site/topology_reader.h"
#include "control/subnet/mad.h"

#define MAX_LMC 7

/* What follows the # of a line: `lid 9 lmc 0 "leaf0" lid 2 4xNDR`. A description may hold quotes.
 */
struct remark {
    const char *before;
    const char *description; /* NULL without one, and then the line has only its author's words */
    const char *after;       /* the closing quote */
};

static struct remark remark_of(const char *at)
{
    const char *start = strchr(at, '#');
    const char *opening = start ? strchr(start, '"') : NULL;
    const char *closing = opening ? strrchr(opening + 1, '"') : NULL;

    return closing ? (struct remark){start + 1, opening + 1, closing} : (struct remark){0};
}

/* Reads "lid 9 lmc 0", of which the end or all may be missing. */
static bool take_address(struct topology_reader *reader, const char **at, site_end_t end)
{
    uint64_t lid, lmc;

    if (!take_text(at, "lid ") || !take_decimal(at, &lid))
        return true;
    if (!reader_note(reader, end, FACT_LID, lid))
        return false;
    if (!take_text(at, "lmc ") || !take_decimal(at, &lmc))
        return true;
    if (lmc > MAX_LMC)
        return REFUSE(reader->error, "lmc %" PRIu64 ": it must be from 0 to %d", lmc, MAX_LMC);
    return reader_note(reader, end, FACT_LID_COUNT, UINT64_C(1) << lmc);
}

static bool take_id(const char **at, char id[SITE_TEXT_BYTES])
{
    const char *closing = take_text(at, "\"") ? strchr(*at, '"') : NULL;

    if (!closing || closing == *at || closing - *at >= SITE_TEXT_BYTES)
        return false;
    copy_site_text(id, *at, closing);
    *at = closing + 1;
    return true;
}

static bool check_record(struct topology_reader *reader, site_end_t end, uint64_t port_count)
{
    const struct site_node *node = site_node_at(reader->inventory, end);
    struct mention last_port = node->ports[node->port_count].peer.from;

    if (node->described.line)
        return REFUSE(reader->error, "here is a record of \"%s\", but so there is at %s:%u",
                      node->id, node->described.path, node->described.line);
    if (!port_count || port_count > MAX_SUBNET_PORTS)
        return REFUSE(reader->error, "a node has 1 to %u ports, and not %" PRIu64, MAX_SUBNET_PORTS,
                      port_count);
    return port_count >= node->port_count ||
           REFUSE(reader->error,
                  "here the ports of %s end at %" PRIu64 ", but at %s:%u it has a port %u",
                  END_TEXT(reader->inventory, end), port_count, reader->here.path, last_port.line,
                  node->port_count);
}

static bool take_heading(struct topology_reader *reader, const char *line, const char *at,
                         enum site_kind kind)
{
    char id[SITE_TEXT_BYTES];
    uint64_t port_count;

    if (!take_decimal(&at, &port_count) || !take_id(&at, id))
        return REFUSE(reader->error,
                      "%s: expected a number of ports, and a name of up to %d bytes in quotes, as "
                      "in Switch 36 \"leaf0\"",
                      EXCERPT(line), SITE_TEXT_BYTES - 1);
    if (!reader_meet_node(reader, id, &reader->node) ||
        !check_record(reader, reader->node, port_count) ||
        !reader_widen(reader, reader->node, (unsigned)port_count) ||
        !reader_note(reader, reader->node, FACT_KIND, kind))
        return false;

    struct site_node *node = site_node_at(reader->inventory, reader->node);
    struct remark remark = remark_of(at);
    struct fact guid = reader->next_guid;

    reader->has_records = true;
    node->described = reader->here;
    node->system_guid = reader->next_system_guid;
    node->device_id = (uint32_t)reader->next_device_id;
    reader->next_guid.value = reader->next_system_guid = reader->next_device_id = 0;
    if (remark.description)
        copy_site_text(node->description, remark.description, remark.after);
    if (!node->label[0])
        memcpy(node->label, node->description, SITE_TEXT_BYTES);
    if (!inventory_note(reader->inventory, reader->node, FACT_NODE_GUID, guid, reader->error)) {
        error_append(reader->error, "; the first is from %s:%u", guid.from.path, guid.from.line);
        return false;
    }
    at = remark.description ? strstr(remark.after, "lid ") : NULL;
    return !at || kind != SITE_SWITCH || take_address(reader, &at, reader->node);
}

/* Reads "[3]", "[3][ext 7]" or "[1](2c9a1)". */
static bool take_port(const char **at, uint64_t *number, uint64_t *guid)
{
    uint64_t unused;

    *guid = 0;
    return take_text(at, "[") && take_decimal(at, number) && take_text(at, "]") &&
           (!take_text(at, "[ext") || (take_decimal(at, &unused) && take_text(at, "]"))) &&
           (!take_text(at, "(") || (take_hexadecimal(at, guid) && take_text(at, ")")));
}

/* ibsim's w=, s= and e= have a bit for each width, speed and extended speed that is enabled. */
static bool take_options(const char **at, struct site_rate *rate)
{
    static const uint8_t widths[] = {1, 4, 8, 12, 2};
    uint64_t bits;

    while (*(*at += strspn(*at, BLANKS)) && **at != '#' && **at != ';') {
        char option = *(*at)++;

        if (!take_text(at, "=") || !take_decimal(at, &bits))
            return false;
        for (unsigned bit = 0; bit < COUNT_OF(widths); bit++) {
            enum site_speed speed = option == 's' ? SITE_SDR + bit : SITE_FDR + bit;

            if (!(bits >> bit & 1))
                continue;
            if (option == 'w' && widths[bit] > rate->width)
                rate->width = widths[bit];
            if ((option == 'e' || (option == 's' && speed <= SITE_QDR)) && speed > rate->speed)
                rate->speed = speed;
        }
    }
    return true;
}

/* Until a node's own record comes, only its ID can say whether it is a switch. */
static site_end_t addressed_at(const struct topology_reader *reader, site_end_t end)
{
    return site_node_at(reader->inventory, end)->kind.value == SITE_SWITCH
               ? SITE_END(SITE_END_NODE(end), 0)
               : end;
}

static bool take_port_remark(struct topology_reader *reader, const char *at, site_end_t near,
                             site_end_t far, struct site_rate *rate)
{
    struct remark remark = remark_of(at);

    if (!remark.description)
        return true;
    copy_site_text(site_node_at(reader->inventory, far)->label, remark.description, remark.after);
    at = remark.after + 1;
    if (!take_address(reader, &remark.before, addressed_at(reader, near)) ||
        !take_address(reader, &at, addressed_at(reader, far)))
        return false;
    at += strspn(at, BLANKS);
    return take_rate(&at, rate) || !is_digit(*at) ||
           REFUSE(reader->error,
                  "%s: expected a width of 1x, 2x, 4x, 8x or 12x, and a speed from SDR to XDR",
                  EXCERPT(at));
}

static bool take_port_line(struct topology_reader *reader, const char *line)
{
    const char *at = line;
    char id[SITE_TEXT_BYTES];
    uint64_t numbers[2], guids[2];
    struct site_rate rate = {0};
    site_end_t near, far;

    if (!take_port(&at, &numbers[0], &guids[0]) || !take_id(&at, id) ||
        !take_port(&at, &numbers[1], &guids[1]) || !take_options(&at, &rate))
        return REFUSE(reader->error, "%s: expected a port and its far end, as in [1] \"leaf0\"[3]",
                      EXCERPT(line));
    if (!reader->node)
        return REFUSE(reader->error, "a port comes before any Switch or Ca line");
    return reader_meet_port(reader, reader->node, numbers[0], &near) &&
           reader_meet_node(reader, id, &far) && reader_meet_port(reader, far, numbers[1], &far) &&
           hash_index_add(&reader->listed_ends, (uint32_t)hash_bytes(0, &near, sizeof(near)), near,
                          reader->error) &&
           reader_note_link(reader, near, far, (struct site_rate){0}) &&
           take_port_remark(reader, at, near, far, &rate) &&
           reader_note_link(reader, near, far, rate) &&
           reader_note(reader, near, FACT_PORT_GUID, guids[0]) &&
           reader_note(reader, far, FACT_PORT_GUID, guids[1]);
}

static bool take_setting(struct topology_reader *reader, const char *at)
{
    uint64_t unused;

    if (take_text(&at, "switchguid") || take_text(&at, "caguid") || take_text(&at, "rtguid") ||
        take_text(&at, "hcaguid")) {
        reader->next_guid.from = reader->here;
        return take_text(&at, "=") && take_hexadecimal(&at, &reader->next_guid.value);
    }

    uint64_t *value = take_text(&at, "sysimgguid") ? &reader->next_system_guid
                      : take_text(&at, "devid")    ? &reader->next_device_id
                      : take_text(&at, "vendid")   ? &unused
                                                   : NULL;

    return value && take_text(&at, "=") && take_hexadecimal(&at, value);
}

bool reader_take_record_line(struct topology_reader *reader, const char *line)
{
    const char *at = line;

    if (line[0] == '[')
        return take_port_line(reader, line);
    if (take_text(&at, "Switch "))
        return take_heading(reader, line, at, SITE_SWITCH);
    if (take_text(&at, "Ca ") || take_text(&at, "Hca "))
        return take_heading(reader, line, at, SITE_ADAPTER);
    if (take_text(&at, "Rt "))
        return take_heading(reader, line, at, SITE_ROUTER);
    return take_setting(reader, line) || take_text(&at, "Chassis ") ||
           take_text(&at, "Non-Chassis Nodes") || take_text(&at, "Hostname:") ||
           REFUSE(reader->error,
                  "%s: expected a line of ibnetdiscover's output: a Switch or Ca, one of its "
                  "ports, or a comment after #",
                  EXCERPT(line));
}

static bool is_listed(const struct topology_reader *reader, site_end_t end)
{
    uint32_t hash = (uint32_t)hash_bytes(0, &end, sizeof(end)), cursor = 0, item;

    while ((item = hash_index_next(&reader->listed_ends, hash, &cursor)) != NO_ITEM)
        if (item == end)
            return true;
    return false;
}

static bool check_ports(struct topology_reader *reader, uint32_t index)
{
    struct inventory *inventory = reader->inventory;
    const struct site_node *node = &inventory->nodes[index];

    for (unsigned number = 1; number <= node->port_count; number++) {
        const struct site_port *port = &node->ports[number];
        site_end_t end = SITE_END(index, number);

        if (port->peer.value && !is_listed(reader, end)) {
            error_format(reader->error, STATUS_BAD_INPUT,
                         "here a cable leads to %s, but the record at %s:%u has no such line",
                         END_TEXT(inventory, end), node->described.path, node->described.line);
            return blame_mention(port->peer.from, reader->error);
        }
        if (node->kind.value == SITE_SWITCH &&
            !inventory_note(inventory, SITE_END(index, 0), FACT_LID, port->lid, reader->error))
            return blame_mention(port->lid.from, reader->error);
    }
    return true;
}

bool reader_check_records(struct topology_reader *reader)
{
    for (uint32_t index = 0; index < reader->inventory->node_count; index++) {
        const struct site_node *node = &reader->inventory->nodes[index];

        if (!node->described.line) {
            error_format(reader->error, STATUS_BAD_INPUT,
                         "here is a port of \"%s\", which has no Switch or Ca line of its own; is "
                         "the file cut short?",
                         node->id);
            return blame_mention(node->named, reader->error);
        }
        if (!check_ports(reader, index))
            return false;
    }
    return true;
}
