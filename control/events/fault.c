#include "control/events/fault.h"

#include <string.h>

#include "control/config/suggest.h"
#include "control/config/text.h"
#include "control/config/values_infiniband.h"
#include "pipeline/packet/noise.h"

#define FLAP_PS PS_PER_S
#define MAX_FAULT_PS (30 * PS_PER_DAY)
#define MAX_FAULT_COUNT 1000000

static const char *const kind_names[FAULT_KIND_COUNT] = {
    [FAULT_PAUSE_STORM] = "pause-storm", [FAULT_BIT_ERRORS] = "bit-errors",
    [FAULT_LINK_DOWN] = "link-down",     [FAULT_LINK_FLAP] = "link-flap",
    [FAULT_LINK_UP] = "link-up",
};

struct draft {
    uint64_t priorities;
    uint64_t error_rate;
    uint64_t at_ps;
    uint64_t for_ps;
    uint64_t every_ps;
    uint64_t count;
};

#define FIELD(name) .offset = offsetof(struct draft, name), .size = sizeof(uint64_t)
#define ONLY(kind) (1U << FAULT_##kind)
#define LASTING (~ONLY(LINK_UP))

static const struct {
    struct key key;
    unsigned kinds; /* a bit for each that takes it */
} keys[] = {
    {{"priority", &type_number_set, FIELD(priorities), .max = PRIORITY_COUNT - 1},
     ONLY(PAUSE_STORM)},
    {{"rate", &type_error_rate, FIELD(error_rate), .max = MAX_ERROR_RATE}, ONLY(BIT_ERRORS)},
    {{"at", &type_duration, FIELD(at_ps), .max = MAX_FAULT_PS}, ~0U},
    {{"for", &type_duration, FIELD(for_ps), .min = PS_PER_NS, .max = MAX_FAULT_PS}, LASTING},
    {{"every", &type_duration, FIELD(every_ps), .min = PS_PER_NS, .max = MAX_FAULT_PS}, LASTING},
    {{"count", &type_integer, FIELD(count), .min = 1, .max = MAX_FAULT_COUNT}, LASTING},
};

const char *fault_kind_name(enum fault_kind kind)
{
    return kind_names[kind];
}

static bool parse_kind(struct fault *fault, const char *word, struct error *error)
{
    for (fault->kind = 0; fault->kind < FAULT_KIND_COUNT; fault->kind++)
        if (strcmp(word, kind_names[fault->kind]) == 0)
            return true;
    error_format(error, STATUS_BAD_INPUT, "unknown fault '%s'; use ", EXCERPT(word));
    for (size_t kind = 0; kind < FAULT_KIND_COUNT; kind++)
        error_append(error, "%s%s", kind ? list_separator(kind, FAULT_KIND_COUNT) : "",
                     kind_names[kind]);
    return false;
}

/* `given` has a bit for each key that has been read. */
static bool parse_key(enum fault_kind kind, char *word, struct draft *draft, unsigned *given,
                      struct error *error)
{
    char *value = strchr(word, '=');

    if (value)
        *value++ = '\0';
    for (unsigned index = 0; value && index < COUNT_OF(keys); index++) {
        if (!(keys[index].kinds >> kind & 1) || strcmp(word, keys[index].key.name) != 0)
            continue;
        if (*given >> index & 1)
            return REFUSE(error, "%s is given twice", word);
        *given |= 1U << index;
        if (key_parse(&keys[index].key, value, draft, error))
            return true;
        error_prepend(error, "%s=%s: ", word, EXCERPT(value));
        return false;
    }
    error_format(error, STATUS_BAD_INPUT, "%s does not take '%s'; after its ports it takes",
                 kind_names[kind], EXCERPT(word));
    for (unsigned index = 0; index < COUNT_OF(keys); index++)
        if (keys[index].kinds >> kind & 1)
            error_append(error, " %s=", keys[index].key.name);
    return false;
}

static bool adopt_draft(struct fault *fault, const struct draft *draft, struct error *error)
{
    fault->priorities = (uint8_t)draft->priorities;
    fault->error_rate = draft->error_rate;
    fault->at_ps = draft->at_ps;
    fault->for_ps = !draft->for_ps && fault->kind == FAULT_LINK_FLAP ? FLAP_PS : draft->for_ps;
    fault->every_ps = draft->every_ps;
    fault->count = draft->count ? (uint32_t)draft->count : 1;
    if (fault->kind == FAULT_BIT_ERRORS && !fault->error_rate)
        return REFUSE(error, "bit-errors needs a rate above 0, as in rate=1e-6");
    if (!draft->every_ps != !draft->count)
        return REFUSE(error, "every= and count= go together");
    if (fault->every_ps && (!fault->for_ps || fault->for_ps >= fault->every_ps))
        return REFUSE(error, "every= needs a for= that is shorter");
    if (fault->every_ps > MAX_FAULT_PS / fault->count)
        return REFUSE(error, "every= times count= may be at most 30 days");
    return true;
}

