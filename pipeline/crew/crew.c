#include "pipeline/crew/crew.h"

#include <stdlib.h>

#include "pipeline/commit.h"
#include "pipeline/crew/mail.h"
#include "pipeline/crew/merge.h"
#include "pipeline/state.h"

/* Never changed once it is made. */
struct crew {
    unsigned worker_count;
    struct pipeline *pipelines[MAX_CREW_WORKERS];
};

struct pipeline *crew_pipeline(const struct crew *crew, unsigned worker)
{
    return crew->pipelines[worker];
}

struct exchange crew_exchange(struct crew *crew, unsigned worker)
{
    return crew->worker_count > 1 ? mail_exchange(crew->pipelines[worker]) : (struct exchange){0};
}

bool crew_has_mail(const struct crew *crew, unsigned worker)
{
    const struct post_office *post = crew->pipelines[worker]->post;
    uint32_t first, end;

    FOR_EACH_BIT (other, post ? post->others : 0)
        if (ring_peek(&post->peers[other].from->packet_ring, &first, &end) ||
            ring_peek(&post->peers[other].from->note_ring, &first, &end))
            return true;
    return false;
}

/* Delivers all mail, so that every worker's copy of every account is exact. */
static void settle(struct crew *crew)
{
    for (bool busy = true; busy;) {
        busy = false;
        for (unsigned worker = 0; worker < crew->worker_count; worker++) {
            struct exchange exchange = crew_exchange(crew, worker);

            busy |= exchange.busy || exchange.mailed;
        }
    }
}

static bool check_owners(const struct crew *crew, const struct plan *plan, const uint8_t *owners,
                         struct error *error)
{
    const struct switch_params *params = plan->params;
    const struct pipeline *first = crew->pipelines[0];

    if (params->port_count > MAX_CREW_PORTS)
        return FAIL(error, STATUS_BAD_INPUT, "%u ports are too many for a crew, which may have %u",
                    params->port_count, MAX_CREW_PORTS);
    for (uint32_t port = 0; port < params->port_count; port++) {
        const char *name = params->ports[port].name;
        uint16_t old = first->plan ? switch_params_find_port(first->plan->params, name) : NO_PORT;

        if (owners[port] >= crew->worker_count)
            return FAIL(error, STATUS_BAD_INPUT,
                        "port %s is given to worker %u, but there are only %u", name, owners[port],
                        crew->worker_count);
        if (old != NO_PORT && first->ports[old].worker != owners[port])
            return FAIL(
                error, STATUS_BAD_INPUT,
                "port %s cannot move to another worker while it exists: remove it and add it again",
                name);
    }
    return true;
}

bool crew_commit(struct crew *crew, const struct plan *plan, const uint8_t *owners,
                 struct error *error)
{
    struct change *changes[MAX_CREW_WORKERS];
    unsigned count = crew->worker_count;

    if (!change_check(crew->pipelines[0], plan, error) || !check_owners(crew, plan, owners, error))
        return false;
    settle(crew);
    for (unsigned worker = 0; worker < count; worker++) {
        changes[worker] = change_prepare(crew->pipelines[worker], plan, owners);
        if (changes[worker])
            continue;
        while (worker)
            change_abandon(changes[--worker]);
        return FAIL_NO_MEMORY(error);
    }
    for (unsigned worker = 0; worker < count; worker++)
        change_close_ports(crew->pipelines[worker], changes[worker]);
    settle(crew);
    for (unsigned worker = 0; worker < count; worker++)
        change_finish(crew->pipelines[worker], changes[worker]);
    return true;
}

void crew_set_link(struct crew *crew, uint16_t port, bool up)
{
    settle(crew);
    for (unsigned worker = 0; worker < crew->worker_count; worker++)
        pipeline_set_link(crew->pipelines[worker], port, up);
}

void crew_clear_watermarks(struct crew *crew)
{
    settle(crew);
    for (unsigned worker = 0; worker < crew->worker_count; worker++)
        pipeline_clear_watermarks(crew->pipelines[worker]);
}

