/* Reads a table of measured error rates: CSV, or ibdiagnet's net_dump_ext, which has colons. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "control/fabric/site/reading.h"
#include "tools/sim/fabric/check/check.h"

#define MAX_FIELDS 64
#define SEPARATORS ",;\t:|"

enum column {
    COLUMN_NODE,
    COLUMN_PORT,
    COLUMN_RATE,
    COLUMN_COUNT,
};

/* Without their blanks and marks. Where a table has two, the earlier here is taken. */
static const char *const headings[COLUMN_COUNT][5] = {
    [COLUMN_NODE] = {"guid", "nodeguid", "node", "name"},
    [COLUMN_PORT] = {"ib", "port", "portnum", "portnumber"},
    [COLUMN_RATE] = {"prefecber", "rawber", "ber", "biterrorrate"},
};

struct reader {
    const char *path;
    const struct topology *topology;
    json_t *nodes; /* by label and by GUID */
    double *rates;
    uint32_t *lines; /* by end */
    uint32_t rate_count;
    uint32_t first_stray_line;

    char separator; /* 0 until the heading */
    unsigned field_count;
    unsigned columns[COLUMN_COUNT];
};

/* Fields that the line lacks are empty. Returns how many there are, up to the last that is not. */
static unsigned split(char *line, char separator, char *fields[MAX_FIELDS])
{
    unsigned count = 0;

    for (unsigned index = 0; index < MAX_FIELDS; index++) {
        char *end = line;

        for (bool is_quoted = false; *end && (is_quoted || *end != separator); end++)
            is_quoted ^= *end == '"';

        char *next = end + (*end != '\0');

        *end = '\0';
        fields[index] = text_unquote(line);
        count = fields[index][0] ? index + 1 : count;
        line = next;
    }
    return count;
}

static bool is_heading(const char *field, const char *heading)
{
    for (; *field; field++)
        if (isalnum((unsigned char)*field) && tolower((unsigned char)*field) != *heading++)
            return false;
    return !*heading;
}

static bool find_column(char *const fields[MAX_FIELDS], enum column column, unsigned *index)
{
    for (const char *const *heading = headings[column]; *heading; heading++)
        for (*index = 0; *index < MAX_FIELDS; (*index)++)
            if (is_heading(fields[*index], *heading))
                return true;
    return false;
}

static bool try_heading(struct reader *reader, const char *line, struct error *error)
{
    for (const char *separator = SEPARATORS; !reader->separator && *separator; separator++) {
        char *copy = strdup(line), *fields[MAX_FIELDS];
        enum column column = 0;

        if (!copy)
            return FAIL_NO_MEMORY(error);
        reader->field_count = split(copy, *separator, fields);
        while (column < COLUMN_COUNT && find_column(fields, column, &reader->columns[column]))
            column++;
        if (column == COLUMN_COUNT)
            reader->separator = *separator;
        free(copy);
    }
    return true;
}

static bool add_key(struct reader *reader, const char *key, uint32_t node)
{
    json_t *nodes = json_object_get(reader->nodes, key);

    return (nodes || json_object_set_new(reader->nodes, key, nodes = json_array()) == 0) &&
           json_array_append_new(nodes, json_integer(node)) == 0;
}

static const char *guid_key(uint64_t guid, char key[NAME_BYTES])
{
    snprintf(key, NAME_BYTES, "0x%" PRIx64, guid);
    return key;
}

/* An adapter's own GUID stands for each of its ports. */
static bool index_nodes(struct reader *reader)
{
    const struct topology *topology = reader->topology;
    const struct inventory *site = topology->inventory;
    char key[NAME_BYTES];
    bool ok = true;

    for (uint32_t node = 0; ok && !site && node < topology->node_count; node++)
        ok = add_key(reader, LABEL_OF(topology, node), node);
    for (uint32_t node = 0; ok && site && node < site->member_count; node++) {
        site_end_t end = site->members[node].end;

        ok = add_key(reader, site->members[node].name, node) &&
             add_key(reader, guid_key(site_node_at(site, end)->guid.value, key), node) &&
             add_key(reader, guid_key(site_port_at(site, end)->guid.value, key), node);
    }
    return ok;
}

