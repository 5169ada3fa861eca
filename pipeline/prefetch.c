/* Each step here reads only what an earlier one has asked for. */
#include "pipeline/prefetch.h"

#include "pipeline/base/prefetch.h"
#include "pipeline/ethernet/classify.h"
#include "pipeline/ethernet/ecmp.h"

#define MAX_DEPARTURES 256
#define TOP_OF_TRIE_BYTES 192

/* A frame on its way to a queue. */
struct arrival {
    const struct pipeline *pipeline;
    const struct frame *frame;
    const struct ecmp *ecmp;
    const struct member *member;
    const struct queue *queue;
};

/* A port that is due, and how far along its queue the search has come. */
struct departure {
    const struct coming_call *call;
    const struct port *port;
    const struct queue *queue;
    const struct packet *packet;
    uint64_t start_ps;
};

/* A queue deep enough to mark, which counts the packets that have become ready. */
struct tally {
    const struct packet *packet;
    uint64_t until_ps;
};

struct search {
    unsigned arrival_count;
    unsigned departure_count;
    unsigned tally_count;
    struct frame frames[PREFETCH_PACKETS];
    struct arrival arrivals[PREFETCH_PACKETS];
    struct departure departures[MAX_DEPARTURES];
    struct tally tallies[MAX_DEPARTURES];
};

HOT_INLINE void fetch_packet(const struct packet *packet)
{
    prefetch_line(&packet->mbuf);
    prefetch_line(&packet->arrival_ps);
}

/* Ports are nearly always alike in their pools, and the first one's params are often in the cache.
 */
HOT_INLINE void fetch_group(const struct pipeline *pipeline, const struct port *port,
                            unsigned group)
{
    prefetch_line(&port->groups[group].account);
    prefetch_line(&port->groups[group].counters);
    prefetch_line(&port->pools[pipeline->plan->params->ports->groups[group].pool]);
}

HOT_INLINE void fetch_queue(const struct pipeline *pipeline, const struct port *port,
                            unsigned queue)
{
    prefetch_line(&port->queues[queue].line);
    prefetch_line(&port->queues[queue].account.own);
    prefetch_line(&port->queues[queue].watch);
    prefetch_line(&port->pools[pipeline->plan->params->ports->queues[queue].pool]);
}

HOT_INLINE void fetch_egress(const struct port *port)
{
    prefetch_line(port);
    prefetch_line(&port->counters);
    prefetch_line(&port->paused);
}

static void fetch_switch(const struct coming_call *call)
{
    PREFETCH_MEMBERS(call->pipeline, plan, pools[2]);
    prefetch_line(&call->pipeline->neighbors.inquiries);
    PREFETCH_MEMBERS(call->pipeline, ecmps, totals);
}

static void fetch_plan(const struct coming_call *call)
{
    const struct pipeline *pipeline = call->pipeline;

    PREFETCH_MEMBERS(pipeline->plan, params, interfaces);
    prefetch_line(&pipeline->plan->guards_routing);
    prefetch_line(pipeline->global + 1); /* the params' arrays */
    PREFETCH_MEMBERS(pipeline->global, mode, cell_bytes);
    PREFETCH_MEMBERS(pipeline->global, priority_of_dscp, priorities);
    PREFETCH_MEMBERS(pipeline->global, mark_bth_byte, telemetry.histograms);
    prefetch_bytes(pipeline->agenda.items,
                   (pipeline->agenda.count + 1) * sizeof(*pipeline->agenda.items));
    prefetch_bytes(pipeline->agenda.places,
                   (pipeline->port_count + 1) * sizeof(*pipeline->agenda.places));
    FOR_EACH (packet, call->packets, call->packet_count)
        prefetch_line(packet_data(*packet));
}

static bool classifies(const struct pipeline *pipeline)
{
    return !is_infiniband(pipeline->global) && !pipeline->program_stage;
}

