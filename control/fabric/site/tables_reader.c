/* Reads the unicast tables that dump_fts, ibroute, opensm-lfts.dump and opensm.fdbs have. */
#include "control/fabric/site/tables_reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "control/subnet/mad.h"

struct tables_reader {
    struct inventory *inventory;
    struct mention here;
    struct error *error;
    struct lid_note *notes;
    uint32_t **route_lines; /* by node, as its routes */

    /* The table at hand. */
    site_end_t node; /* or 0 */
    uint32_t heading_line;
    uint64_t first_lid;
    uint64_t last_lid;
    bool is_multicast;
};

/* One without a GUID comes first, as the others would have been found by theirs. */
static site_end_t find_described(const struct inventory *inventory, const char *description)
{
    site_end_t found = 0;

    for (uint32_t index = 0; index < inventory->node_count; index++) {
        const struct site_node *node = &inventory->nodes[index];

        if (node->kind.value == SITE_SWITCH && (!found || !node->guid.value) &&
            (strcmp(node->label, description) == 0 || strcmp(node->description, description) == 0))
            found = SITE_END(index, 0);
    }
    return found;
}

static bool open_table(struct tables_reader *reader, uint64_t guid, uint64_t lid,
                       const char *description)
{
    struct inventory *inventory = reader->inventory;
    struct error *error = reader->error;
    site_end_t end = inventory_find_guid(inventory, guid) ?: find_described(inventory, description);

    if (!end && lid < FIRST_MULTICAST_LID)
        end = inventory->owner_of_lid[lid];
    if (!end)
        return REFUSE(error,
                      "this is a table of switch 0x%016" PRIx64 " '%s', but %s has no such switch",
                      guid, description, inventory->path);
    reader->node = end;
    reader->heading_line = reader->here.line;
    reader->is_multicast = false;
    if (!inventory_note(inventory, end, FACT_KIND, (struct fact){SITE_SWITCH, reader->here},
                        error) ||
        !inventory_note(inventory, end, FACT_NODE_GUID, (struct fact){guid, reader->here}, error) ||
        !inventory_note(inventory, end, FACT_LID, (struct fact){lid, reader->here}, error))
        return false;
    site_port_at(inventory, end)->guid = site_node_at(inventory, end)->guid;
    return inventory_index_guid(inventory, end, error);
}

/* OpenSM writes the range in decimal, and the tools in hexadecimal. */
static bool take_number(const char **at, uint64_t *value)
{
    return take_text(at, "0x") ? take_hexadecimal(at, value) : take_decimal(at, value);
}

static bool take_heading(struct tables_reader *reader, const char *line, const char *at)
{
    char description[SITE_TEXT_BYTES] = "";
    const char *closing = strrchr(line, ')');
    uint64_t lid = 0, guid;
    bool is_sound = take_text(&at, "[") && take_number(&at, &reader->first_lid) &&
                    take_text(&at, "-") && take_number(&at, &reader->last_lid) &&
                    take_text(&at, "] of switch ") &&
                    (!take_text(&at, "Lid ") || take_number(&at, &lid));

    if (is_sound && take_text(&at, "DR path") && lid)
        lid = 0; /* that of the switch at which the directed route starts */
    if (!is_sound || !(at = strstr(at, "guid")) || !take_text(&at, "guid") ||
        !take_hexadecimal(&at, &guid) || !guid)
        return REFUSE(reader->error,
                      "%s: expected Unicast lids [FIRST-LAST] of switch ... guid GUID (NAME):",
                      EXCERPT(line));
    if (take_text(&at, "(") && closing) {
        bool is_quoted = closing > at + 1 && *at == '\'' && closing[-1] == '\'';

        copy_site_text(description, at + is_quoted, closing - is_quoted);
    }
    return open_table(reader, guid, lid, description);
}

static bool make_room(struct tables_reader *reader, uint32_t lid)
{
    struct site_node *node = site_node_at(reader->inventory, reader->node);
    uint32_t **kept_lines = &reader->route_lines[SITE_END_NODE(reader->node)];
    uint32_t old = node->route_count,
             count = RTE_MIN(lid + lid / 2 + 1, (uint32_t)FIRST_MULTICAST_LID);

    if (lid < old)
        return true;

    uint8_t *routes = realloc(node->routes, count);

    if (routes)
        node->routes = routes;

    uint32_t *lines = routes ? reallocarray(*kept_lines, count, sizeof(*lines)) : NULL;

    if (!lines)
        return FAIL_NO_MEMORY(reader->error);
    *kept_lines = lines;
    memset(routes + old, NO_ROUTE, count - old);
    memset(lines + old, 0, (count - old) * sizeof(*lines));
    node->route_count = count;
    return true;
}

/* Reads "... portguid 0x2c9a1: 'name')", which a row may lack. */
static bool note_destination(struct tables_reader *reader, uint32_t lid, const char *at)
{
    struct lid_note *note = &reader->notes[lid];
    uint64_t guid;

    if (!note->routed.line)
        note->routed = reader->here;
    if (!(at = strstr(at, "portguid")) || !take_text(&at, "portguid") ||
        !take_hexadecimal(&at, &guid) || !guid || guid == note->guid.value)
        return true;
    if (note->guid.value)
        return REFUSE(reader->error,
                      "here LID %u is of port 0x%016" PRIx64
                      ", but at %s:%u it is of 0x%016" PRIx64,
                      lid, guid, reader->here.path, note->guid.from.line, note->guid.value);
    note->guid = (struct fact){guid, reader->here};
    if (take_text(&at, ": '"))
        copy_site_text(note->description, at, strrchr(at - 1, '\''));
    return true;
}