/* Gives NO_END for a port that carries no job. */
static bool find_end(const struct reader *reader, const char *name, uint64_t port, uint32_t *end,
                     struct error *error)
{
    const struct topology *topology = reader->topology;
    const json_t *nodes = json_object_get(reader->nodes, name), *node;
    const char *digits = name;
    uint64_t guid;
    size_t index;

    if (!nodes && take_hexadecimal(&digits, &guid) && !*digits)
        nodes = json_object_get(reader->nodes, guid_key(guid, (char[NAME_BYTES]){""}));
    if (!nodes && topology->inventory)
        return inventory_refuse_name(topology->inventory, name, error);
    *end = NO_END;
    json_array_foreach (nodes, index, node) {
        if (json_integer_value(node) >= topology->node_count)
            continue;

        const struct node *named = &topology->nodes[json_integer_value(node)];

        for (uint32_t at = named->first_end; at < named->first_end + named->port_count; at++)
            if (topology->ends[at].number == port)
                *end = at;
    }
    return nodes || REFUSE(error, "the fabric has no node named %s", EXCERPT(name));
}

static bool parse_rate(char *text, double *rate, struct error *error)
{
    char *comma = strchr(text, ','), *rest;

    if (comma)
        *comma = '.';
    *rate = strtod(text, &rest);
    if (comma)
        *comma = ',';
    return (!*rest && *rate >= 0 && *rate <= 1) ||
           REFUSE(error, "%s is no error rate; expected a number from 0 to 1, such as 2e-7, or N/A",
                  EXCERPT(text));
}

static bool take_line(void *context, char *line, uint32_t number, struct error *error)
{
    struct reader *reader = context;
    char *fields[MAX_FIELDS];
    uint64_t port;
    uint32_t end = NO_END;
    double rate;

    if (!reader->separator)
        return try_heading(reader, line, error);
    if (line[0] == '#' || !line[strspn(line, SEPARATORS BLANKS "-=")])
        return true;
    /* ibdiagnet's last field is a description, which may hold colons. */
    if (split(line, reader->separator, fields) > reader->field_count && reader->separator != ':')
        return REFUSE(error, "this line has more fields than the heading's %u",
                      reader->field_count);

    char *name = fields[reader->columns[COLUMN_NODE]], *text = fields[reader->columns[COLUMN_RATE]];
    const char *port_text = fields[reader->columns[COLUMN_PORT]], *rest = port_text;

    if (!take_decimal(&rest, &port) || (*rest && strcmp(rest, ".0") != 0))
        return REFUSE(error, "'%s' is no port's number", EXCERPT(port_text));
    if (!text[0] || is_heading(text, "na") || strcmp(text, "-1") == 0 || strcmp(text, "-") == 0)
        return true;
    if (!parse_rate(text, &rate, error) || !find_end(reader, name, port, &end, error))
        return false;
    if (end == NO_END) {
        reader->first_stray_line = reader->first_stray_line ?: number;
        return true;
    }
    if (reader->lines[end] && reader->rates[end] != rate)
        return REFUSE(error, "here port %" PRIu64 " of %s has a rate of %g, but at %s:%u of %g",
                      port, name, rate, reader->path, reader->lines[end], reader->rates[end]);
    reader->lines[end] = number;
    reader->rates[end] = rate;
    reader->rate_count++;
    return true;
}

bool read_error_rates(const char *path, const struct topology *topology, double *rates,
                      const struct warning_sink *warnings, struct error *error)
{
    struct reader reader = {path, topology, json_object(), rates,
                            .lines = calloc(topology->end_count, sizeof(*reader.lines))};
    bool ok = ((reader.lines && index_nodes(&reader)) || FAIL_NO_MEMORY(error)) &&
              read_site_file(path, &reader, take_line, error) &&
              (reader.separator ||
               REFUSE(error,
                      "%s has no heading with the columns node, port and pre_fec_ber, or with "
                      "ibdiagnet's GUID, #IB and Raw BER",
                      path));

    if (ok && reader.first_stray_line)
        site_warn(warnings,
                  "%s:%u: that port has no link to a host or a switch; such rows are left out",
                  path, reader.first_stray_line);
    if (ok && !reader.rate_count)
        site_warn(warnings, "%s has no error rate of any link", path);
    json_decref(reader.nodes);
    free(reader.lines);
    return ok;
}
