/* HPCC's config.txt. Its settings are read whole, and then written in the order of our sections. */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "control/import/fabric/hpcc.h"
#include "pipeline/base/random.h"

#define MAX_MAP_RATES 64
#define MAX_SETTING 1e12L
#define LINK_DOWN_FROM_PS (2 * PS_PER_S) /* the simulator adds it, since its flows start then */

enum cc_mode {
    CC_DCQCN = 1,
    CC_HPCC = 3,
    CC_PINT = 10
};

enum syntax {
    SYNTAX_NUMBER,
    SYNTAX_RATE,
    SYNTAX_LINK, /* a time and two nodes */
    SYNTAX_MAP,  /* a count, and so many pairs of a rate and a number */
    SYNTAX_UNREAD,
};

struct writer {
    struct hpcc *hpcc;
    struct import *import;
    const char *control; /* the fabric's `congestion` */
    char section[NAME_BYTES];
    const struct form *form;
    const struct hpcc_setting *setting;
};

struct form {
    const char *name;
    bool (*write)(struct writer *writer);
    const char *section;
    const char *key;
    const char *control; /* the only one that it bears on, or NULL */
    const char *remark;
    enum syntax syntax;
    uint8_t ours; /* of a choice that Sluice does not offer */
};

struct hpcc_setting {
    struct import_place place;
    char *item; /* NULL if it is not given */
    long double value;
    uint64_t nodes[2];
    uint64_t pair_count;
    struct {
        uint64_t rate_bps;
        long double value;
    } pairs[MAX_MAP_RATES];
};

#define NOTE(writer, verdict, ...)                                                            \
    import_note((writer)->import, verdict, (writer)->setting->place, (writer)->setting->item, \
                __VA_ARGS__)

static uint64_t scaled(long double value, uint64_t scale)
{
    return (uint64_t)llroundl(fminl(value * scale, INT64_MAX / 2));
}

static bool open_section(struct writer *writer, const char *words)
{
    if (strcmp(writer->section, words) == 0)
        return true;
    (void)snprintf(writer->section, sizeof(writer->section), "%s", words);
    return import_section(writer->import, writer->setting->place, "%s", words);
}

/* Writes the form's key. With a `reason`, the text is not quite what the setting says. */
static bool put(struct writer *writer, const char *text, const char *reason)
{
    const struct form *form = writer->form;
    const char *section = form->section ?: writer->control;
    char words[NAME_BYTES];
    bool has_classes = strcmp(section, "queue") == 0 || strcmp(section, "priority-group") == 0;
    const char *classes = has_classes ? PRIORITY_LIST(writer->hpcc) : "";

    /* Priority 0 is in group 3. */
    if (has_classes && strcmp(section, "queue") != 0 && classes[0] == '0')
        classes += strlen("0,");
    (void)snprintf(words, sizeof(words), has_classes ? "%s %s" : "%s", section, classes);
    return open_section(writer, words) &&
           import_key(writer->import, writer->setting->place, form->key, "%s", text) &&
           NOTE(writer, reason ? IMPORT_UNSUPPORTED : IMPORT_APPLIED, "%s%s[%s] %s = %s",
                reason ?: "", reason ? ", so it became " : "", words, form->key, text);
}

static bool ignore(struct writer *writer)
{
    return NOTE(writer, IMPORT_IGNORED, "%s", writer->form->remark);
}

static bool compare_with_ours(struct writer *writer)
{
    return NOTE(writer,
                writer->setting->value == writer->form->ours ? IMPORT_APPLIED : IMPORT_UNSUPPORTED,
                "in Sluice, %s", writer->form->remark);
}

static bool write_window(struct writer *writer)
{
    bool has_window = strcmp(writer->control, "dcqcn") != 0;

    return NOTE(writer,
                (writer->setting->value != 0) == has_window ? IMPORT_APPLIED : IMPORT_UNSUPPORTED,
                "in Sluice, %s has %s window", writer->control, has_window ? "a" : "no");
}

static bool write_integer(struct writer *writer)
{
    return put(writer, FORMATTED(integer_format, scaled(writer->setting->value, 1)), NULL);
}

static bool write_flag(struct writer *writer)
{
    return put(writer, writer->setting->value != 0 ? "on" : "off", NULL);
}

