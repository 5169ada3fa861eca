/* Imports an htsim connection matrix, whose triggers become signals. */
#include "control/import/fabric/htsim.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "control/import/fabric/traffic.h"
#include "control/import/formats.h"

#define ARROW "->"
#define LEAST_LIKELY_START_PS (100 * PS_PER_NS)

enum count {
    COUNT_NODES,
    COUNT_CONNECTIONS,
    COUNT_TRIGGERS,
    COUNT_FAILURES,
    COUNT_KINDS
};

static const struct {
    const char *word;
    uint64_t most;
} counts[COUNT_KINDS] = {{"Nodes", MAX_HOSTS},
                         {"Connections", MAX_LISTED_FLOWS},
                         {"Triggers", MAX_LISTED_FLOWS},
                         {"Failures", MAX_EVENTS}};

struct trigger {
    uint32_t count;   /* of the signals that it takes; 0 if each frees one more flow */
    uint32_t waiters; /* so far */
};

struct failure {
    struct import_place place;
    uint64_t spine;
    uint64_t core;
};

struct matrix {
    struct import *import;
    struct rows rows;
    struct htsim_tree tree;
    struct {
        uint64_t declared;
        uint64_t found;
        uint32_t line;
    } counts[COUNT_KINDS];
    struct imported_traffic traffic;
    struct labels flow_ids;
    struct labels trigger_ids;
    struct trigger *triggers;
    uint32_t trigger_room;
    struct failure *failures;
    uint32_t failure_count;
    uint32_t failure_room;
};

static bool is(const char *word, const char *keyword)
{
    return strcasecmp(word, keyword) == 0;
}

static bool read_id(struct rows *rows, const char *what, uint32_t *id)
{
    uint64_t value = 0;
    bool ok = rows_integer(rows, what, 1, INT32_MAX, &value);

    *id = (uint32_t)value;
    return ok;
}

static bool claim_id(struct matrix *matrix, struct labels *ids, uint32_t id, const char *thing)
{
    uint32_t known = ids->count, item;

    return labels_add(ids, FORMATTED(integer_format, id), &item, matrix->import->error) &&
           (item == known || ROW_REFUSE(&matrix->rows, "another %s has id %u already", thing, id));
}

static bool read_count(struct matrix *matrix, enum count kind)
{
    struct rows *rows = &matrix->rows;
    uint64_t *declared = &matrix->counts[kind].declared;

    if (matrix->counts[kind].line)
        return ROW_REFUSE(rows, "%s is on line %u already; keep one of the two", counts[kind].word,
                          matrix->counts[kind].line);
    matrix->counts[kind].line = rows->place.line;
    if (!rows_integer(rows, counts[kind].word, kind == COUNT_NODES ? 2 : 0, counts[kind].most,
                      declared) ||
        !rows_ignore_rest(rows))
        return false;
    if (kind != COUNT_NODES)
        return ROW_NOTE(rows, IMPORT_APPLIED, "a count of rows");
    if (matrix->tree.host_count)
        return *declared <= matrix->tree.host_count
                   ? ROW_NOTE(rows, IMPORT_APPLIED, "hosts of the topology file's tree")
                   : ROW_REFUSE(rows, "Nodes is %" PRIu64 ", but %s has %" PRIu64, *declared,
                                matrix->tree.place.file, matrix->tree.host_count);
    matrix->tree = htsim_default_tree(*declared, rows->place);
    return ROW_NOTE(rows, IMPORT_APPLIED,
                    "a fat tree of %" PRIu64 " hosts, with htsim's default links of 100G and 1us",
                    matrix->tree.host_count);
}

static bool count_row(struct matrix *matrix, enum count kind)
{
    enum count missing = matrix->counts[COUNT_NODES].line ? kind : COUNT_NODES;

    if (!matrix->counts[missing].line)
        return ROW_REFUSE(&matrix->rows, "a line such as %s 16 must come before this",
                          counts[missing].word);
    if (++matrix->counts[kind].found > counts[kind].most)
        return ROW_REFUSE(&matrix->rows, "%s may be at most %" PRIu64, counts[kind].word,
                          counts[kind].most);
    return kind == COUNT_TRIGGERS || matrix->counts[kind].found <= matrix->counts[kind].declared ||
           ROW_REFUSE(&matrix->rows, "this is one more than line %u declares, with %s %" PRIu64,
                      matrix->counts[kind].line, counts[kind].word, matrix->counts[kind].declared);
}

/* Notes one attribute of the row, with its value if it has one. */
static bool note_attribute(struct rows *rows, const char *word, bool has_value, const char *detail)
{
    const char *value = has_value ? rows_word(rows) : NULL;
    char item[2 * EXCERPT_BYTES];

    (void)snprintf(item, sizeof(item), "%s%s%s", EXCERPT(word), value ? " " : "",
                   value ? EXCERPT(value) : "");
    return import_note(rows->import, IMPORT_UNSUPPORTED, rows->place, item, "%s", detail);
}