bool fault_parse(struct fault *fault, const char *text, struct error *error)
{
    char words[FAULT_TEXT_BYTES];
    struct draft draft = {0};
    unsigned given = 0;
    char *rest;

    *fault = (struct fault){0};
    if (strlen(text) >= sizeof(words))
        return REFUSE(error, "a fault has at most %d characters", FAULT_TEXT_BYTES - 1);
    if (!text_check_printable(text, error))
        return false;
    memcpy(fault->text, text, strlen(text));
    memcpy(words, fault->text, sizeof(words));

    char *word = strtok_r(words, BLANKS, &rest);

    if (!parse_kind(fault, word ? word : "", error))
        return false;
    word = strtok_r(NULL, BLANKS, &rest);
    if (!word || strchr(word, '='))
        return REFUSE(error, "%s needs a port, as in '%s swp1'", words, kind_names[fault->kind]);
    if (strlen(word) >= sizeof(fault->ports))
        return REFUSE(error, "a list of ports has at most %d characters", PORT_LIST_BYTES - 1);
    memcpy(fault->ports, word, strlen(word));
    while ((word = strtok_r(NULL, BLANKS, &rest)))
        if (!parse_key(fault->kind, word, &draft, &given, error))
            return false;
    return adopt_draft(fault, &draft, error);
}

bool fault_check(const struct fault *fault, const struct switch_params *params, struct error *error)
{
    if (!port_list_check_in(fault->ports, params, error))
        return false;
    if (fault->kind != FAULT_PAUSE_STORM)
        return true;
    if (is_infiniband(&params->global))
        return REFUSE(error, "an InfiniBand switch has credits in place of pauses");
    for (uint32_t port = 0; port < params->port_count; port++)
        if (port_list_has(fault->ports, params->ports[port].name) &&
            (fault->priorities || port_lossless_priorities(&params->global, &params->ports[port])))
            return true;
    return REFUSE(error,
                  "no priority of %s obeys pauses; turn on pfc for one, or name some with "
                  "priority= to see their pauses ignored",
                  fault->ports);
}

uint64_t fault_span_ps(const struct fault *fault)
{
    return (fault->count - 1) * fault->every_ps + fault->for_ps;
}

bool fault_is_over(const struct fault *fault, uint64_t now_ps)
{
    return !time_before(now_ps, fault->at_ps) && (fault->for_ps || fault->kind == FAULT_LINK_UP) &&
           now_ps - fault->at_ps >= fault_span_ps(fault);
}

/* Of its latest round, for a fault that has begun. */
static uint64_t age_ps(const struct fault *fault, uint64_t now_ps)
{
    return fault->every_ps ? (now_ps - fault->at_ps) % fault->every_ps : now_ps - fault->at_ps;
}

bool fault_is_active(const struct fault *fault, uint64_t now_ps)
{
    return !time_before(now_ps, fault->at_ps) && !fault_is_over(fault, now_ps) &&
           (!fault->for_ps || age_ps(fault, now_ps) < fault->for_ps);
}

/* Of two that come at one moment, the later in the list has its way. */
static bool is_ended_by_link_up(const struct fault *down, const struct fault *faults, size_t count,
                                const char *port, uint64_t now_ps)
{
    for (const struct fault *up = faults; up < faults + count; up++)
        if (up->kind == FAULT_LINK_UP && !time_before(now_ps, up->at_ps) &&
            (up->at_ps == down->at_ps ? up > down : time_before(down->at_ps, up->at_ps)) &&
            port_list_has(up->ports, port))
            return true;
    return false;
}

struct port_faults faults_of_port(const struct fault *faults, size_t count,
                                  const struct switch_params *params, uint16_t port,
                                  uint64_t now_ps)
{
    const struct port_params *own = &params->ports[port];
    struct port_faults sum = {0};

    for (const struct fault *fault = faults; fault < faults + count; fault++) {
        if (!fault_is_active(fault, now_ps) || !port_list_has(fault->ports, own->name))
            continue;
        if (fault->kind == FAULT_PAUSE_STORM)
            sum.storm_priorities |= fault->priorities
                                        ? fault->priorities
                                        : port_lossless_priorities(&params->global, own);
        else if (fault->kind != FAULT_BIT_ERRORS)
            sum.link_down |= !is_ended_by_link_up(fault, faults, count, own->name, now_ps);
        else if (fault->error_rate > sum.error_rate)
            sum.error_rate = fault->error_rate;
    }
    return sum;
}

static bool next_change(const struct fault *fault, uint64_t now_ps, uint64_t *when_ps)
{
    *when_ps = fault->at_ps;
    if (time_before(now_ps, fault->at_ps))
        return true;
    if (!fault->for_ps || fault_is_over(fault, now_ps))
        return false;
    *when_ps = now_ps - age_ps(fault, now_ps) +
               (fault_is_active(fault, now_ps) ? fault->for_ps : fault->every_ps);
    return true;
}

bool faults_next_change(const struct fault *faults, size_t count, uint64_t now_ps,
                        uint64_t *when_ps)
{
    bool found = false;

    for (size_t index = 0; index < count; index++) {
        uint64_t own_ps;

        if (!next_change(&faults[index], now_ps, &own_ps))
            continue;
        *when_ps = found ? time_earlier(*when_ps, own_ps) : own_ps;
        found = true;
    }
    return found;
}
