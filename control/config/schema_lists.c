/* The names and keys of [link] and [flow], which list a topology and a job item by item. */
#include <inttypes.h>

#include "control/config/schema_fabric.h"
#include "control/config/schema_rows.h"
#include "control/config/text.h"

static bool read_number(const char *text, uint64_t *number, struct error *error)
{
    struct error unused;

    return (integer_parse(text, number, &unused) && *number <= UINT32_MAX) ||
           REFUSE(error, "%s is no number from 0 to %u", EXCERPT(text), UINT32_MAX);
}

/* A link has no direction, so its nodes are put in order. */
static bool expand_link(const char *const *words, size_t count, const struct name_sink *sink,
                        struct error *error)
{
    char second[NAME_BYTES + 1], name[2 * NAME_BYTES + UNIT_TEXT_BYTES];
    size_t length = strcspn(words[1], BLANKS);
    const char *rest = words[1] + length + strspn(words[1] + length, BLANKS);
    uint64_t number = 1;

    (void)count;
    (void)snprintf(second, sizeof(second), "%.*s", (int)length, words[1]);
    if (!name_check(words[0], error) || !name_check(second, error) ||
        (rest[0] && !read_number(rest, &number, error)))
        return false;

    bool swaps = strverscmp(words[0], second) > 0;

    (void)snprintf(name, sizeof(name), number == 1 ? "%s %s" : "%s %s %" PRIu64,
                   swaps ? second : words[0], swaps ? words[0] : second, number);
    return sink->take(sink->context, name, error);
}

static bool expand_flow(const char *const *words, size_t count, const struct name_sink *sink,
                        struct error *error)
{
    char name[NAME_BYTES + UNIT_TEXT_BYTES];
    uint64_t number;

    (void)count;
    if (!name_check(words[0], error) || !read_number(words[1], &number, error))
        return false;
    (void)snprintf(name, sizeof(name), "%s %" PRIu64, words[0], number);
    return sink->take(sink->context, name, error);
}

const struct name_syntax named_by_link = {expand_link, 2, 2, .ends_with_text = true};
const struct name_syntax named_by_flow = {expand_flow, .min_words = 2, .max_words = 2};

static bool parse_signal(const struct key *key, const char *text, void *field, struct error *error)
{
    return name_check(text, error) && type_label.parse(key, text, field, error);
}

static bool parse_signals(const struct key *key, const char *text, void *field, struct error *error)
{
    struct signal_names *names = field;
    char item[LIST_ITEM_BYTES];

    for (names->count = 0; text; names->count++) {
        if (names->count == MAX_FLOW_SIGNALS)
            return REFUSE(error, "there are more than %d", MAX_FLOW_SIGNALS);
        if (!list_take(&text, item, error) ||
            !parse_signal(key, item, names->items[names->count], error))
            return false;
    }
    return true;
}

static const struct value_type type_signal = {.parse = parse_signal, .noun = "a signal's name"};
static const struct value_type type_signals = {.parse = parse_signals,
                                               .noun = "a list of names of signals"};

/* clang-format off */

#define LINK(member) FIELD(link_spec, member)

const struct key link_keys[] = {
    {"speed", &type_link_rate, LINK(speed_bps), .min = MIN_SPEED_BPS, .max = MAX_SPEED_BPS,
     .fallback_note = "its tier's", .help = "Its speed."},
    {"cable", &type_length, LINK(cable_mm), .min = MIN_FABRIC_CABLE_MM, .max = MAX_CABLE_MM,
     .fallback_note = "its tier's", .help = "Its length."},
    {"links", &type_integer, LINK(count), .min = 1, .max = MAX_PORTS, .fallback = "1",
     .help = "How many lie side by side."},
};

#define FLOW(member) FIELD(flow_draft, flow.member)

const struct key flow_keys[] = {
    {"src", &type_host, FLOW(source), .max = MAX_HOSTS - 1, .required = true,
     .help = "The host that has the data."},
    {"dst", &type_host, FLOW(destination), .max = MAX_HOSTS - 1, .required = true,
     .help = "The host that gets it."},
    {"size", &type_size, FLOW(size_bytes), .min = 1, .max = MAX_MESSAGE_BYTES,
     .fallback_note = "the job's", .help = "Its payload."},
    {"start", &type_duration, FLOW(start_ps), .max = MAX_DURATION_PS, .fallback = "0",
     .rival = "after",
     .help = "When it begins, counted from the start of the job, or of its round."},
    {"dscp", &type_integer, FLOW(dscp), .max = DSCP_COUNT - 1, .fallback_note = "the job's",
     .help = "The DSCP of its data, on Ethernet."},
    {"signal", &type_signals, FIELD(flow_draft, signals), .fallback_note = "none",
     .help = "The signals that it gives, each once, when it has been delivered."},
    {"after", &type_signal, FIELD(flow_draft, after), .rival = "start", .fallback_note = "none",
     .help = "In place of `start`, a signal of its job that it waits for."},
    {"after_count", &type_integer, FLOW(after_count), .min = 1, .max = MAX_LISTED_FLOWS,
     CHOICES({"all", 0}), .fallback = "all",
     .help = "How often that signal must have been given. `all` is by every flow that gives it."},
};

/* clang-format on */

_Static_assert(COUNT_OF(link_keys) == LINK_KEY_COUNT && COUNT_OF(flow_keys) == FLOW_KEY_COUNT,
               "the schema knows how many there are");