enum attribute {
    ATTRIBUTE_START,
    ATTRIBUTE_SIZE,
    ATTRIBUTE_ID,
    ATTRIBUTE_TRIGGER,
    ATTRIBUTE_SEND_DONE,
    ATTRIBUTE_RECV_DONE,
    ATTRIBUTE_PRIO,
    ATTRIBUTE_COUNT,
};

static bool read_attribute(struct rows *rows, const char *word, struct imported_flow *flow,
                           unsigned *given)
{
    static const char *const words[ATTRIBUTE_COUNT] = {
        "start", "size", "id", "trigger", "send_done_trigger", "recv_done_trigger", "prio"};
    enum attribute attribute = 0;
    long double start_ps;

    while (attribute < ATTRIBUTE_COUNT && !is(word, words[attribute]))
        attribute++;
    if (attribute == ATTRIBUTE_COUNT)
        return note_attribute(rows, word, is_digit(rows->next_word[0]),
                              "an attribute that Sluice does not know");
    if (*given & 1U << attribute)
        return ROW_REFUSE(rows, "%s is given twice", words[attribute]);
    *given |= 1U << attribute;
    switch (attribute) {
    case ATTRIBUTE_START:
        if (!rows_fraction(rows, "start", (long double)MAX_DURATION_PS / 2, &start_ps))
            return false;
        flow->start_ps = (uint64_t)llroundl(start_ps);
        return true;
    case ATTRIBUTE_SIZE:
        return rows_integer(rows, "size", 0, MAX_MESSAGE_BYTES, &flow->size_bytes);
    case ATTRIBUTE_ID:
        return read_id(rows, "id", &flow->number);
    case ATTRIBUTE_TRIGGER:
        /* In htsim a trigger replaces an earlier start. */
        *given &= ~(1U << ATTRIBUTE_START);
        flow->start_ps = 0;
        return read_id(rows, "trigger", &flow->after);
    case ATTRIBUTE_PRIO:
        return note_attribute(rows, word, true,
                              "hosts serve their flows in turn, whatever prio says");
    default:
        return read_id(rows, words[attribute], &flow->signals[attribute == ATTRIBUTE_RECV_DONE]);
    }
}

static bool read_hosts(struct matrix *matrix, struct imported_flow *flow)
{
    struct rows *rows = &matrix->rows;
    uint64_t last = matrix->counts[COUNT_NODES].declared - 1, source = 0, destination = 0;
    char *arrow = strstr(rows->next_word, ARROW);

    if (arrow)
        memset(arrow, ' ', strlen(ARROW));

    bool ok = rows_integer(rows, "the source", 0, last, &source) &&
              rows_integer(rows, "the destination", 0, last, &destination);

    flow->source = (uint32_t)source;
    flow->destination = (uint32_t)destination;
    return ok;
}

static bool note_connection(struct rows *rows, const struct imported_flow *flow)
{
    if (!flow->size_bytes)
        return ROW_NOTE(rows, IMPORT_UNSUPPORTED,
                        "a flow without end, which sends the job's size of " ENDLESS_STAND_IN
                        " instead");
    return ROW_NOTE(
        rows, IMPORT_APPLIED, "a flow%s%s", flow->start_ps ? ", with its start in picoseconds" : "",
        flow->signals[0] ? ", which signals once delivered, and not once acknowledged" : "");
}

static bool read_connection(struct matrix *matrix)
{
    struct rows *rows = &matrix->rows;
    struct imported_flow flow = {.place = rows->place, .dscp = TRAFFIC_DSCP};
    unsigned given = 0;

    if (!count_row(matrix, COUNT_CONNECTIONS) || !read_hosts(matrix, &flow))
        return false;
    for (const char *word; (word = rows_word(rows));)
        if (!read_attribute(rows, word, &flow, &given))
            return false;
    if (!(given & 1U << ATTRIBUTE_START) == !flow.after)
        return ROW_REFUSE(rows, "%s: a connection has either a start or a trigger",
                          EXCERPT(rows->text));
    if (flow.source == flow.destination)
        return ROW_NOTE(rows, IMPORT_UNSUPPORTED, "a host cannot send to itself");
    return (!flow.number || claim_id(matrix, &matrix->flow_ids, flow.number, "connection")) &&
           note_connection(rows, &flow) && traffic_add(&matrix->traffic, matrix->import, &flow);
}