static bool write_microseconds(struct writer *writer)
{
    return put(writer, FORMATTED(duration_format, scaled(writer->setting->value, PS_PER_US)), NULL);
}

static bool write_pool(struct writer *writer, const char *words, const char *size)
{
    return open_section(writer, words) &&
           import_key(writer->import, writer->setting->place, "size", "%s", size);
}

/* Flows share all of it there, and half under the preset. Congestion notifications need a little.
 */
static bool write_buffer(struct writer *writer)
{
    return put(writer, FORMATTED(size_format, scaled(writer->setting->value, 1 << 20)), NULL) &&
           write_pool(writer, "pool ingress", "1%") &&
           write_pool(writer, "pool roce-ingress", "99%");
}

static bool write_share(struct writer *writer)
{
    return put(writer, FORMATTED(percent_format, scaled(writer->setting->value, PPM_CERTAIN)),
               NULL);
}

static bool write_share_of_line(struct writer *writer)
{
    long double share = writer->setting->value / writer->hpcc->cabling.first_host_link->speed_bps;
    uint64_t exact_ppm = scaled(share, PPM_CERTAIN);
    uint64_t ppm = RTE_MIN(exact_ppm ?: 1, (uint64_t)PPM_CERTAIN);

    return put(writer, FORMATTED(percent_format, ppm),
               ppm == exact_ppm ? NULL : "it is from a millionth of the line rate to all of it");
}

static bool write_control(struct writer *writer)
{
    long double mode = writer->setting->value;

    return put(writer, writer->control,
               mode == CC_DCQCN || mode == CC_HPCC ? NULL : "of these Sluice has DCQCN and HPCC");
}

static bool write_stop(struct writer *writer)
{
    const struct imported_traffic *traffic = &writer->hpcc->traffic;
    uint64_t stop_ps = scaled(writer->setting->value, PS_PER_S);

    if (stop_ps > traffic->last_start_ps)
        return put(writer, FORMATTED(duration_format, stop_ps), NULL);
    return NOTE(writer, IMPORT_UNSUPPORTED, "flows start after it, so the run goes on for them") &&
           traffic_write_time_limit(traffic, writer->import);
}

static bool write_payload(struct writer *writer)
{
    uint32_t bytes = MIN_PAYLOAD_BYTES;

    while (bytes < MAX_PAYLOAD_BYTES && writer->setting->value > 1.5L * bytes)
        bytes *= 2;
    writer->hpcc->payload_bytes = bytes;
    return put(writer, FORMATTED(integer_format, bytes),
               bytes == writer->setting->value ? NULL
                                               : "a payload is a power of two from 256 to 4096");
}

/* It is in bytes, but the simulator counts it only once, and then acknowledges every packet. */
static bool write_ack_interval(struct writer *writer)
{
    return writer->setting->value != 0
               ? put(writer, "1", NULL)
               : NOTE(writer, IMPORT_UNSUPPORTED, "in Sluice, data is always acknowledged");
}

/* The simulator's threshold is dynamic whatever the value, and grows with a link's rate. */
static bool write_pause_threshold(struct writer *writer)
{
    const struct cabling *cabling = &writer->hpcc->cabling;
    bool has_faster = false;

    for (uint32_t index = 0; index < cabling->link_count; index++)
        has_faster |= cabling->links[index].is_kept &&
                      cabling->links[index].speed_bps > cabling->first_host_link->speed_bps;
    return put(writer, "1/8",
               has_faster ? "faster links pause as early as those of the hosts" : NULL);
}

static bool has_links_of(const struct cabling *cabling, uint64_t speed_bps)
{
    for (uint32_t index = 0; index < cabling->link_count; index++)
        if (cabling->links[index].is_kept && cabling->links[index].speed_bps == speed_bps)
            return true;
    return false;
}