static void fetch_tables(const struct coming_call *call)
{
    const struct plan *plan = call->pipeline->plan;

    if (!call->packet_count || !classifies(call->pipeline))
        return;
    prefetch_bytes(plan->routes_v4.root, TOP_OF_TRIE_BYTES);
    prefetch_bytes(plan->routes_v4.nodes, TOP_OF_TRIE_BYTES);
    prefetch_bytes(plan->routes_v4.leaves, TOP_OF_TRIE_BYTES);
    FOR_EACH (packet, call->packets, call->packet_count) {
        prefetch_line(&plan->ports[(*packet)->in_port]);
        prefetch_line(&plan->interfaces[interface_of_port((*packet)->in_port)]);
    }
}

static void find_departures(struct search *search, const struct coming_call *call)
{
    const struct pipeline *pipeline = call->pipeline;

    FOR_EACH (item, pipeline->agenda.items, pipeline->agenda.count) {
        if (time_before(call->until_ps, item->due_ps) || search->departure_count == MAX_DEPARTURES)
            continue;
        fetch_egress(&pipeline->ports[item->port]);
        search->departures[search->departure_count++] = (struct departure){
            .call = call, .port = &pipeline->ports[item->port], .start_ps = item->due_ps};
    }
}

/* Classifying keeps no state, so it can be done twice. */
static void find_arrivals(struct search *search, const struct coming_call *call)
{
    const struct pipeline *pipeline = call->pipeline;
    struct frame *frames = &search->frames[search->arrival_count];

    if (!classifies(pipeline) || search->arrival_count + call->packet_count > PREFETCH_PACKETS)
        return;
    for (unsigned first = 0; first < call->packet_count; first += BURST_PACKETS) {
        unsigned left = call->packet_count - first;

        classify_burst(pipeline->plan, call->packets + first,
                       left < BURST_PACKETS ? left : BURST_PACKETS, frames + first);
    }
    FOR_EACH (frame, frames, call->packet_count) {
        const struct port *port = &pipeline->ports[frame->packet->in_port];

        prefetch_line(port);
        prefetch_line(&port->counters);
        fetch_group(pipeline, port, pipeline->global->priorities[frame->packet->priority].group);
        search->arrivals[search->arrival_count++] = (struct arrival){pipeline, .frame = frame};
        if (frame->stage == STAGE_ROUTE && target_kind(frame->target) == TARGET_ECMP)
            prefetch_line(&pipeline->ecmps[target_index(frame->target)]);
    }
}

static void fetch_groups(struct search *search)
{
    FOR_EACH (arrival, search->arrivals, search->arrival_count) {
        const struct frame *frame = arrival->frame;

        if (frame->stage == STAGE_ROUTE && target_kind(frame->target) == TARGET_ECMP)
            arrival->ecmp = arrival->pipeline->ecmps[target_index(frame->target)];
        if (arrival->ecmp)
            prefetch_bytes(arrival->ecmp, sizeof(struct ecmp) + sizeof(struct member));
    }
}

static void fetch_slots(const struct search *search)
{
    FOR_EACH (arrival, search->arrivals, search->arrival_count) {
        if (arrival->ecmp && arrival->ecmp->member_count > 1) {
            prefetch_line(arrival->ecmp->slots);
            prefetch_line(arrival->ecmp->deck + arrival->ecmp->cursor);
        }
    }
}

static void fetch_members(struct search *search)
{
    const struct ecmp *last = NULL;
    unsigned earlier = 0; /* frames in a row for that group */

    FOR_EACH (arrival, search->arrivals, search->arrival_count) {
        const struct ecmp *ecmp = arrival->ecmp;

        if (!ecmp)
            continue;
        if (ecmp->member_count == 1) {
            arrival->member = ecmp->members;
            continue;
        }
        earlier = ecmp == last ? earlier + 1 : 0;
        last = ecmp;
        arrival->member = ecmp_guess(arrival->pipeline, ecmp, arrival->frame, earlier);
        prefetch_bytes(arrival->member, offsetof(struct member, narrows));
    }
}

static void fetch_queues_to_join(struct search *search)
{
    FOR_EACH (arrival, search->arrivals, search->arrival_count) {
        const struct pipeline *pipeline = arrival->pipeline;

        if (!arrival->member || arrival->member->hop.port == NO_PORT)
            continue;

        const struct port *port = &pipeline->ports[arrival->member->hop.port];
        unsigned number = pipeline->global->priorities[arrival->frame->packet->priority].queue;

        arrival->queue = &port->queues[number];
        fetch_egress(port);
        fetch_queue(pipeline, port, number);
    }
}

