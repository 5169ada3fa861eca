/* Gathers the [flow] sections into their jobs, and refuses a flow that could never start. */
#include <stdlib.h>

#include "control/config/labels.h"
#include "control/fabric/compiler.h"

/* What is needed of one job's flows until they are checked. */
struct gathering {
    struct job_spec *job;
    const struct section **sections;
    uint32_t count;
};

static bool check_flow(struct fabric_compiler *compiler, const struct section *section,
                       const struct job_spec *job, const struct flow_draft *draft)
{
    struct compiler *base = &compiler->base;
    const struct flow_spec *flow = &draft->flow;

    if (flow->source == flow->destination)
        return REFUSE_AT(base, place_of_key(section, "dst"), "host %u would send to itself",
                         flow->source);
    if (!flow->size_bytes)
        return REFUSE_AT(base, ((struct place){section, NULL}),
                         "[flow %s] needs size, since its job has none", section->name);
    if (flow->after_count && !draft->after[0])
        return REFUSE_AT(base, place_of_key(section, "after_count"),
                         "after_count needs after, which names the signal to count");
    return job->start_ps + flow->start_ps < compiler->spec->time_limit_ps ||
           REFUSE_AT(base, place_of_key(section, "start"),
                     "the flow would start after the run has stopped, at time_limit = %s",
                     duration_format(compiler->spec->time_limit_ps, (char[UNIT_TEXT_BYTES]){""}));
}

static bool read_flow(struct fabric_compiler *compiler, const struct section *section,
                      struct job_spec *job, struct labels *signals)
{
    struct compiler *base = &compiler->base;
    struct flow_list *list = &job->flows;
    struct flow_draft draft = {
        .flow = {.size_bytes = job->size_bytes,
                 .number = (uint32_t)strtoul(strchr(section->name, ' '), NULL, 10),
                 .after = NO_SIGNAL,
                 .dscp = job->dscp}};
    struct flow_spec *flow = &draft.flow;

    if (!require_keys(base, section) || !draft_apply(base, section, &draft) ||
        !read_named_host(compiler, place_of_key(section, "src"), &flow->source) ||
        !read_named_host(compiler, place_of_key(section, "dst"), &flow->destination) ||
        !check_flow(compiler, section, job, &draft) ||
        (draft.after[0] && !labels_add(signals, draft.after, &flow->after, base->error)))
        return false;
    for (; flow->signal_count < draft.signals.count; flow->signal_count++)
        if (!labels_add(signals, draft.signals.items[flow->signal_count],
                        &flow->signals[flow->signal_count], base->error))
            return false;
    list->items[list->count++] = *flow;
    return true;
}

static int compare_starts(const void *left, const void *right, void *items)
{
    const struct flow_spec *a = (struct flow_spec *)items + *(const uint32_t *)left;
    const struct flow_spec *b = (struct flow_spec *)items + *(const uint32_t *)right;

    if (a->after != b->after)
        return a->after + 1 < b->after + 1 ? -1 : 1; /* NO_SIGNAL first */
    if (a->after_count != b->after_count)
        return a->after_count < b->after_count ? -1 : 1;
    if (a->start_ps != b->start_ps)
        return a->start_ps < b->start_ps ? -1 : 1;
    return (a > b) - (a < b);
}

static void arrange(struct flow_list *list, struct signal_state *states)
{
    for (const struct flow_spec *flow = list->items; flow < list->items + list->count; flow++)
        for (unsigned signal = 0; signal < flow->signal_count; signal++)
            states[flow->signals[signal]].given++;
    for (uint32_t index = 0; index < list->count; index++) {
        struct flow_spec *flow = &list->items[index];

        if (flow->after != NO_SIGNAL && !flow->after_count)
            flow->after_count = states[flow->after].given ?: 1;
        list->order[index] = index;
        list->first_waiter[flow->after + 1]++;
    }
    for (uint32_t signal = 0; signal < list->signal_count; signal++)
        list->first_waiter[signal + 1] += list->first_waiter[signal];
    qsort_r(list->order, list->count, sizeof(*list->order), compare_starts, list->items);
}

/* Delivers every flow that can start, which leaves in `states` how often each signal is given. */
static void rehearse(const struct flow_list *list, struct signal_state *states, uint32_t *started)
{
    uint32_t count = flow_list_timed_count(list);

    memset(states, 0, list->signal_count * sizeof(*states));
    memcpy(started, list->order, count * sizeof(*started));
    for (uint32_t next = 0; next < count; next++) {
        const struct flow_spec *flow = &list->items[started[next]];

        for (unsigned index = 0; index < flow->signal_count; index++) {
            uint32_t signal = flow->signals[index], freed;

            states[signal].given++;
            while ((freed = flow_list_release(list, signal, &states[signal])) != NO_FLOW)
                started[count++] = freed;
        }
    }
}

