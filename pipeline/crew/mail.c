#include "pipeline/crew/mail.h"

#include "pipeline/base/bucket.h"
#include "pipeline/buffer/admission.h"
#include "pipeline/infiniband/infiniband.h"

#define PREFETCH_PACKETS 8

#define FOR_EACH_PORT(port, set)                                                       \
    for (uint64_t rest = (set), port; /* NOLINT(bugprone-macro-parentheses) */ rest && \
                                      ((port) = (uint64_t)__builtin_ctzll(rest), 1);   \
         rest &= rest - 1)

static uint64_t bit_of(uint64_t port)
{
    return UINT64_C(1) << port;
}

static bool post_packet(struct mailbox *box, struct packet *packet)
{
    if (!ring_has_room(&box->packet_ring, CREW_MAILBOX_PACKETS))
        return false;
    box->packets[box->packet_ring.written++ % CREW_MAILBOX_PACKETS] = packet;
    return true;
}

static bool post_note(struct mailbox *box, const struct note *note)
{
    if (!ring_has_room(&box->note_ring, MAILBOX_NOTES))
        return false;
    box->notes[box->note_ring.written++ % MAILBOX_NOTES] = *note;
    return true;
}

void mail_packet(struct pipeline *pipeline, struct packet *packet, const struct port *out,
                 unsigned queue)
{
    struct peer *peer = &pipeline->post->peers[out->worker];

    pipeline->post->ports[out->index].mailed[queue] += packet_amount(packet);
    packet->out_port = out->index;
    if (USUALLY(!peer->first_waiting && post_packet(peer->to, packet)))
        return;
    packet->next = NULL;
    *(peer->first_waiting ? &peer->last_waiting->next : &peer->first_waiting) = packet;
    peer->last_waiting = packet;
}

void mail_release(struct pipeline *pipeline, const struct port *in, unsigned group, amount_t amount)
{
    struct port_mail *mail = &pipeline->post->ports[in->index];

    mail->released[group] += amount;
    mail->released_groups |= 1U << group;
    pipeline->post->released_ports |= bit_of(in->index);
}

static bool post_to_all(struct post_office *post, const struct note *note)
{
    bool posted = true;

    FOR_EACH_BIT (worker, post->others)
        posted &= post_note(post->peers[worker].to, note);
    return posted;
}

bool mail_mac(struct pipeline *pipeline, uint16_t vlan, const struct mac *mac, uint16_t port)
{
    return post_to_all(pipeline->post, &(struct note){NOTE_MAC, port, vlan, .mac = *mac,
                                                      .seen_ps = pipeline->now_ps});
}

void mail_neighbor(struct pipeline *pipeline, const struct neighbor_news *news)
{
    post_to_all(pipeline->post, &(struct note){NOTE_NEIGHBOR, .neighbor = *news});
}

void mail_icmp_token(struct pipeline *pipeline, unsigned bucket)
{
    post_to_all(pipeline->post, &(struct note){NOTE_ICMP_TOKEN, .number = (uint16_t)bucket});
}

void mail_notification(struct pipeline *pipeline, uint16_t port, uint64_t destination,
                       unsigned grade)
{
    post_to_all(pipeline->post, &(struct note){NOTE_NOTIFICATION, port, (uint16_t)grade,
                                               .destination = destination});
}

static struct account *account_of(struct port *port, unsigned number)
{
    return number < QUEUE_COUNT ? &port->queues[number].account
                                : &port->groups[number - QUEUE_COUNT].account;
}

/* In place of `outside`, for a queue that the watchdog keeps empty. */
#define DISCARDING ((amount_t){-1, -1})

HOT_INLINE struct holding holding_of(struct port *port, unsigned number)
{
    if (port->link)
        return (struct holding){link_lane_depth(port->link, number),
                                link_lane_condition(port->link, number)};
    if (RARELY(number < QUEUE_COUNT && port->queues[number].discards))
        return (struct holding){.outside = DISCARDING};
    return (struct holding){account_of(port, number)->own.used, account_of(port, number)->outside};
}

static void owe_report(struct peer *peer, uint64_t port, unsigned accounts)
{
    peer->unreported[port] |= accounts;
    peer->unreported_ports |= bit_of(port);
}

static bool read_packets(struct pipeline *pipeline, struct peer *peer)
{
    struct mailbox *box = peer->from;
    uint32_t next, end;

    if (!ring_peek(&box->packet_ring, &next, &end))
        return false;
    for (uint32_t ahead = next; next != end; next++) {
        struct packet *packet = box->packets[next % CREW_MAILBOX_PACKETS];

        /* These lines are in the other CPU's cache. */
        for (; ahead != end && ahead - next < PREFETCH_PACKETS; ahead++) {
            const struct packet *later = box->packets[ahead % CREW_MAILBOX_PACKETS];

            __builtin_prefetch(&later->mbuf, 1);
            __builtin_prefetch(&later->arrival_ps, 1);
        }
        __builtin_prefetch(packet_data(packet), 1);

        uint16_t port = packet->out_port;
        bool is_link = is_infiniband(pipeline->global);
        unsigned queue =
            is_link ? packet->out_lane : pipeline->global->priorities[packet->priority].queue;

        peer->arrived[port][queue] += packet_amount(packet);
        owe_report(peer, port, 1U << queue);
        if (is_link)
            link_take_mailed(pipeline, packet);
        else
            admit_mailed(pipeline, packet);
    }
    ring_take(&box->packet_ring, end);
    return true;
}