/* All ports of a fabric have one ramp, which is taken from the hosts' rate. */
static bool write_ramp(struct writer *writer)
{
    const struct hpcc_setting *setting = writer->setting;
    const struct cabling *cabling = &writer->hpcc->cabling;
    const long double *chosen = NULL;
    bool differs = false;

    for (uint64_t pair = 0; pair < setting->pair_count; pair++)
        if (setting->pairs[pair].rate_bps == cabling->first_host_link->speed_bps)
            chosen = &setting->pairs[pair].value;
    if (!chosen)
        return NOTE(writer, IMPORT_UNSUPPORTED, "it has nothing for the hosts' rate, %s",
                    FORMATTED(rate_format, cabling->first_host_link->speed_bps));
    for (uint64_t pair = 0; pair < setting->pair_count; pair++)
        differs |= setting->pairs[pair].value != *chosen &&
                   has_links_of(cabling, setting->pairs[pair].rate_bps);
    return put(writer,
               strcmp(writer->form->key, "ecn_probability") == 0
                   ? FORMATTED(percent_format, scaled(*chosen, PPM_CERTAIN))
                   : FORMATTED(size_format, scaled(*chosen, 1000)),
               differs ? "links of every rate mark as those of the hosts do" : NULL);
}

static bool write_errors(struct writer *writer)
{
    const struct hpcc_setting *setting = writer->setting;

    if (setting->value == 0)
        return NOTE(writer, IMPORT_APPLIED, "links lose nothing, unless the topology says so");
    if (setting->value > 1)
        return import_refuse(writer->import, setting->place, "%s: it must be from 0 to 1",
                             setting->item);
    return open_section(writer, "event errors") &&
           import_key(writer->import, setting->place, "plane", "all") &&
           hpcc_write_loss(writer->hpcc, setting->place, (double)setting->value) &&
           NOTE(writer, IMPORT_APPLIED, "[event errors]");
}

static bool are_joined(const struct cabling *cabling, const struct cabled_node *a,
                       const struct cabled_node *b)
{
    for (uint32_t index = 0; index < cabling->link_count; index++) {
        const struct cabled_link *link = &cabling->links[index];

        for (unsigned side = 0; link->is_kept && side < 2; side++)
            if (&cabling->nodes[link->nodes[side]] == a && &cabling->nodes[link->nodes[!side]] == b)
                return true;
    }
    return false;
}

/* The simulator's routes follow at once. */
static bool write_link_down(struct writer *writer)
{
    const struct hpcc_setting *setting = writer->setting;
    const struct cabled_node *a = hpcc_find_node(writer->hpcc, setting->nodes[0]);
    const struct cabled_node *b = hpcc_find_node(writer->hpcc, setting->nodes[1]);
    uint64_t at_ps = LINK_DOWN_FROM_PS + scaled(setting->value, PS_PER_US);

    if (setting->value == 0)
        return NOTE(writer, IMPORT_APPLIED, "no link goes down");
    if (!a || !b || !are_joined(&writer->hpcc->cabling, a, b))
        return NOTE(writer, IMPORT_UNSUPPORTED, "the fabric has no such link");
    return import_key(writer->import, setting->place, "convergence", "0") &&
           open_section(writer, "event down") &&
           import_key(writer->import, setting->place, "at", "%s",
                      FORMATTED(duration_format, at_ps)) &&
           import_key(writer->import, setting->place, "link", "%s %s", a->name, b->name) &&
           import_key(writer->import, setting->place, "action", "down") &&
           NOTE(writer, IMPORT_APPLIED, "[event down]");
}

/* clang-format off */

#define IGNORED(name, why) {name, ignore, .remark = (why), .syntax = SYNTAX_UNREAD}
#define FIXED(name, only, value, how) \
    {name, compare_with_ours, .control = (only), .remark = (how), .ours = (value)}
#define OF_OUTPUT "it is about the simulator's own output"
#define OF_INPUT "the files are those on the command line"

/* Those that write in [fabric] come first, and of them LINK_DOWN last. */
enum { FORM_CC_MODE, FORM_STOP, FORM_LINK_DOWN };

