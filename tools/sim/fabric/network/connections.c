#include "tools/sim/fabric/network/connections.h"

#include <stdlib.h>

#include "pipeline/packet/signals.h"
#include "tools/sim/fabric/network/adapters.h"
#include "tools/sim/fabric/network/stations.h"
#include "tools/sim/fabric/reduction/group.h"

#define FIRST_SOURCE_PORT 49152 /* a lower one could make Wireshark see another protocol */
#define SOURCE_PORT_COUNT 16384
#define MAX_CHOSEN_SERIES_POINTS 512
#define MAX_SERIES_POINTS 100000

static struct nic *nic_of(const struct network *network, uint32_t host)
{
    return network->stations[host].nic;
}

static uint64_t base_rtt_ps(const struct network *network, uint32_t source, uint32_t destination)
{
    const struct nic_params *nic = &network->spec->nic;

    return nic->latency_ps + routing_round_trip_ps(network->routing, source, destination,
                                                   nic_frame_bytes(nic, nic->payload_bytes),
                                                   nic_frame_bytes(nic, PROBE_FIXED_BYTES));
}

/* One that neither host has open. Numbers go round, so a late packet finds none, not the wrong one.
 */
static uint32_t choose_number(struct network *network, uint32_t source, uint32_t destination)
{
    for (;;) {
        uint32_t number =
            MIN_QUEUE_PAIR + network->connection_count++ % (MAX_QUEUE_PAIR - MIN_QUEUE_PAIR);

        if (!nic_queue_pair_counters(nic_of(network, source), number) &&
            !nic_queue_pair_counters(nic_of(network, destination), number))
            return number;
    }
}

struct connection *network_connect(struct network *network, uint32_t job, uint32_t source,
                                   uint32_t destination, uint8_t dscp, void *owner,
                                   struct error *error)
{
    const struct job_spec *spec = &network->spec->jobs[job];

    if (runs_infiniband(network) && (!adapter_check_job(network, spec, source, error) ||
                                     !adapter_check_job(network, spec, destination, error)))
        return NULL;

    struct connection *connection = malloc(sizeof(*connection));

    if (!connection) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *connection = (struct connection){.owner = owner,
                                      .traffic = &network->traffics[job],
                                      .number = choose_number(network, source, destination),
                                      .source = source,
                                      .destination = destination,
                                      .reads = spec->operation == OPERATION_READ};
    LIST_INSERT_HEAD(&network->open_connections, connection, next);

    /* Drawn by job, so that one job's paths do not depend on which others there are. */
    uint64_t drawn = hash_mix(hash_mix(network->spec->seed, (uint64_t)source << 32 | destination),
                              network->job_states[job].draws++);
    struct queue_pair_params params = {
        .number = connection->number,
        .peer_address = host_address(network, destination),
        .is_source = true,
        .operation = spec->operation,
        .dscp = runs_infiniband(network) ? spec->service_level : dscp,
        .partition = spec->partition,
        .source_port = (uint16_t)(FIRST_SOURCE_PORT + drawn % SOURCE_PORT_COUNT),
        .first_psn = (uint32_t)(drawn >> 32) & ROCE_NUMBER_MASK,
        .base_rtt_ps = base_rtt_ps(network, source, destination),
        .limit_bps = (spec->limit_bps + spec->queue_pairs - 1) / spec->queue_pairs,
        .owner = connection,
    };
    bool has_source = nic_open(nic_of(network, source), &params);

    params.peer_address = host_address(network, source);
    params.is_source = false;
    if (has_source && nic_open(nic_of(network, destination), &params))
        return connection;
    network_close(network, connection);
    (void)FAIL_NO_MEMORY(error);
    return NULL;
}

bool network_post(struct network *network, struct connection *connection, uint64_t at_ps,
                  uint64_t bytes, uint32_t tag, struct error *error)
{
    struct post *post = malloc(sizeof(*post));
    struct entry entry = {
        .time_ps = time_later(at_ps + network->spec->nic.latency_ps, network->step_end_ps),
        .subject = post,
        .node = connection->reads ? connection->destination : connection->source,
        .kind = ENTRY_POST,
    };

    if (!post || !calendar_add(&network->calendar, entry)) {
        free(post);
        return FAIL_NO_MEMORY(error);
    }
    *post = (struct post){connection, bytes, tag, network->post_count++};
    connection->waiting_posts++;
    return true;
}