static bool add_route(struct tables_reader *reader, uint32_t lid, uint8_t port)
{
    const struct site_node *node = site_node_at(reader->inventory, reader->node);
    struct mention record = node->described;

    if (port != NO_ROUTE && record.line && port > node->port_count)
        return REFUSE(reader->error,
                      "here %s sends LID %u to port %u, but at %s:%u its ports end at %u",
                      END_TEXT(reader->inventory, reader->node), lid, port, record.path,
                      record.line, node->port_count);
    if (!make_room(reader, lid))
        return false;

    uint32_t *line = &reader->route_lines[SITE_END_NODE(reader->node)][lid];

    if (*line && node->routes[lid] != port)
        return REFUSE(reader->error, "here %s sends LID %u to port %u, but at %s:%u to port %u",
                      END_TEXT(reader->inventory, reader->node), lid, port, reader->here.path,
                      *line, node->routes[lid]);
    *line = reader->here.line;
    node->routes[lid] = port;
    return true;
}

static bool take_row(struct tables_reader *reader, const char *line)
{
    const char *at = line;
    uint64_t lid, port = NO_ROUTE;
    bool has_lid = take_hexadecimal(&at, &lid);

    take_text(&at, ":");
    if (!has_lid || !(take_decimal(&at, &port) || take_text(&at, "UNREACHABLE")) ||
        port > NO_ROUTE || lid >= FIRST_MULTICAST_LID || (*at && !strchr(BLANKS ":#", *at)))
        return REFUSE(reader->error,
                      "%s: expected a LID up to 0x%x and a port up to %u, as in 0x0004 002",
                      EXCERPT(line), FIRST_MULTICAST_LID - 1, NO_ROUTE);
    if (!reader->node)
        return REFUSE(reader->error, "a row comes before any line that says whose table it is");
    if (lid < reader->first_lid || lid > reader->last_lid)
        return REFUSE(
            reader->error,
            "here is LID %" PRIu64 ", but at %s:%u the table is of LIDs %" PRIu64 " to %" PRIu64,
            lid, reader->here.path, reader->heading_line, reader->first_lid, reader->last_lid);
    return !lid || (add_route(reader, (uint32_t)lid, (uint8_t)port) &&
                    (port == NO_ROUTE || note_destination(reader, (uint32_t)lid, at)));
}

static bool is_of_no_use(const char *line)
{
    const char *at = line;
    uint64_t count;

    return line[0] == '#' || line[0] == ';' || take_text(&at, "Lid Out") ||
           take_text(&at, "Port Info") || take_text(&at, "LID :") || is_tool_message(line) ||
           (take_decimal(&at, &count) && strstr(at, "lids dumped"));
}

static bool take_line(void *context, char *line, uint32_t number, struct error *error)
{
    struct tables_reader *reader = context;
    const char *at = line;
    uint64_t guid;

    reader->here.line = number;
    if (take_text(&at, "0x"))
        return reader->is_multicast || take_row(reader, line);
    if (take_text(&at, "Unicast lids"))
        return take_heading(reader, line, at);
    reader->is_multicast |= take_text(&at, "Multicast mlids");
    if ((at = strstr(line, "dump_ucast_routes")) && take_text(&at, "dump_ucast_routes: Switch") &&
        take_hexadecimal(&at, &guid)) {
        reader->first_lid = 0;
        reader->last_lid = FIRST_MULTICAST_LID - 1;
        return open_table(reader, guid, 0, "");
    }
    return reader->is_multicast || is_of_no_use(line) ||
           REFUSE(error,
                  "%s: expected a line of dump_fts, ibroute, opensm-lfts.dump or opensm.fdbs",
                  EXCERPT(line));
}

static bool check_tables(const struct tables_reader *reader, const struct warning_sink *warnings)
{
    const struct inventory *inventory = reader->inventory;
    site_end_t first = 0;
    uint32_t missing = 0;

    if (!reader->node)
        return REFUSE(reader->error, "%s has no unicast table; save the output of dump_fts",
                      inventory->tables_path);
    FOR_EACH_ADDRESSED(end, inventory)
    if (!SITE_END_PORT(end) && !site_node_at(inventory, end)->routes && !missing++)
        first = end;
    if (missing)
        site_warn(warnings, "%s has no table for %s%s, which will forward nothing",
                  inventory->tables_path, END_TEXT(inventory, first),
                  missing > 1 ? " and other switches" : "");
    return true;
}

bool inventory_read_tables(struct inventory *inventory, const struct warning_sink *warnings,
                           struct error *error)
{
    struct tables_reader reader = {
        .inventory = inventory,
        .here.path = inventory->tables_path,
        .error = error,
        .notes = calloc(FIRST_MULTICAST_LID, sizeof(*reader.notes)),
        .route_lines = calloc(inventory->node_count + 1, sizeof(uint32_t *)),
    };
    bool ok = ((reader.notes && reader.route_lines) || FAIL_NO_MEMORY(error)) &&
              read_site_file(inventory->tables_path, &reader, take_line, error) &&
              inventory_bind_lids(inventory, reader.notes, warnings, error) &&
              check_tables(&reader, warnings);

    for (uint32_t index = 0; reader.route_lines && index < inventory->node_count; index++)
        free(reader.route_lines[index]);
    free(reader.route_lines);
    free(reader.notes);
    return ok;
}
