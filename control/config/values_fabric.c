#include "control/config/values_fabric.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "control/config/suggest.h"
#include "control/config/text.h"
#include "pipeline/base/random.h"
#include "pipeline/reduction/arithmetic.h"

const struct choice pattern_choices[] = {
    {"shift", PATTERN_SHIFT},
    {"permutation", PATTERN_PERMUTATION},
    {"incast", PATTERN_INCAST},
    {"all-to-all", PATTERN_ALL_TO_ALL},
    {"all-reduce", PATTERN_ALL_REDUCE},
    {"all-gather", PATTERN_ALL_GATHER},
    {"reduce-scatter", PATTERN_REDUCE_SCATTER},
    {"reduce", PATTERN_REDUCE},
    {"barrier", PATTERN_BARRIER},
    {"poisson", PATTERN_POISSON},
    {"training", PATTERN_TRAINING},
    {"list", PATTERN_LIST},
    {0},
};

const struct choice datatype_choices[] = {
    {"int32", DATATYPE_INT32},
    {"uint32", DATATYPE_UINT32},
    {"int64", DATATYPE_INT64},
    {"uint64", DATATYPE_UINT64},
    {"float32", DATATYPE_FLOAT32},
    {"bfloat16", DATATYPE_BFLOAT16},
    {0},
};

const struct choice reduction_op_choices[] = {
    {"sum", REDUCTION_SUM},
    {"min", REDUCTION_MIN},
    {"max", REDUCTION_MAX},
    {0},
};

static bool read_node(const char *text, size_t length, char name[NAME_BYTES], struct error *error)
{
    char copy[NAME_BYTES + 1];

    snprintf(copy, sizeof(copy), "%.*s", (int)length, text);
    if (!name_check(copy, error))
        return false;
    memset(name, 0, NAME_BYTES);
    memcpy(name, copy, strlen(copy) + 1);
    return true;
}

static bool parse_node(const struct key *key, const char *text, void *field, struct error *error)
{
    (void)key;
    return read_node(text, strlen(text), field, error);
}

const struct value_type type_node = {
    .parse = parse_node,
    .noun = "a node's name, such as spine3 or host12",
};

static bool parse_node_pair(const struct key *key, const char *text, void *field,
                            struct error *error)
{
    struct node_pair *pair = field;
    size_t length = strcspn(text, BLANKS ",");
    const char *second = text + length + strspn(text + length, BLANKS ",");

    (void)key;
    if (!second[0] || strpbrk(second, BLANKS ","))
        return REFUSE(error, "a link has two ends");
    return read_node(text, length, pair->first, error) &&
           read_node(second, strlen(second), pair->second, error) &&
           (strcmp(pair->first, pair->second) != 0 || REFUSE(error, "its two ends are the same"));
}

const struct value_type type_node_pair = {
    .parse = parse_node_pair,
    .noun = "the names of two nodes, such as leaf0 spine3",
};

bool link_rate_parse(const char *text, uint64_t *bps, struct error *error)
{
    return text[0] && strchr(LETTERS, text[0]) ? infiniband_speed_parse(text, bps, error)
                                               : rate_parse(text, bps, error);
}

static bool parse_link_rate(const struct key *key, const char *text, void *field,
                            struct error *error)
{
    return type_rate.parse(key, text, field, error);
}

const struct value_type type_link_rate = {
    .parse = parse_link_rate,
    .noun = "a name from SDR to XDR, or a rate",
    .parse_number = link_rate_parse,
    .format_number = rate_format,
};

static bool parse_link_speed(const struct key *key, const char *text, void *field,
                             struct error *error)
{
    bool is_share = strchr(text, '%') || strcasestr(text, "percent");
    uint64_t value;

    (void)key;
    if (!(is_share ? percent_parse : link_rate_parse)(text, &value, error))
        return false;
    if (value < (is_share ? 1 : MIN_SPEED_BPS))
        return REFUSE(error, "it is too small");
    if (value > (is_share ? PPM_CERTAIN : MAX_SPEED_BPS))
        return REFUSE(error, "it is too large");
    *(struct link_speed *)field =
        is_share ? (struct link_speed){.ppm = (uint32_t)value} : (struct link_speed){.bps = value};
    return true;
}

const struct value_type type_link_speed = {
    .parse = parse_link_speed,
    .noun = "a rate from 1K to 12.8T, SDR to XDR, or a percentage up to 100%",
};

bool is_host_name(const char *text)
{
    static const size_t guid_letters = sizeof("0x100000") - 1; /* past the last host's number */

    if (strncasecmp(text, "0x", 2) == 0)
        return strspn(text + 2, HEX_DIGITS) + 2 >= guid_letters;
    return text[0] && strchr(LETTERS, text[0]) && strcasecmp(text, "all") != 0;
}