static bool read_trigger(struct matrix *matrix)
{
    struct rows *rows = &matrix->rows;
    const char *type = NULL;
    uint32_t id = 0, index = matrix->trigger_ids.count;
    uint64_t count = 0;
    bool ok = count_row(matrix, COUNT_TRIGGERS);

    for (const char *word; ok && (word = rows_word(rows));) {
        if (is(word, "id") && !id)
            ok = read_id(rows, "id", &id);
        else if (is(word, "count") && !count)
            ok = rows_integer(rows, "count", 1, MAX_LISTED_FLOWS, &count);
        else if (!type && (is(word, "oneshot") || is(word, "multishot") || is(word, "barrier")))
            type = word;
        else
            ok = ROW_REFUSE(rows,
                            "%s: a trigger has an id, one of oneshot, multishot and barrier, "
                            "and perhaps a count",
                            EXCERPT(word));
    }
    if (!ok)
        return false;
    if (!id || !type || (is(type, "barrier") && !count))
        return ROW_REFUSE(rows, "%s: it lacks %s", EXCERPT(rows->text),
                          !id     ? "an id"
                          : !type ? "oneshot, multishot or barrier"
                                  : "a count");
    if (!claim_id(matrix, &matrix->trigger_ids, id, "trigger") ||
        !GROW(matrix->triggers, index, matrix->trigger_room, matrix->import->error))
        return false;
    matrix->triggers[index].count = is(type, "barrier") ? (uint32_t)count : is(type, "oneshot");
    return ROW_NOTE(rows, IMPORT_APPLIED, "a signal");
}

static bool read_failure(struct matrix *matrix)
{
    struct rows *rows = &matrix->rows;
    const struct htsim_tree *tree = &matrix->tree;
    const char *type = NULL;
    uint64_t spine = UINT64_MAX, uplink = UINT64_MAX;
    bool ok = count_row(matrix, COUNT_FAILURES);

    for (const char *word; ok && (word = rows_word(rows));) {
        if (is(word, "switch_type") && !type)
            type = rows_word(rows);
        else if (is(word, "switch_id") && spine == UINT64_MAX)
            ok = rows_integer(rows, "switch_id", 0, UINT32_MAX, &spine);
        else if (is(word, "link_id") && uplink == UINT64_MAX)
            ok = rows_integer(rows, "link_id", 0, UINT32_MAX, &uplink);
        else
            ok = ROW_REFUSE(rows, "%s: expected switch_type, switch_id and link_id, each once",
                            EXCERPT(word));
    }
    if (!ok)
        return false;
    if (!type || spine == UINT64_MAX || uplink == UINT64_MAX)
        return ROW_REFUSE(rows, "a failure needs switch_type, switch_id and link_id");

    uint64_t uplinks = tree->cores / tree->spines;

    if (!is(type, "AGG") || spine >= tree->pods * tree->spines || uplink >= uplinks ||
        tree->tiers[TIER_CORE].links > 1)
        return ROW_NOTE(rows, IMPORT_UNSUPPORTED,
                        "it is no single link from an AGG switch of this tree to a core");
    if (!GROW(matrix->failures, matrix->failure_count, matrix->failure_room, matrix->import->error))
        return false;
    matrix->failures[matrix->failure_count++] =
        (struct failure){rows->place, spine, spine % tree->spines * uplinks + uplink};
    return ROW_NOTE(rows, IMPORT_APPLIED, "a link that is down from the start");
}

static bool read_row(struct matrix *matrix)
{
    struct rows *rows = &matrix->rows;

    if (is_digit(rows->text[0]) && strstr(rows->text, ARROW))
        return read_connection(matrix);

    const char *word = rows_word(rows);

    for (enum count kind = 0; kind < COUNT_KINDS; kind++)
        if (is(word, counts[kind].word))
            return read_count(matrix, kind);
    if (is(word, "trigger"))
        return read_trigger(matrix);
    if (is(word, "failure"))
        return read_failure(matrix);
    return ROW_REFUSE(rows,
                      "%s: expected Nodes, Connections, Triggers, Failures, trigger, failure, "
                      "or a connection such as 0->1 start 0 size 1000",
                      EXCERPT(rows->text));
}

static bool check_counts(struct matrix *matrix)
{
    struct import_place place = {matrix->rows.place.file, 0};

    for (enum count kind = 0; kind < COUNT_KINDS; kind++) {
        place.line = matrix->counts[kind].line;
        if (!place.line && kind <= COUNT_CONNECTIONS)
            return import_refuse(matrix->import, place, "it has no line such as %s 16",
                                 counts[kind].word);
        if (kind == COUNT_NODES || matrix->counts[kind].found == matrix->counts[kind].declared)
            continue;
        if (kind != COUNT_TRIGGERS)
            return import_refuse(
                matrix->import, place, "%s is %" PRIu64 ", but the file ends after %" PRIu64,
                counts[kind].word, matrix->counts[kind].declared, matrix->counts[kind].found);
        /* htsim's own generators miscount them, and a missing one shows where it is used. */
        if (!import_note(matrix->import, IMPORT_WARNING, place, "",
                         "Triggers is %" PRIu64 ", but there are %" PRIu64,
                         matrix->counts[kind].declared, matrix->counts[kind].found))
            return false;
    }
    return true;
}

