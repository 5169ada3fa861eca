/* The jobs that are enabled. */
#include <stdlib.h>

#include "control/fabric/compiler.h"
#include "control/fabric/site/inventory.h"
#include "pipeline/reduction/arithmetic.h"

#define ADD_UP (ONLY(PATTERN_ALL_REDUCE) | ONLY(PATTERN_REDUCE_SCATTER) | ONLY(PATTERN_REDUCE))
#define PASS_DATA_ON (ADD_UP | ONLY(PATTERN_ALL_GATHER))
#define OF_ONE_SIZE                                                           \
    (ONLY(PATTERN_SHIFT) | ONLY(PATTERN_PERMUTATION) | ONLY(PATTERN_INCAST) | \
     ONLY(PATTERN_ALL_TO_ALL) | PASS_DATA_ON)
#define POISSON ONLY(PATTERN_POISSON)
#define TRAINING ONLY(PATTERN_TRAINING)

static const struct key_use uses[] = {
    {"hosts", ONLY(PATTERN_LIST) - 1, 0},
    {"size", OF_ONE_SIZE | POISSON | ONLY(PATTERN_LIST), OF_ONE_SIZE},
    {"offset", ONLY(PATTERN_SHIFT), 0},
    {"target", ONLY(PATTERN_INCAST), 0},
    {"algorithm", ADD_UP | ONLY(PATTERN_BARRIER) | TRAINING, 0},
    {"datatype", ADD_UP | TRAINING, 0},
    {"reduce_op", ADD_UP | TRAINING, 0},
    {"slots", ADD_UP | ONLY(PATTERN_BARRIER) | TRAINING, 0},
    {"chunk", PASS_DATA_ON | TRAINING, 0},
    {"load", POISSON, POISSON},
    {"duration", POISSON, POISSON},
    {"sizes", POISSON, 0},
    {"sizes_file", POISSON, 0},
    {"step", TRAINING, TRAINING},
    {0},
};

static bool refuse_names(const char *list, struct error *error)
{
    char item[LIST_ITEM_BYTES];

    while (list && list_take(&list, item, error))
        if (is_host_name(item))
            return REFUSE(error, "%s is no number, and only a site's hosts go by name", item);
    return true;
}

/* The caller frees the job's hosts even after a failure. */
static bool read_hosts(struct fabric_compiler *compiler, struct place place, struct job_spec *job)
{
    const struct inventory *site = compiler->spec->topology.inventory;
    struct error *error = compiler->base.error;

    if (!place.entry)
        return true;

    const char *text = place.entry->text;
    char *numbers = site ? inventory_number_hosts(site, text, error) : NULL;
    bool ok = (site ? numbers != NULL : refuse_names(text, error)) &&
              job_read_hosts(job, numbers ? numbers : text, error);

    free(numbers);
    if (ok)
        return true;
    error_prepend(error, "%s = %s: ", entry_key(place.section, place.entry)->name, EXCERPT(text));
    locate_error(&compiler->base, place);
    return false;
}

bool read_named_host(struct fabric_compiler *compiler, struct place place, uint32_t *host)
{
    struct job_spec named = {0};

    if (!place.entry || !is_host_name(place.entry->text))
        return true;

    bool ok = read_hosts(compiler, place, &named) &&
              (named.host_count == 1 ||
               REFUSE_AT(&compiler->base, place, "%s = %s is %u hosts; name one of them",
                         entry_key(place.section, place.entry)->name, EXCERPT(place.entry->text),
                         named.host_count));

    if (ok)
        *host = named.hosts[0];
    free(named.hosts);
    return ok;
}