bool looks_like_host(const char *name)
{
    return strncasecmp(name, "host", 4) == 0 && !name[4 + strspn(name + 4, DIGITS "_-.")];
}

static bool parse_host(const struct key *key, const char *text, void *field, struct error *error)
{
    return is_host_name(text) || type_integer.parse(key, text, field, error);
}

const struct value_type type_host = {
    .parse = parse_host,
    .noun = "a site's name for a host, or a number",
    .parse_number = integer_parse,
    .format_number = integer_format,
};

/* Adds "8", "8-15" or "0-63/8". `seen` has a bit for each host. */
static bool add_hosts(struct job_spec *job, char *item, uint64_t *seen, struct error *error)
{
    char *slash = strchr(item, '/');
    uint64_t stride = 1;
    uint64_t first;
    uint64_t last;

    if (slash) {
        *slash++ = '\0';
        if (!strchr(item, '-') || !integer_parse(text_trim(slash), &stride, error) || !stride ||
            stride >= MAX_HOSTS)
            return REFUSE(error, "a stride follows a range, and is from 1 to %d", MAX_HOSTS - 1);
    }
    if (!range_parse(item, 0, MAX_HOSTS - 1, &first, &last, error))
        return false;

    uint32_t *hosts =
        reallocarray(job->hosts, job->host_count + (last - first) / stride + 1, sizeof(*hosts));

    if (!hosts)
        return FAIL_NO_MEMORY(error);
    job->hosts = hosts;
    for (uint64_t host = first; host <= last; host += stride) {
        if (seen[host / 64] >> host % 64 & 1)
            return REFUSE(error, "host %" PRIu64 " is listed twice", host);
        seen[host / 64] |= UINT64_C(1) << host % 64;
        hosts[job->host_count++] = (uint32_t)host;
    }
    return true;
}

bool job_read_hosts(struct job_spec *job, const char *text, struct error *error)
{
    if (strcasecmp(text, "all") == 0)
        return true;

    uint64_t *seen = calloc(MAX_HOSTS / 64, sizeof(*seen));
    bool ok = seen || FAIL_NO_MEMORY(error);
    char item[LIST_ITEM_BYTES];

    while (ok && text)
        ok = list_take(&text, item, error) &&
             (is_host_name(item) || add_hosts(job, item, seen, error));
    free(seen);
    return ok;
}

static bool append_point(struct job_spec *job, struct size_point point, struct error *error)
{
    struct size_point *points = reallocarray(job->points, job->point_count + 1, sizeof(*points));

    if (!points)
        return FAIL_NO_MEMORY(error);
    job->points = points;
    points[job->point_count++] = point;
    return true;
}

bool job_add_size(struct job_spec *job, uint64_t bytes, uint64_t share_ppm, struct error *error)
{
    /* Published distributions start at no bytes, which no message can have. */
    struct size_point point = {bytes ? bytes : 1, (uint32_t)share_ppm};

    if (bytes > MAX_MESSAGE_BYTES || share_ppm > PPM_CERTAIN)
        return REFUSE(error, "the %s is too large", share_ppm > PPM_CERTAIN ? "share" : "size");
    if (job->point_count == MAX_SIZE_POINTS)
        return REFUSE(error, "there are more than %d points", MAX_SIZE_POINTS);
    if (!job->point_count)
        return (!share_ppm || append_point(job, (struct size_point){point.bytes, 0}, error)) &&
               append_point(job, point, error);

    const struct size_point *before = &job->points[job->point_count - 1];

    if (point.bytes < before->bytes || point.share_ppm < before->share_ppm)
        return REFUSE(error, "the %s is less than the one before it",
                      point.bytes < before->bytes ? "size" : "share");
    return append_point(job, point, error);
}

bool job_close_sizes(const struct job_spec *job, struct error *error)
{
    return (job->point_count && job->points[job->point_count - 1].share_ppm == PPM_CERTAIN) ||
           REFUSE(error, "the last point must have a share of 100%%");
}

/* The share is the last word that starts with a digit, as a blank may come before a unit. */
static bool add_point(struct job_spec *job, char *item, struct error *error)
{
    char *share = item + strlen(item);
    uint64_t bytes;
    uint64_t ppm;

    while (share > item && !(is_blank(share[-1]) && is_digit(share[share[0] == '.'])))
        share--;
    if (share == item)
        return REFUSE(error, "a point is a size and then a share");
    share[-1] = '\0';
    return size_parse(text_trim(item), &bytes, error) && percent_parse(share, &ppm, error) &&
           job_add_size(job, bytes, ppm, error);
}