static const struct form forms[] = {
    [FORM_CC_MODE] = {"CC_MODE", write_control, "fabric", "congestion"},
    [FORM_STOP] = {"SIMULATOR_STOP_TIME", write_stop, "fabric", "time_limit"},
    [FORM_LINK_DOWN] = {"LINK_DOWN", write_link_down, .syntax = SYNTAX_LINK},
    {"PACKET_PAYLOAD_SIZE", write_payload, "host", "mtu"},
    {"L2_ACK_INTERVAL", write_ack_interval, "host", "ack_packets"},
    {"ALPHA_RESUME_INTERVAL", write_microseconds, NULL, "alpha_period", "dcqcn"},
    {"RATE_DECREASE_INTERVAL", write_microseconds, NULL, "decrease_period", "dcqcn"},
    {"RP_TIMER", write_microseconds, NULL, "increase_period", "dcqcn"},
    {"CLAMP_TARGET_RATE", write_flag, NULL, "clamp_target", "dcqcn"},
    {"EWMA_GAIN", write_share, NULL, "gain", "dcqcn"},
    {"FAST_RECOVERY_TIMES", write_integer, NULL, "fast_recovery_steps", "dcqcn"},
    {"RATE_HAI", write_share_of_line, NULL, "hyper_increase", "dcqcn", .syntax = SYNTAX_RATE},
    {"RATE_AI", write_share_of_line, NULL, "additive_increase", .syntax = SYNTAX_RATE},
    {"MIN_RATE", write_share_of_line, NULL, "min_rate", .syntax = SYNTAX_RATE},
    {"U_TARGET", write_share, NULL, "utilisation", "hpcc"},
    {"MI_THRESH", write_integer, NULL, "max_stage", "hpcc"},
    {"BUFFER_SIZE", write_buffer, "switch", "buffer"},
    {"USE_DYNAMIC_PFC_THRESHOLD", write_pause_threshold, "priority-group", "alpha"},
    {"ENABLE_QCN", write_flag, "queue", "ecn"},
    {"KMIN_MAP", write_ramp, "queue", "ecn_min", .syntax = SYNTAX_MAP},
    {"KMAX_MAP", write_ramp, "queue", "ecn_max", .syntax = SYNTAX_MAP},
    {"PMAX_MAP", write_ramp, "queue", "ecn_probability", .syntax = SYNTAX_MAP},
    {"ERROR_RATE_PER_LINK", .write = write_errors},
    {"HAS_WIN", .write = write_window},
    FIXED("VAR_WIN", "hpcc", 1, "the window follows the rate"),
    FIXED("GLOBAL_T", "hpcc", 0, "each flow goes by its own base round trip"),
    FIXED("FAST_REACT", "hpcc", 1, "every reply sets the rate"),
    FIXED("MULTI_RATE", "hpcc", 0, "there is one rate for all hops"),
    FIXED("SAMPLE_FEEDBACK", "hpcc", 0, "every packet draws a reply"),
    FIXED("RATE_BOUND", NULL, 1, "a flow keeps to its rate"),
    FIXED("L2_BACK_TO_ZERO", NULL, 0, "a source goes back only to what was lost"),
    FIXED("ACK_HIGH_PRIO", NULL, 0, "an ACK has the priority of its flow"),
    IGNORED("L2_CHUNK_SIZE", "a source never goes back to the start of a chunk"),
    IGNORED("INT_MULTI", "hop records have units of their own"),
    IGNORED("DCTCP_RATE_AI", "it is for DCTCP"),
    IGNORED("PINT_LOG_BASE", "it is for HPCC-PINT"),
    IGNORED("PINT_PROB", "it is for HPCC-PINT"),
    IGNORED("TOPOLOGY_FILE", OF_INPUT),
    IGNORED("FLOW_FILE", OF_INPUT),
    IGNORED("TRACE_FILE", OF_OUTPUT),
    IGNORED("TRACE_OUTPUT_FILE", OF_OUTPUT),
    IGNORED("ENABLE_TRACE", OF_OUTPUT),
    IGNORED("FCT_OUTPUT_FILE", OF_OUTPUT),
    IGNORED("PFC_OUTPUT_FILE", OF_OUTPUT),
    IGNORED("QLEN_MON_FILE", OF_OUTPUT),
    IGNORED("QLEN_MON_START", OF_OUTPUT),
    IGNORED("QLEN_MON_END", OF_OUTPUT),
};

/* clang-format on */

