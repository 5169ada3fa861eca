/* What one worker of a crew tells the others. A pipeline that runs alone has no post office. */
#pragma once

#include "pipeline/crew/crew.h"
#include "pipeline/crew/ring.h"
#include "pipeline/ethernet/neighbors.h"
#include "pipeline/queue/load.h"

#define MAILBOX_NOTES 1024

/* Of a port: its queues and then its groups; or in the InfiniBand mode, its lanes. */
#define ACCOUNT_COUNT (QUEUE_COUNT + GROUP_COUNT)
_Static_assert(ACCOUNT_COUNT == LANE_COUNT, "a lane is reported like an account");

struct holding {
    amount_t used;
    amount_t outside; /* or a lane's condition */
};

struct note {
    enum {
        NOTE_HOLDING, /* an account of the writer's holds this now */
        NOTE_RELEASE, /* packets that the reader admitted have left */
        NOTE_MAC,
        NOTE_NEIGHBOR,
        NOTE_ICMP_TOKEN,
        NOTE_NOTIFICATION,
    } kind;
    uint16_t port;
    uint16_t number; /* of the account, the group, the VLAN or the bucket; or a grade */
    union {
        struct {
            struct holding holding;
            amount_t arrived; /* from the reader, since the last such note */
        };
        amount_t released;
        struct {
            struct mac mac;
            uint64_t seen_ps;
        };
        struct neighbor_news neighbor;
        uint64_t destination;
    };
};

/* From one worker to another. Notes have their own ring, so that packets cannot crowd them out. */
struct mailbox {
    struct ring packet_ring;
    struct ring note_ring;
    APART struct packet *packets[CREW_MAILBOX_PACKETS];
    struct note notes[MAILBOX_NOTES];
};

/* What one worker keeps about another. */
struct peer {
    struct mailbox *to;
    struct mailbox *from;
    const struct load_board *loads; /* its own */
    struct packet *first_waiting;   /* for room in the mailbox */
    struct packet *last_waiting;
    uint64_t unreported_ports;
    uint16_t unreported[MAX_CREW_PORTS]; /* accounts */
    amount_t arrived[MAX_CREW_PORTS][ACCOUNT_COUNT];
};

/* What one worker keeps about a port. All but `holdings` is empty during a commit. */
struct port_mail {
    /* Its own. */
    struct holding holdings[ACCOUNT_COUNT]; /* when they were last looked at */

    /* Another's. */
    amount_t mailed[ACCOUNT_COUNT]; /* and not yet in a report */
    amount_t released[LANE_COUNT];  /* by group or lane */
    uint16_t released_groups;
};

/* Only its worker's thread touches it, but for the mailboxes and the loads. */
struct post_office {
    uint32_t others;
    uint64_t own_ports;

    uint64_t released_ports;
    struct port_mail ports[MAX_CREW_PORTS];
    APART struct load_board loads[MAX_CREW_PORTS]; /* of its own ports */
    APART struct peer peers[];
};

struct port;

/* Takes a packet that has been charged to our copy of a queue on another worker's port. */
void mail_packet(struct pipeline *pipeline, struct packet *packet, const struct port *out,
                 unsigned queue);

void mail_release(struct pipeline *pipeline, const struct port *in, unsigned group,
                  amount_t amount);

/* Returns false if some worker's mailbox had no room. */
bool mail_mac(struct pipeline *pipeline, uint16_t vlan, const struct mac *mac, uint16_t port);

/* News that finds a mailbox full is lost to that worker, which will ask for itself. */
void mail_neighbor(struct pipeline *pipeline, const struct neighbor_news *news);

/* Has the others take the token from their buckets too, so that the rate is the whole switch's. */
void mail_icmp_token(struct pipeline *pipeline, unsigned bucket);

/* As notifications_note. A worker whose mailbox is full hears the next one. */
void mail_notification(struct pipeline *pipeline, uint16_t port, uint64_t destination,
                       unsigned grade);

struct exchange mail_exchange(struct pipeline *pipeline);

/* Follows the ports' new numbers, once all mail has been delivered. */
void mail_adopt_ports(struct pipeline *pipeline);