static bool check_hosts(struct compiler *compiler, const struct section *section,
                        const struct job_spec *job)
{
    struct place hosts = place_of_key(section, "hosts");

    if (!job->hosts || job->pattern == PATTERN_LIST)
        return true;
    if (job->pattern != PATTERN_INCAST && job->host_count < 2)
        return REFUSE_AT(compiler, hosts, "hosts = %s: pattern = %s needs at least two",
                         EXCERPT(hosts.entry->text), pattern_choices[job->pattern].word);
    if (job->pattern == PATTERN_SHIFT && job->offset % job->host_count == 0)
        return REFUSE_AT(compiler, place_later(hosts, place_of_key(section, "offset")),
                         "offset = %u would have each of the %u hosts send to itself; expected 1 "
                         "to %u",
                         job->offset, job->host_count, job->host_count - 1);
    for (uint32_t index = 0; job->pattern == PATTERN_INCAST && index < job->host_count; index++)
        if (job->hosts[index] == job->target)
            return REFUSE_AT(compiler, place_later(hosts, place_of_key(section, "target")),
                             "host %u is the target, and so cannot be one of the hosts that send",
                             job->target);
    return true;
}

/* Of `size` and a distribution, the one in the later section holds. */
static bool compile_sizes(struct compiler *compiler, const struct section *section,
                          const char *path, struct job_spec *job)
{
    struct place one = place_of_key(section, "size");
    struct place many =
        place_or(place_of_key(section, "sizes"), place_of_key(section, "sizes_file"));

    if (!one.entry && !many.entry)
        return REFUSE_AT(compiler, place_of_key(section, "pattern"),
                         "pattern = poisson needs size, sizes or sizes_file");
    if (one.entry && many.entry && one.entry->origin.block == many.entry->origin.block)
        return REFUSE_AT(compiler, place_later(one, many),
                         "this section has both size and %s; keep one of the two",
                         entry_key(section, many.entry)->name);
    if (place_later(one, many).entry == one.entry)
        return true;
    job->size_bytes = 0;
    if (path[0] ? job_read_sizes_file(job, path, compiler->error)
                : job_read_sizes(job, many.entry->text, compiler->error))
        return true;
    locate_error(compiler, many);
    return false;
}

/* They are let pass, so that one file can be run in both modes. */
static void advise_on_mode(struct compiler *compiler, const struct section *section)
{
    static const char *const keys[][2] = {
        [MODE_ETHERNET] = {"sl", "partition"}, [MODE_INFINIBAND] = {"dscp", NULL}};

    for (size_t index = 0; index < COUNT_OF(*keys) && keys[compiler->mode][index]; index++) {
        struct place place = place_of_key(section, keys[compiler->mode][index]);

        if (place.entry)
            warn_at(compiler, place, "%s has no effect in %s", keys[compiler->mode][index],
                    mode_title(compiler->mode));
    }
}

/* A number will do too, since an external manager's partitions are not in the file. */
static bool compile_partition(struct fabric_compiler *compiler, const struct section *section,
                              const char *text, struct job_spec *job)
{
    const struct partition_params *named = subnet_find_partition(&compiler->spec->subnet, text);
    uint64_t pkey = named ? named->number : DEFAULT_PARTITION;
    struct error unused;

    if (compiler->spec->mode != MODE_INFINIBAND)
        return true;
    if (text[0] && !named &&
        (!integer_parse(text, &pkey, &unused) || pkey > UINT16_MAX ||
         !(pkey & PKEY_PARTITION_MASK)))
        return REFUSE_AT(&compiler->base, place_of_key(section, "partition"),
                         "partition = %s: the file has no [partition %s], and it is no P_Key from "
                         "0x0001 to 0xffff with some of its low 15 bits set",
                         text, text);
    job->partition = pkey & PKEY_PARTITION_MASK;
    return true;
}

static bool check_elements(struct compiler *compiler, struct place place,
                           const struct job_spec *job, enum pattern pattern, uint64_t bytes)
{
    uint32_t element_bytes = datatype_bytes(job->datatype);

    return !pattern_reduces(pattern) || pattern == PATTERN_BARRIER || bytes % element_bytes == 0 ||
           REFUSE_AT(compiler, place,
                     "%llu bytes are not a whole number of %s elements; expected a multiple of %u",
                     (unsigned long long)bytes, datatype_choices[job->datatype].word,
                     element_bytes);
}