void post_carry_out(struct network *network, struct post *post, uint64_t now_ps)
{
    struct connection *connection = post->connection;
    struct nic *nic =
        nic_of(network, connection->reads ? connection->destination : connection->source);

    connection->waiting_posts--;
    nic_advance(nic, now_ps);
    if (!connection->is_closed && !nic_post(nic, connection->number, post->bytes, post->tag))
        network_fail_for_memory(network);
    free(post);
}

static void add_counters(struct queue_pair_counters *sum, const struct queue_pair_counters *more)
{
    if (!more)
        return;
    sum->sent_packets += more->sent_packets;
    sum->resent_packets += more->resent_packets;
    sum->timeouts += more->timeouts;
    sum->cnps += more->cnps;
    sum->naks += more->naks;
    sum->placed_packets += more->placed_packets;
    sum->placed_bytes += more->placed_bytes;
    sum->reordered_packets += more->reordered_packets;
    if (more->max_reorder_packets > sum->max_reorder_packets)
        sum->max_reorder_packets = more->max_reorder_packets;
    sum->duplicate_packets += more->duplicate_packets;
    sum->discarded_packets += more->discarded_packets;
}

struct queue_pair_counters network_connection_counters(const struct network *network,
                                                       const struct connection *connection)
{
    struct queue_pair_counters sum = {0};

    add_counters(&sum,
                 nic_queue_pair_counters(nic_of(network, connection->source), connection->number));
    add_counters(&sum, nic_queue_pair_counters(nic_of(network, connection->destination),
                                               connection->number));
    return sum;
}

static void count_connection(const struct network *network, struct connection *connection)
{
    struct queue_pair_counters counters = network_connection_counters(network, connection);

    if (connection->traffic)
        add_counters(&connection->traffic->counters, &counters);
    connection->traffic = NULL;
}

void network_close(struct network *network, struct connection *connection)
{
    count_connection(network, connection);
    nic_close(nic_of(network, connection->source), connection->number);
    nic_close(nic_of(network, connection->destination), connection->number);
    connection->is_closed = true;
    LIST_REMOVE(connection, next);
    LIST_INSERT_HEAD(&network->closed_connections, connection, next);
}

void connections_count_open(struct network *network)
{
    struct connection *connection;

    LIST_FOREACH (connection, &network->open_connections, next)
        count_connection(network, connection);
}

static void free_closed(struct network *network, bool even_if_posted)
{
    for (struct connection *connection = LIST_FIRST(&network->closed_connections), *after;
         connection; connection = after) {
        after = LIST_NEXT(connection, next);
        if (even_if_posted || !connection->waiting_posts) {
            LIST_REMOVE(connection, next);
            free(connection);
        }
    }
}

void connections_free(struct network *network)
{
    free_closed(network, true);
    for (struct connection *connection = LIST_FIRST(&network->open_connections), *after; connection;
         connection = after) {
        after = LIST_NEXT(connection, next);
        free(connection);
    }
}

/* Doubles the interval of every job's series. */
static void coarsen_series(struct network *network)
{
    network->interval_ps *= 2;
    for (uint32_t job = 0; job < network->spec->job_count; job++) {
        struct traffic *traffic = &network->traffics[job];

        for (uint32_t point = 1; point < traffic->series_count; point++) {
            uint64_t bytes = traffic->series_bytes[point];

            traffic->series_bytes[point] = 0;
            traffic->series_bytes[point / 2] += bytes;
        }
        traffic->series_count = (traffic->series_count + 1) / 2;
    }
}