static bool read_values(struct rows *rows, const struct form *form, struct hpcc_setting *setting)
{
    const char *name = form->name;
    uint64_t rate_bps = 0;
    bool ok = true;

    switch (form->syntax) {
    case SYNTAX_UNREAD:
        return true;
    case SYNTAX_NUMBER:
        ok = rows_fraction(rows, name, MAX_SETTING, &setting->value);
        break;
    case SYNTAX_RATE:
        ok = rows_rate(rows, name, &rate_bps);
        setting->value = rate_bps;
        break;
    case SYNTAX_LINK:
        ok = rows_fraction(rows, "the time", MAX_SETTING, &setting->value) &&
             rows_integer(rows, "the first node", 0, UINT32_MAX, &setting->nodes[0]) &&
             rows_integer(rows, "the second node", 0, UINT32_MAX, &setting->nodes[1]);
        break;
    case SYNTAX_MAP:
        ok = rows_integer(rows, "the count of rates", 0, MAX_MAP_RATES, &setting->pair_count);
        for (uint64_t pair = 0; ok && pair < setting->pair_count; pair++)
            ok = rows_rate(rows, "a rate", &setting->pairs[pair].rate_bps) &&
                 rows_fraction(rows, "a rate's value", MAX_SETTING, &setting->pairs[pair].value);
        break;
    }
    return ok && rows_ignore_rest(rows);
}

static bool read_setting(struct hpcc *hpcc, struct rows *rows)
{
    const char *name = rows_word(rows);
    size_t index = 0;

    while (index < COUNT_OF(forms) && strcasecmp(forms[index].name, name) != 0)
        index++;
    if (index == COUNT_OF(forms))
        return ROW_NOTE(rows, IMPORT_UNSUPPORTED, "a setting that Sluice does not know");

    struct hpcc_setting *setting = &hpcc->settings[index];

    if (setting->item && !import_note(hpcc->import, IMPORT_IGNORED, setting->place, setting->item,
                                      "line %u sets it again", rows->place.line))
        return false;
    free(setting->item);
    setting->place = rows->place;
    setting->item = strdup(rows->text);
    return setting->item ? read_values(rows, &forms[index], setting)
                         : FAIL_NO_MEMORY(hpcc->import->error);
}

bool hpcc_read_config(struct hpcc *hpcc, struct rows *rows)
{
    struct import_place first = rows->place;

    hpcc->settings = calloc(COUNT_OF(forms), sizeof(*hpcc->settings));
    if (!hpcc->settings)
        return FAIL_NO_MEMORY(hpcc->import->error);
    do {
        if (!read_setting(hpcc, rows))
            return false;
    } while (rows_next(rows));
    for (size_t index = 0; index < COUNT_OF(forms); index++)
        if (hpcc->settings[index].item)
            return true;
    return !rows->has_failed &&
           import_refuse(hpcc->import, first,
                         "it starts with no count, and has no setting such as CC_MODE 3");
}

static bool write_settings(struct writer *writer, size_t first, size_t end)
{
    for (size_t index = first; index < end; index++) {
        const struct form *form = writer->form = &forms[index];

        writer->setting = &writer->hpcc->settings[index];
        if (writer->setting->item &&
            !(form->control && strcmp(form->control, writer->control) != 0
                  ? NOTE(writer, IMPORT_IGNORED, "it is for congestion = %s", form->control)
                  : form->write(writer)))
            return false;
    }
    return true;
}

bool hpcc_write_config(struct hpcc *hpcc)
{
    const struct hpcc_setting *mode = &hpcc->settings[FORM_CC_MODE];
    struct writer writer = {hpcc, hpcc->import, .section = "fabric",
                            .control = mode->value == CC_HPCC || mode->value == CC_PINT ? "hpcc"
                                                                                        : "dcqcn"};

    /* Without CC_MODE, the simulator runs DCQCN. */
    return (mode->item || import_key(hpcc->import, mode->place, "congestion", "dcqcn")) &&
           (hpcc->settings[FORM_STOP].item ||
            traffic_write_time_limit(&hpcc->traffic, hpcc->import)) &&
           write_settings(&writer, 0, FORM_LINK_DOWN + 1) && hpcc_write_priorities(hpcc) &&
           write_settings(&writer, FORM_LINK_DOWN + 1, COUNT_OF(forms));
}

void hpcc_free_config(struct hpcc *hpcc)
{
    for (size_t index = 0; hpcc->settings && index < COUNT_OF(forms); index++)
        free(hpcc->settings[index].item);
    free(hpcc->settings);
}
