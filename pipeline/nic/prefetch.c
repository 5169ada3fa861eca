/* Each step here reads only what an earlier one has asked for. */
#include "pipeline/nic/prefetch.h"

#include "pipeline/base/prefetch.h"
#include "pipeline/nic/frames.h"
#include "pipeline/nic/state.h"

#define MAX_FOLLOWED 128 /* of each kind */

/* A frame on its way to a queue pair. */
struct arrival {
    const struct nic *nic;
    uint64_t key;
    const struct queue_pair *pair;
};

/* One priority of a port that may send, and the way from there to its next packet. */
struct departure {
    const struct port_class *class;
    const struct path *path;
    const struct queue_pair *pair;
};

struct search {
    unsigned arrival_count;
    unsigned departure_count;
    struct arrival arrivals[MAX_FOLLOWED];
    struct departure departures[MAX_FOLLOWED];
};

HOT_INLINE void fetch_port(const struct nic_port *port)
{
    PREFETCH_MEMBERS(port, wire, counters);
}

static void fetch_ports(const struct coming_nic_call *call)
{
    const struct nic *nic = call->nic;

    prefetch_line(nic->timers.items);
    for (unsigned plane = 1; plane < nic->plane_count; plane++)
        fetch_port(&nic->ports[plane]);
    FOR_EACH (packet, call->packets, call->packet_count)
        prefetch_line(packet_data(*packet));
}

static void find_departures(struct search *search, const struct coming_nic_call *call)
{
    FOR_EACH (port, call->nic->ports, call->nic->plane_count) {
        FOR_EACH_BIT (priority, port->priorities) {
            prefetch_bytes(&port->classes[priority], sizeof(struct port_class));
            if (search->departure_count < MAX_FOLLOWED)
                search->departures[search->departure_count++] =
                    (struct departure){.class = &port->classes[priority]};
        }
    }
}

static void find_arrivals(struct search *search, const struct coming_nic_call *call)
{
    const struct table *directory = &call->nic->directory;
    unsigned bth_at = call->nic->params->mode == MODE_INFINIBAND ? LRH_BYTES : ROCE_BTH_AT;

    FOR_EACH (packet, call->packets, call->packet_count) {
        if ((*packet)->mbuf.data_len < bth_at + BTH_BYTES || !directory->count ||
            search->arrival_count == MAX_FOLLOWED)
            continue;

        uint64_t key =
            listing_key(LISTING_QUEUE_PAIR, bth_read(packet_data(*packet) + bth_at).queue_pair);

        prefetch_line((const struct listing *)directory->slots +
                      table_home(directory, &key, sizeof(key)));
        search->arrivals[search->arrival_count++] = (struct arrival){call->nic, .key = key};
    }
}

static void fetch_hearers(struct search *search)
{
    FOR_EACH (arrival, search->arrivals, search->arrival_count) {
        arrival->pair = nic_find(arrival->nic, arrival->key);
        if (arrival->pair)
            prefetch_bytes(arrival->pair, sizeof(struct queue_pair));
    }
}

static void fetch_what_hearers_hold(const struct search *search)
{
    FOR_EACH (arrival, search->arrivals, search->arrival_count) {
        const struct queue_pair *pair = arrival->pair;

        if (!pair)
            continue;
        prefetch_line(pair->params.owner);
        prefetch_line(STAILQ_FIRST(&pair->messages));
        if (pair->params.is_source)
            prefetch_bytes(pair->source.channel, sizeof(struct channel) + sizeof(struct path));
    }
}

static void fetch_turns(const struct search *search)
{
    FOR_EACH (departure, search->departures, search->departure_count) {
        const struct packet *answer = departure->class->answers.head;

        prefetch_line(departure->class->turns.items);
        if (answer)
            prefetch_bytes(answer, sizeof(*answer));
    }
}

static void fetch_paths(struct search *search)
{
    unsigned kept = 0;

    FOR_EACH (departure, search->departures, search->departure_count) {
        if (!departure->class->turns.count)
            continue;
        departure->path = (const struct path *)departure->class->turns.items[0].ticket;
        prefetch_bytes(departure->path, sizeof(struct path));
        search->departures[kept++] = *departure;
    }
    search->departure_count = kept;
}

static void fetch_channels(const struct search *search)
{
    FOR_EACH (departure, search->departures, search->departure_count) {
        prefetch_bytes(departure->path->channel, sizeof(struct channel));
        prefetch_bytes(departure->path->pacer, sizeof(struct pacer));
    }
}

static void fetch_senders(struct search *search)
{
    FOR_EACH (departure, search->departures, search->departure_count) {
        prefetch_line(departure->path->pacer->state);
        departure->pair = TAILQ_FIRST(&departure->path->channel->ready);
        if (departure->pair)
            prefetch_bytes(departure->pair, sizeof(struct queue_pair));
    }
}

static void fetch_messages(const struct search *search)
{
    FOR_EACH (departure, search->departures, search->departure_count)
        if (departure->pair)
            prefetch_line(departure->pair->source.cursor);
}

void nics_prefetch(const struct coming_nic_call *calls, unsigned count)
{
    struct search search;

    search.arrival_count = search.departure_count = 0;
    FOR_EACH (call, calls, count) {
        prefetch_bytes(call->nic, sizeof(struct nic));
        fetch_port(call->nic->ports);
    }
    FOR_EACH (call, calls, count)
        fetch_ports(call);
    FOR_EACH (call, calls, count) {
        find_departures(&search, call);
        find_arrivals(&search, call);
    }
    fetch_turns(&search);
    fetch_hearers(&search);
    fetch_paths(&search);
    fetch_what_hearers_hold(&search);
    fetch_channels(&search);
    fetch_senders(&search);
    fetch_messages(&search);
}