static void fetch_tails(const struct search *search)
{
    FOR_EACH (arrival, search->arrivals, search->arrival_count)
        if (arrival->queue && arrival->queue->line.head)
            prefetch_line(&arrival->queue->line.tail->next);
}

/* Of a port's queues, only the lowest that may send is followed. */
static void fetch_queues_to_leave(struct search *search)
{
    FOR_EACH (departure, search->departures, search->departure_count) {
        const struct port *port = departure->port;

        FOR_EACH_BIT (number, port->backlogged & ~port->paused.queues) {
            fetch_queue(departure->call->pipeline, port, number);
            if (port->indebted || port->backlogged != 1U << number)
                prefetch_line(&port->queues[number].debt);
            departure->queue = departure->queue ?: &port->queues[number];
        }
    }
}

static void fetch_heads(struct search *search)
{
    unsigned kept = 0;

    FOR_EACH (departure, search->departures, search->departure_count) {
        const struct queue *queue = departure->queue;

        if (!queue)
            continue;
        departure->packet = queue->line.head;
        fetch_packet(departure->packet);
        if (queue->account.own.used[CELLS] > queue->mark_on_leaving.quiet_cells &&
            queue->line.last_counted) {
            prefetch_line(&queue->line.last_counted->next);
            search->tallies[search->tally_count++] =
                (struct tally){queue->line.last_counted, departure->call->until_ps};
        }
        search->departures[kept++] = *departure;
    }
    search->departure_count = kept;
}

/* Goes one packet further in each queue, and forgets the ports that will send no more. */
static void fetch_next_to_leave(struct search *search)
{
    unsigned kept = 0;

    FOR_EACH (departure, search->departures, search->departure_count) {
        const struct pipeline *pipeline = departure->call->pipeline;
        const struct packet *packet = departure->packet;

        prefetch_line(packet_data(packet));
        if (packet->in_port != NO_PORT) {
            prefetch_line(&pipeline->ports[packet->in_port]);
            prefetch_line(&pipeline->ports[packet->in_port].paused);
            fetch_group(pipeline, &pipeline->ports[packet->in_port], packet->group);
        }
        if (!packet->next)
            continue;
        fetch_packet(packet->next);
        departure->packet = packet->next;
        departure->start_ps = time_later(departure->start_ps, packet->departure_ps) +
                              packet_length(packet) * departure->port->wire.ps_per_byte;
        search->departures[kept] = *departure;
        kept += !time_before(departure->call->until_ps, departure->start_ps);
    }
    search->departure_count = kept;
}

static void fetch_next_to_count(struct search *search)
{
    unsigned kept = 0;

    FOR_EACH (tally, search->tallies, search->tally_count) {
        const struct packet *next = tally->packet->next;

        if (!next || time_before(tally->until_ps, tally->packet->departure_ps))
            continue;
        prefetch_line(&next->next);
        search->tallies[kept++] = (struct tally){next, tally->until_ps};
    }
    search->tally_count = kept;
}

static void follow_queues(struct search *search)
{
    fetch_next_to_leave(search);
    fetch_next_to_count(search);
}

void pipelines_prefetch(const struct coming_call *calls, unsigned count)
{
    struct search search;

    search.arrival_count = search.departure_count = search.tally_count = 0;
    FOR_EACH (call, calls, count)
        fetch_switch(call);
    FOR_EACH (call, calls, count)
        fetch_plan(call);
    FOR_EACH (call, calls, count) {
        fetch_tables(call);
        find_departures(&search, call);
    }
    fetch_queues_to_leave(&search);
    FOR_EACH (call, calls, count)
        find_arrivals(&search, call);
    fetch_heads(&search);
    fetch_groups(&search);
    follow_queues(&search);
    fetch_slots(&search);
    follow_queues(&search);
    fetch_members(&search);
    follow_queues(&search);
    fetch_queues_to_join(&search);
    while (search.departure_count || search.tally_count)
        follow_queues(&search);
    fetch_tails(&search);
}