static void read_holding(struct pipeline *pipeline, const struct note *note)
{
    struct port *port = &pipeline->ports[note->port];
    amount_t *mailed = &pipeline->post->ports[note->port].mailed[note->number];

    *mailed -= note->arrived;
    if (port->link) {
        link_set_lane(port->link, note->number, note->holding.used + *mailed,
                      note->holding.outside);
        return;
    }

    bool discards = note->holding.outside[CELLS] < 0;

    if (note->number < QUEUE_COUNT)
        port->queues[note->number].discards = discards;
    account_set(account_of(port, note->number), note->holding.used + *mailed,
                discards ? (amount_t){0, 0} : note->holding.outside);
}

static void read_release(struct pipeline *pipeline, const struct note *note)
{
    if (is_infiniband(pipeline->global))
        link_take_release(pipeline, note->port, note->number, (uint32_t)note->released[CELLS]);
    else
        release_ingress(pipeline, note->port, (uint8_t)note->number, note->released);
}

static bool read_notes(struct pipeline *pipeline, struct mailbox *box)
{
    uint32_t next, end;

    if (!ring_peek(&box->note_ring, &next, &end))
        return false;
    for (; next != end; next++) {
        const struct note *note = &box->notes[next % MAILBOX_NOTES];

        switch (note->kind) {
        case NOTE_HOLDING:
            read_holding(pipeline, note);
            break;
        case NOTE_RELEASE:
            read_release(pipeline, note);
            break;
        case NOTE_MAC:
            if (fdb_hear(&pipeline->fdb, note->number, &note->mac, note->port, note->seen_ps,
                         pipeline->now_ps))
                pipeline->path_epoch += pipeline->plan->has_vlan_paths;
            break;
        case NOTE_NEIGHBOR:
            neighbors_apply(pipeline, &note->neighbor);
            break;
        case NOTE_NOTIFICATION:
            notifications_note(pipeline, note->port, note->destination, note->number);
            break;
        case NOTE_ICMP_TOKEN:
            bucket_charge(&pipeline->icmp.full_ps[note->number], pipeline->now_ps,
                          pipeline->global->icmp_per_s);
            break;
        }
    }
    ring_take(&box->note_ring, end);
    return true;
}

static void find_changes(struct pipeline *pipeline)
{
    struct post_office *post = pipeline->post;

    FOR_EACH_PORT(index, post->own_ports)
    {
        struct port *port = &pipeline->ports[index];
        struct port_mail *mail = &post->ports[index];
        unsigned changed = 0;

        if (!port->accounts_touched)
            continue;
        port->accounts_touched = false;
        for (unsigned number = 0; number < ACCOUNT_COUNT; number++) {
            struct holding holding = holding_of(port, number);
            struct holding *known = &mail->holdings[number];

            changed |= (unsigned)amount_any((holding.used ^ known->used) |
                                            (holding.outside ^ known->outside))
                       << number;
            *known = holding;
        }
        FOR_EACH_BIT (worker, changed ? post->others : 0)
            owe_report(&post->peers[worker], index, changed);
    }
}

static void post_holdings(const struct post_office *post, struct peer *peer)
{
    FOR_EACH_PORT(port, peer->unreported_ports)
    {
        FOR_EACH_BIT (number, peer->unreported[port]) {
            struct note note = {NOTE_HOLDING, (uint16_t)port, (uint16_t)number,
                                .holding = post->ports[port].holdings[number],
                                .arrived = peer->arrived[port][number]};

            if (!post_note(peer->to, &note))
                return;
            peer->arrived[port][number] = (amount_t){0, 0};
            peer->unreported[port] &= ~(1U << number);
        }
        peer->unreported_ports &= ~bit_of(port);
    }
}

static void post_releases(struct pipeline *pipeline)
{
    struct post_office *post = pipeline->post;

    FOR_EACH_PORT(port, post->released_ports)
    {
        struct port_mail *mail = &post->ports[port];

        FOR_EACH_BIT (group, mail->released_groups) {
            if (!post_note(post->peers[pipeline->ports[port].worker].to,
                           &(struct note){NOTE_RELEASE, (uint16_t)port, (uint16_t)group,
                                          .released = mail->released[group]}))
                break;
            mail->released[group] = (amount_t){0, 0};
            mail->released_groups &= ~(1U << group);
        }
        if (!mail->released_groups)
            post->released_ports &= ~bit_of(port);
    }
}

struct exchange mail_exchange(struct pipeline *pipeline)
{
    struct post_office *post = pipeline->post;
    struct exchange result = {0};

    FOR_EACH_BIT (worker, post->others) {
        result.busy |= read_packets(pipeline, &post->peers[worker]);
        result.busy |= read_notes(pipeline, post->peers[worker].from);
    }
    post_releases(pipeline);
    find_changes(pipeline);
    FOR_EACH_BIT (worker, post->others) {
        struct peer *peer = &post->peers[worker];

        while (peer->first_waiting && post_packet(peer->to, peer->first_waiting))
            peer->first_waiting = peer->first_waiting->next;
        post_holdings(post, peer);

        bool packets = ring_publish(&peer->to->packet_ring);
        bool notes = ring_publish(&peer->to->note_ring);

        result.mailed |= (uint32_t)(packets || notes) << worker;
        result.backed_up |= peer->first_waiting != NULL;
        result.busy |= peer->unreported_ports != 0;
    }
    result.busy |= result.backed_up || post->released_ports;
    return result;
}

void mail_adopt_ports(struct pipeline *pipeline)
{
    struct post_office *post = pipeline->post;

    post->own_ports = 0;
    for (uint32_t index = 0; index < pipeline->port_count; index++) {
        post->own_ports |= (uint64_t)!pipeline->ports[index].remote << index;
        for (unsigned number = 0; number < ACCOUNT_COUNT; number++)
            post->ports[index].holdings[number] = holding_of(&pipeline->ports[index], number);
    }
}