static bool lengthen_series(struct network *network, struct traffic *traffic, uint64_t now_ps)
{
    uint32_t *room = &network->job_states[traffic - network->traffics].series_room;

    while (now_ps / network->interval_ps >=
           (network->spec->interval_ps ? MAX_SERIES_POINTS : MAX_CHOSEN_SERIES_POINTS))
        coarsen_series(network);
    for (; traffic->series_count <= now_ps / network->interval_ps; traffic->series_count++) {
        if (traffic->series_count == *room &&
            !network_grow(network, &traffic->series_bytes, room, sizeof(*traffic->series_bytes)))
            return false;
        traffic->series_bytes[traffic->series_count] = 0;
    }
    return true;
}

void traffic_place(struct network *network, struct traffic *traffic, uint32_t payload_bytes,
                   uint64_t now_ps)
{
    if (USUALLY(now_ps < traffic->series_count * network->interval_ps) ||
        lengthen_series(network, traffic, now_ps))
        traffic->series_bytes[now_ps / network->interval_ps] += payload_bytes;
}

void connection_placed(void *context, void *owner, const struct packet *packet,
                       uint32_t payload_bytes, uint64_t now_ps)
{
    struct network *network = ((struct station *)context)->network;
    struct traffic *traffic = ((struct connection *)owner)->traffic;

    /* A P4 program may have moved the frame into a new packet. */
    if (USUALLY(packet_sent_ps(packet) != NO_TIME_PS))
        histogram_add(&traffic->latency_ps, now_ps - packet_sent_ps(packet));
    traffic_place(network, traffic, payload_bytes, now_ps);
}

void network_add_note(struct network *network, struct note note)
{
    note.order = network->notes.count;
    if (HAS_ROOM(network, network->notes))
        network->notes.items[network->notes.count++] = note;
}

void connection_delivered(void *context, void *owner, uint32_t tag, uint64_t now_ps)
{
    network_add_note(
        ((struct station *)context)->network,
        (struct note){.time_ps = now_ps, .subject = owner, .tag = tag, .kind = NOTE_DELIVERED});
}

void connection_failed(void *context, void *owner, uint64_t now_ps)
{
    network_add_note(((struct station *)context)->network,
                     (struct note){.time_ps = now_ps, .subject = owner, .kind = NOTE_FAILED});
}

static int compare_notes(const void *left, const void *right)
{
    const struct note *a = left, *b = right;

    if (a->time_ps != b->time_ps)
        return a->time_ps < b->time_ps ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

static bool tell(const struct network *network, struct note note)
{
    const struct network_client *client = network->client;
    const struct connection *connection = note.subject;

    if (note.kind == NOTE_ALARM)
        return client->alarm(client->context, note.subject, note.time_ps, network->error);
    if (note.kind == NOTE_GROUP)
        return group_attend(note.subject, note.tag, note.time_ps, network->error);
    if (connection->is_closed)
        return true;
    if (note.kind == NOTE_FAILED)
        return client->failed(client->context, connection->owner, note.time_ps, network->error);
    return client->delivered(client->context, connection->owner, note.tag, note.time_ps,
                             network->error);
}

void network_tell_client(struct network *network)
{
    uint32_t sorted_count = 0;

    for (uint32_t told = 0; told < network->notes.count && !network->has_failed; told++) {
        /* An alarm may have been set for a moment in this step. */
        if (sorted_count != network->notes.count)
            qsort(network->notes.items + told, network->notes.count - told, sizeof(struct note),
                  compare_notes);
        sorted_count = network->notes.count;
        if (network->is_stopped)
            break;
        network->told_ps = network->notes.items[told].time_ps;
        network->has_failed |= !tell(network, network->notes.items[told]);
    }
    network->notes.count = 0;
    free_closed(network, false);
}

bool network_set_alarm(struct network *network, uint64_t at_ps, void *owner, struct error *error)
{
    if (at_ps < network->step_end_ps) {
        network_add_note(network, (struct note){.time_ps = time_later(at_ps, network->told_ps),
                                                .subject = owner,
                                                .kind = NOTE_ALARM});
        return !network->has_failed || FAIL_NO_MEMORY(error);
    }
    return calendar_add(&network->calendar,
                        (struct entry){.time_ps = at_ps, .subject = owner, .kind = ENTRY_ALARM}) ||
           FAIL_NO_MEMORY(error);
}