void crew_clear_telemetry(struct crew *crew)
{
    for (unsigned worker = 0; worker < crew->worker_count; worker++)
        pipeline_clear_telemetry(crew->pipelines[worker]);
}

static struct pipeline *owner_of(const struct crew *crew, uint16_t port)
{
    return crew->pipelines[crew->pipelines[0]->ports[port].worker];
}

void crew_set_pause_storm(struct crew *crew, uint16_t port, uint8_t priorities)
{
    pipeline_set_pause_storm(owner_of(crew, port), port, priorities);
}

void crew_set_error_rate(struct crew *crew, uint16_t port, uint64_t rate)
{
    pipeline_set_error_rate(owner_of(crew, port), port, rate);
}

struct snapshot *crew_snapshot(struct crew *crew, unsigned parts)
{
    settle(crew);

    struct snapshot *whole = pipeline_snapshot(crew->pipelines[0], parts);

    for (unsigned worker = 1; whole && worker < crew->worker_count; worker++) {
        struct snapshot *part = pipeline_snapshot(crew->pipelines[worker], parts);
        bool merged = part && snapshot_merge(whole, part, crew->pipelines[worker]->post->own_ports);

        snapshot_free(part);
        if (!merged) {
            snapshot_free(whole);
            return NULL;
        }
    }
    return whole;
}

static void *allocate_apart(size_t bytes)
{
    size_t alignment = _Alignof(struct ring);
    size_t rounded = (bytes + alignment - 1) / alignment * alignment;
    void *memory = aligned_alloc(alignment, rounded);

    return memory ? memset(memory, 0, rounded) : NULL;
}

static bool open_post_offices(struct crew *crew)
{
    unsigned count = crew->worker_count;

    for (unsigned worker = 0; worker < count; worker++) {
        struct post_office *post = allocate_apart(sizeof(*post) + count * sizeof(struct peer));

        if (!post)
            return false;

        post->others = (uint32_t)((UINT64_C(1) << count) - 1) & ~(1U << worker);
        crew->pipelines[worker]->post = post;
    }
    for (unsigned worker = 0; worker < count; worker++) {
        struct post_office *post = crew->pipelines[worker]->post;

        FOR_EACH_BIT (other, post->others) {
            post->peers[other].loads = crew->pipelines[other]->post->loads;
            post->peers[other].to = allocate_apart(sizeof(struct mailbox));
            crew->pipelines[other]->post->peers[worker].from = post->peers[other].to;
            if (!post->peers[other].to)
                return false;
        }
    }
    return true;
}

/* There must be no packet in the mail. */
static void free_crew(struct crew *crew)
{
    for (unsigned worker = 0; worker < crew->worker_count; worker++) {
        struct post_office *post = crew->pipelines[worker] ? crew->pipelines[worker]->post : NULL;

        pipeline_destroy(crew->pipelines[worker]);
        FOR_EACH_BIT (other, post ? post->others : 0)
            free(post->peers[other].to);
        free(post);
    }
    free(crew);
}

struct crew *crew_create(const struct plan *plan, const uint8_t *owners,
                         const struct pipeline_driver *drivers, unsigned worker_count,
                         struct error *error)
{
    if (worker_count == 0 || worker_count > MAX_CREW_WORKERS) {
        error_format(error, STATUS_BAD_INPUT, "a crew has 1 to %u workers, not %u",
                     MAX_CREW_WORKERS, worker_count);
        return NULL;
    }

    struct crew *crew = calloc(1, sizeof(*crew));
    bool made = crew != NULL;

    for (unsigned worker = 0; made && worker < worker_count; worker++) {
        crew->pipelines[crew->worker_count++] = pipeline_create_empty(&drivers[worker], worker);
        made = crew->pipelines[worker] != NULL;
    }
    if (!made || (worker_count > 1 && !open_post_offices(crew)))
        (void)FAIL_NO_MEMORY(error);
    else if (crew_commit(crew, plan, owners, error))
        return crew;
    if (crew)
        free_crew(crew);
    return NULL;
}

void crew_destroy(struct crew *crew)
{
    if (!crew)
        return;
    settle(crew);
    free_crew(crew);
}