static struct trigger *find_trigger(struct matrix *matrix, const struct imported_flow *flow,
                                    uint32_t id)
{
    uint32_t index = labels_find(&matrix->trigger_ids, FORMATTED(integer_format, id));

    if (index != NO_ITEM)
        return &matrix->triggers[index];
    (void)import_refuse(matrix->import, flow->place, "no line defines trigger id %u", id);
    return NULL;
}

/* Gives each flow a number that no other has, and the count of signals that it waits for. */
static bool settle_flows(struct matrix *matrix)
{
    uint32_t number = 0;

    for (uint32_t index = 0; index < matrix->traffic.count; index++) {
        struct imported_flow *flow = &matrix->traffic.flows[index];

        while (!flow->number)
            if (labels_find(&matrix->flow_ids, FORMATTED(integer_format, ++number)) == NO_ITEM)
                flow->number = number;
        for (unsigned signal = 0; signal < COUNT_OF(flow->signals); signal++)
            if (flow->signals[signal] && !find_trigger(matrix, flow, flow->signals[signal]))
                return false;
        if (!flow->after)
            continue;

        struct trigger *trigger = find_trigger(matrix, flow, flow->after);

        if (!trigger)
            return false;
        flow->after_count = trigger->count ?: ++trigger->waiters;
    }
    return true;
}

/* Some of htsim's programs, such as that for Swift, take the same starts as microseconds. */
static bool check_starts(const struct matrix *matrix)
{
    uint64_t last_ps = matrix->traffic.last_start_ps;

    return !last_ps || last_ps >= LEAST_LIKELY_START_PS ||
           import_note(matrix->import, IMPORT_WARNING,
                       (struct import_place){matrix->rows.place.file, 0}, "",
                       "starts are in picoseconds, and the last is only %" PRIu64
                       "; if they are microseconds, multiply them by 1000000",
                       last_ps);
}

static bool read_matrix(struct matrix *matrix, const struct import_input *input)
{
    struct rows *rows = &matrix->rows;
    bool ok = rows_open(rows, matrix->import, input);

    while (ok && rows_next(rows))
        ok = read_row(matrix);
    return rows_close(rows, ok) && check_counts(matrix) && check_starts(matrix) &&
           settle_flows(matrix);
}

static bool write_fabric(const struct matrix *matrix)
{
    struct import *import = matrix->import;
    const struct htsim_tree *tree = &matrix->tree;
    bool ok = htsim_write_tree(tree, import) &&
              traffic_write_time_limit(&matrix->traffic, import) &&
              import_section(import, tree->place, "switch") &&
              import_key(import, tree->place, "latency", "%s",
                         FORMATTED(duration_format, tree->latency_ps));

    for (uint32_t index = 0; ok && index < matrix->failure_count; index++) {
        const struct failure *failure = &matrix->failures[index];

        ok = import_section(import, failure->place, "event failure%u", index + 1) &&
             import_key(import, failure->place, "link", "spine%" PRIu64 " core%" PRIu64,
                        failure->spine, failure->core) &&
             import_key(import, failure->place, "action", "down");
    }
    return ok && traffic_write(&matrix->traffic, import);
}

static bool read_files(struct import *import, const struct import_input *inputs, size_t count)
{
    struct matrix matrix = {.import = import};
    const struct import_input *connections = NULL, *tree = NULL;
    struct rows rows;
    bool ok = true;

    for (const struct import_input *input = inputs; input < inputs + count; input++) {
        const struct import_input **kind = htsim_is_tree(input) ? &tree : &connections;

        if (*kind)
            return import_refuse(import, (struct import_place){input->name, 0},
                                 "this is a %s, and %s is one already",
                                 kind == &tree ? "topology" : "connection matrix", (*kind)->name);
        *kind = input;
    }
    if (tree)
        ok = rows_close(&rows,
                        rows_open(&rows, import, tree) && htsim_read_tree(&matrix.tree, &rows));
    ok = ok && (!connections || read_matrix(&matrix, connections)) && write_fabric(&matrix);
    free(matrix.traffic.flows);
    free(matrix.triggers);
    free(matrix.failures);
    labels_free(&matrix.flow_ids);
    labels_free(&matrix.trigger_ids);
    return ok;
}

const struct import_format import_htsim = {
    .name = "htsim",
    .help = "An htsim connection matrix, its fat tree's topology file, or both",
    .purpose = FOR_FABRIC,
    .max_inputs = 2,
    .read = read_files,
};