static bool settle_order(struct compiler *base, const struct gathering *gathering)
{
    struct flow_list *list = &gathering->job->flows;
    struct signal_state *states = calloc(list->signal_count + 1, sizeof(*states));
    uint32_t *started = calloc(list->count + 1, sizeof(*started));

    list->order = calloc(list->count + 1, sizeof(*list->order));
    list->first_waiter = calloc(list->signal_count + 1, sizeof(*list->first_waiter));

    bool ok = states && started && list->order && list->first_waiter;

    if (ok) {
        arrange(list, states);
        rehearse(list, states, started);
    } else {
        (void)FAIL_NO_MEMORY(base->error);
    }
    for (uint32_t index = 0; ok && index < list->count; index++) {
        const struct flow_spec *flow = &list->items[index];

        if (flow->after == NO_SIGNAL || states[flow->after].given >= flow->after_count)
            continue;

        struct place place = place_of_key(gathering->sections[index], "after");

        ok = REFUSE_AT(base, place,
                       "the flow would never start: it waits for %s to be given %u time%s, and "
                       "flows that can start give it %u time%s",
                       place.entry->text, flow->after_count, flow->after_count == 1 ? "" : "s",
                       states[flow->after].given, states[flow->after].given == 1 ? "" : "s");
    }
    free(states);
    free(started);
    return ok;
}

static int compare_hosts(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

    return (a > b) - (a < b);
}

static bool collect_hosts(struct compiler *base, struct job_spec *job)
{
    size_t end_count = 2 * (size_t)job->flows.count;

    free(job->hosts); /* of a pattern that a setting has replaced */
    job->host_count = 0;
    job->hosts = compiler_allocate(base, end_count, sizeof(*job->hosts));
    if (!job->hosts)
        return false;
    for (size_t index = 0; index < job->flows.count; index++) {
        job->hosts[2 * index] = job->flows.items[index].source;
        job->hosts[2 * index + 1] = job->flows.items[index].destination;
    }
    qsort(job->hosts, end_count, sizeof(*job->hosts), compare_hosts);
    for (size_t index = 0; index < end_count; index++)
        if (!index || job->hosts[index] != job->hosts[job->host_count - 1])
            job->hosts[job->host_count++] = job->hosts[index];
    return true;
}

static bool compile_list(struct fabric_compiler *compiler, const struct gathering *gathering)
{
    struct compiler *base = &compiler->base;
    struct job_spec *job = gathering->job;
    struct labels signals = {0};

    if (!gathering->count)
        return REFUSE(base->error, "%s: pattern = list needs flows; add a section [flow %s 1]",
                      job->place, job->name);
    job->flows.items = compiler_allocate(base, gathering->count, sizeof(*job->flows.items));

    bool ok = job->flows.items;

    for (uint32_t index = 0; ok && index < gathering->count; index++)
        ok = read_flow(compiler, gathering->sections[index], job, &signals);
    job->flows.signal_count = signals.count;
    labels_free(&signals);
    return ok && settle_order(base, gathering) && collect_hosts(base, job);
}

/* The index of the section of the flow's job, or NO_ITEM. */
static uint32_t job_of(const struct config *config, const struct section *flow)
{
    char name[NAME_BYTES];

    (void)snprintf(name, sizeof(name), "%.*s", (int)strcspn(flow->name, " "), flow->name);
    return store_index_of(config, SECTION_JOB, name);
}

/* Gives each job a run of `sections`, in the order of the file. */
static bool gather(struct compiler *base, struct gathering *jobs, const struct section **sections)
{
    const struct config *config = base->config;
    const struct section_list *flows = &config->lists[SECTION_FLOW];

    for (uint32_t index = 0; index < flows->count; index++) {
        const struct section *flow = flows->items[index];
        uint32_t job = job_of(config, flow);

        if (job == NO_ITEM)
            return REFUSE_AT(base, ((struct place){flow, NULL}),
                             "[flow %s] needs a section [job %.*s], with pattern = list",
                             flow->name, (int)strcspn(flow->name, " "), flow->name);
        jobs[job].count++;
    }
    for (uint32_t job = 0; job < config->lists[SECTION_JOB].count; job++) {
        jobs[job].sections = sections;
        sections += jobs[job].count;
        jobs[job].count = 0;
    }
    for (uint32_t index = 0; index < flows->count; index++) {
        struct gathering *job = &jobs[job_of(config, flows->items[index])];

        job->sections[job->count++] = flows->items[index];
    }
    return true;
}

bool compile_flows(struct fabric_compiler *compiler)
{
    struct compiler *base = &compiler->base;
    const struct config *config = base->config;
    struct gathering *jobs = calloc(config->lists[SECTION_JOB].count + 1, sizeof(*jobs));
    const struct section **sections =
        calloc(config->lists[SECTION_FLOW].count + 1, sizeof(struct section *));
    bool ok = jobs && sections;

    ok = ok ? gather(base, jobs, sections) : FAIL_NO_MEMORY(base->error);
    for (uint32_t index = 0; ok && index < compiler->spec->job_count; index++) {
        struct job_spec *job = &compiler->spec->jobs[index];
        struct gathering *gathering = &jobs[store_index_of(config, SECTION_JOB, job->name)];

        gathering->job = job;
        if (job->pattern == PATTERN_LIST)
            ok = compile_list(compiler, gathering);
        else if (gathering->count)
            warn_at(base, (struct place){gathering->sections[0], NULL},
                    "the flows of job %s have no effect, since its pattern is not list", job->name);
    }
    free(sections);
    free(jobs);
    return ok;
}