static bool read_items(struct job_spec *job, const char *text,
                       bool (*add)(struct job_spec *job, char *item, struct error *error),
                       struct error *error)
{
    char item[LIST_ITEM_BYTES];
    char copy[LIST_ITEM_BYTES];

    while (text) {
        if (!list_take(&text, item, error))
            return false;
        if (!add(job, memcpy(copy, item, sizeof(copy)), error)) {
            error_prepend(error, "%s: ", item);
            return false;
        }
    }
    return true;
}

bool job_read_sizes(struct job_spec *job, const char *text, struct error *error)
{
    return read_items(job, text, add_point, error) && job_close_sizes(job, error);
}

/* The last phase, if it has no collective yet; or else a new one. */
static struct phase_spec *open_phase(struct job_spec *job, struct error *error)
{
    if (job->phase_count && !job->phases[job->phase_count - 1].size_bytes)
        return &job->phases[job->phase_count - 1];
    if (job->phase_count == MAX_PHASES) {
        error_format(error, STATUS_BAD_INPUT, "a step has at most %d collectives", MAX_PHASES);
        return NULL;
    }

    struct phase_spec *phases = reallocarray(job->phases, job->phase_count + 1, sizeof(*phases));

    if (!phases) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    job->phases = phases;
    phases[job->phase_count] = (struct phase_spec){.pattern = PATTERN_ALL_REDUCE};
    return &phases[job->phase_count++];
}

static bool add_compute(struct phase_spec *phase, const char *text, struct error *error)
{
    uint64_t ps;

    if (!duration_parse(text, &ps, error))
        return false;
    if (ps > MAX_DURATION_PS - phase->compute_ps)
        return REFUSE(error, "it is too large");
    phase->compute_ps += ps;
    return true;
}

static bool add_phase(struct job_spec *job, char *item, struct error *error)
{
    char *amount = item + strcspn(item, BLANKS);
    struct phase_spec *phase = open_phase(job, error);
    struct guess guess = {.typed = item};

    if (!phase)
        return false;
    if (strcasecmp(item, "barrier") == 0) {
        phase->pattern = PATTERN_BARRIER;
        phase->size_bytes = BARRIER_BYTES;
        return true;
    }
    if (!*amount)
        return REFUSE(error, "it needs a time or a size after it");
    *amount++ = '\0';
    amount = text_trim(amount);
    if (strcasecmp(item, "compute") == 0)
        return add_compute(phase, amount, error);
    if (strcasecmp(item, "barrier") == 0)
        return REFUSE(error, "a barrier has no size");
    guess_consider(&guess, "compute");
    for (unsigned pattern = PATTERN_ALL_TO_ALL; pattern <= PATTERN_REDUCE; pattern++) {
        guess_consider(&guess, pattern_choices[pattern].word);
        if (strcasecmp(item, pattern_choices[pattern].word) != 0)
            continue;
        phase->pattern = (uint8_t)pattern;
        return size_parse(amount, &phase->size_bytes, error) &&
               ((phase->size_bytes && phase->size_bytes <= MAX_MESSAGE_BYTES) ||
                REFUSE(error, "it is too %s", phase->size_bytes ? "large" : "small"));
    }
    error_format(error, STATUS_BAD_INPUT,
                 "it is not compute, all-to-all, all-reduce, all-gather, reduce-scatter, reduce or "
                 "barrier");
    guess_append(&guess, error);
    return false;
}

bool job_read_step(struct job_spec *job, const char *text, struct error *error)
{
    return read_items(job, text, add_phase, error) && ((job->phases && job->phases[0].size_bytes) ||
                                                       REFUSE(error, "a step needs a collective"));
}

static bool try_list(const struct key *key, const char *text, void *field, struct error *error)
{
    struct job_spec job = {0};
    bool ok = (key->type == &type_hosts  ? job_read_hosts
               : key->type == &type_step ? job_read_step
                                         : job_read_sizes)(&job, text, error);

    (void)field;
    free(job.hosts);
    free(job.points);
    free(job.phases);
    return ok;
}

const struct value_type type_hosts = {
    .parse = try_list,
    .noun = "all, or a list of hosts' numbers and ranges, such as 1, 8-15, 32-63/8, or of a site's "
            "names",
};

const struct value_type type_size_points = {
    .parse = try_list,
    .noun = "a list of rising sizes and shares, such as 4KB 0%, 64KB 90%, 8MB 100%",
};

const struct value_type type_step = {
    .parse = try_list,
    .noun = "a list such as compute 500us, all-to-all 16MB, all-reduce 64MB",
};