static bool check_algorithm(struct fabric_compiler *compiler, const struct section *section,
                            const struct job_spec *job)
{
    struct compiler *base = &compiler->base;
    struct place place = place_of_key(section, "algorithm");

    if (job->algorithm == ALGORITHM_TREE && job->pattern == PATTERN_REDUCE_SCATTER)
        return REFUSE_AT(
            base, place_later(place, place_of_key(section, "pattern")),
            "algorithm = tree cannot do a reduce-scatter; expected ring or in-network");
    if (job->algorithm != ALGORITHM_IN_NETWORK)
        return true;
    if (compiler->spec->mode != MODE_INFINIBAND)
        return REFUSE_AT(base, place,
                         "algorithm = in-network needs mode = infiniband in [fabric], since "
                         "Ethernet switches do not reduce; expected ring or tree");
    for (uint32_t index = 0; index < job->phase_count; index++)
        if (!check_elements(base, place_of_key(section, "step"), job, job->phases[index].pattern,
                            job->phases[index].size_bytes))
            return false;
    return check_elements(base, place_of_key(section, "size"), job, job->pattern, job->size_bytes);
}

static bool compile_job(struct fabric_compiler *compiler, const struct section *section)
{
    struct compiler *base = &compiler->base;
    struct fabric_spec *spec = compiler->spec;
    struct job_draft draft;

    if (!require_keys(base, section) ||
        !draft_fill(base, SECTION_JOB, section, &draft, sizeof(draft)))
        return false;

    struct selection selection = {"pattern", draft.job.pattern, uses};

    if (!selection_check_keys(base, section, &selection))
        return false;
    if (!draft.enabled)
        return true;

    struct job_spec *job = &spec->jobs[spec->job_count++];

    *job = draft.job;
    advise_on_mode(base, section);
    memcpy(job->name, section->name, strlen(section->name) + 1);
    if (!selection_uses(&selection, "algorithm"))
        job->algorithm = ALGORITHM_RING;
    if (!selection_uses(&selection, "size"))
        job->size_bytes = job->pattern == PATTERN_BARRIER ? BARRIER_BYTES : 0;
    if (job->start_ps >= spec->time_limit_ps)
        return REFUSE_AT(base, place_of_key(section, "start"),
                         "the job would start after the run has stopped, at time_limit = %s",
                         duration_format(spec->time_limit_ps, (char[UNIT_TEXT_BYTES]){""}));
    job->place = compiler_keep_text(base, PLACE(base, ((struct place){section, NULL})));
    return job->place && read_hosts(compiler, place_of_key(section, "hosts"), job) &&
           read_named_host(compiler, place_of_key(section, "target"), &job->target) &&
           check_hosts(base, section, job) &&
           compile_partition(compiler, section, draft.partition, job) &&
           (job->pattern != PATTERN_POISSON ||
            compile_sizes(base, section, draft.sizes_path, job)) &&
           (job->pattern != PATTERN_TRAINING ||
            job_read_step(job, section_get(section, "step")->text, base->error)) &&
           check_algorithm(compiler, section, job);
}

bool compile_jobs(struct fabric_compiler *compiler)
{
    const struct section_list *list = &compiler->base.config->lists[SECTION_JOB];
    struct fabric_spec *spec = compiler->spec;

    spec->jobs = compiler_allocate(&compiler->base, list->count, sizeof(*spec->jobs));
    if (!spec->jobs)
        return false;
    for (uint32_t index = 0; index < list->count; index++)
        if (!compile_job(compiler, list->items[index]))
            return false;
    for (uint32_t index = 0; index < spec->job_count; index++)
        if (spec->jobs[index].repeat)
            return true;
    return !spec->job_count ||
           REFUSE(compiler->base.error,
                  "%s: with repeat = background a job lasts as long as the others, and there is no "
                  "other kind of job here",
                  spec->jobs[0].place);
}
