#include "pipeline/ethernet/neighbors.h"

#include <stdlib.h>

#include "pipeline/ethernet/discovery.h"
#include "pipeline/ethernet/hop.h"

#define REQUESTS 3
#define REQUEST_GAP_PS PS_PER_S
#define MAX_INQUIRIES 4096
#define MAX_HELD_PER_NEIGHBOR 16
#define PURGE_PS_PER_ENTRY PS_PER_US

struct inquiry {
    TAILQ_ENTRY(inquiry) link;
    struct neighbor_key key;
    uint64_t due_ps;
    unsigned requests;
    unsigned held_count;
    struct packet *held[MAX_HELD_PER_NEIGHBOR];
};

static struct neighbor_key key_of(uint16_t interface, const struct ip_address *address)
{
    return neighbor_key_of(interface, address->family, address->bytes);
}

static struct neighbor *find_key(const struct table *table, const struct neighbor_key *key)
{
    return table_find(table, key, sizeof(*key));
}

struct neighbor *neighbors_find(const struct neighbors *neighbors, uint16_t interface,
                                const struct ip_address *address)
{
    struct neighbor_key key = key_of(interface, address);

    return find_key(&neighbors->table, &key);
}

static bool is_idle(void *entry, void *context)
{
    const struct pipeline *pipeline = context;
    const struct neighbor *neighbor = entry;
    enum neighbor_state state = neighbor_state_at(neighbor, pipeline->global, pipeline->now_ps);

    return !neighbor->inquiry && (state == NEIGHBOR_STALE || state == NEIGHBOR_FAILED);
}

static struct neighbor *add_neighbor(struct pipeline *pipeline, const struct neighbor_key *key)
{
    struct neighbors *neighbors = &pipeline->neighbors;

    if (neighbors->table.count >= neighbors->capacity &&
        !time_before(pipeline->now_ps, neighbors->purge_ps)) {
        neighbors->purge_ps = pipeline->now_ps + neighbors->table.count * PURGE_PS_PER_ENTRY;
        table_remove_if(&neighbors->table, is_idle, pipeline);
    }
    if (neighbors->table.count >= neighbors->capacity)
        return NULL;
    return table_add(
        &neighbors->table,
        &(struct neighbor){.key = *key, .state = NEIGHBOR_FAILED, .updated_ps = pipeline->now_ps});
}

static void send_request(struct pipeline *pipeline, const struct neighbor *neighbor)
{
    struct inquiry *inquiry = neighbor->inquiry;
    struct ip_address address = neighbor_address(&neighbor->key);
    uint16_t interface = neighbor_interface(&neighbor->key);

    inquiry->requests++;
    inquiry->due_ps = pipeline->now_ps + REQUEST_GAP_PS;
    TAILQ_INSERT_TAIL(&pipeline->neighbors.inquiries, inquiry, link);
    pipeline_expect(pipeline, inquiry->due_ps);
    if (interface_is_up(pipeline, interface))
        discovery_ask(pipeline, interface, &address,
                      neighbor_has_mac(neighbor) ? &neighbor->mac : NULL);
}

static void begin_inquiry(struct pipeline *pipeline, struct neighbor *neighbor)
{
    if (pipeline->neighbors.inquiry_count == MAX_INQUIRIES)
        return;
    neighbor->inquiry = calloc(1, sizeof(*neighbor->inquiry));
    if (!neighbor->inquiry)
        return;
    neighbor->inquiry->key = neighbor->key;
    pipeline->neighbors.inquiry_count++;
    if (neighbor->state == NEIGHBOR_FAILED) {
        neighbor->state = NEIGHBOR_INCOMPLETE;
        neighbor->updated_ps = pipeline->now_ps;
    }
    send_request(pipeline, neighbor);
}

/* Sends the held packets to `mac`, or without one drops them. */
static void end_inquiry(struct pipeline *pipeline, struct inquiry *inquiry, const struct mac *mac)
{
    struct neighbors *neighbors = &pipeline->neighbors;

    TAILQ_REMOVE(&neighbors->inquiries, inquiry, link);
    neighbors->inquiry_count--;
    neighbors->held_packets -= inquiry->held_count;
    for (unsigned i = 0; i < inquiry->held_count; i++) {
        if (mac)
            hop_send_to_mac(pipeline, neighbor_interface(&inquiry->key), mac, inquiry->held[i]);
        else
            drop_packet(pipeline, inquiry->held[i], DROP_UNRESOLVED_NEIGH, NO_PORT);
    }
    free(inquiry);
}

const struct neighbor *neighbors_need(struct pipeline *pipeline, uint16_t interface,
                                      const struct ip_address *address, uint64_t *valid_until_ps)
{
    struct neighbor_key key = key_of(interface, address);
    struct neighbor *neighbor = find_key(&pipeline->neighbors.table, &key);
    uint64_t timeout_ps = pipeline->global->neighbor_timeout_ps;

    if (USUALLY(neighbor)) {
        enum neighbor_state state = neighbor_state_at(neighbor, pipeline->global, pipeline->now_ps);

        if (state == NEIGHBOR_REACHABLE && timeout_ps)
            *valid_until_ps = time_earlier(*valid_until_ps, neighbor->updated_ps + timeout_ps);
        if (state == NEIGHBOR_STATIC || state == NEIGHBOR_REACHABLE || neighbor->inquiry)
            return neighbor;
    }
    if (!interface_is_up(pipeline, interface))
        return neighbor;
    if (!neighbor)
        neighbor = add_neighbor(pipeline, &key);
    if (neighbor)
        begin_inquiry(pipeline, neighbor);
    if (!neighbor || !neighbor->inquiry)
        *valid_until_ps = time_earlier(*valid_until_ps, pipeline->now_ps + REQUEST_GAP_PS);
    return neighbor;
}

void neighbors_hold(struct pipeline *pipeline, uint16_t interface, const struct ip_address *address,
                    struct packet *packet)
{
    struct neighbors *neighbors = &pipeline->neighbors;
    const struct neighbor *neighbor = neighbors_find(neighbors, interface, address);
    struct inquiry *inquiry = neighbor ? neighbor->inquiry : NULL;

    if (!inquiry || inquiry->held_count == MAX_HELD_PER_NEIGHBOR ||
        neighbors->held_packets == MAX_HELD_PACKETS) {
        drop_packet(pipeline, packet, DROP_UNRESOLVED_NEIGH, NO_PORT);
        return;
    }
    inquiry->held[inquiry->held_count++] = packet;
    neighbors->held_packets++;
}

void neighbors_apply(struct pipeline *pipeline, const struct neighbor_news *news)
{
    struct neighbor_key key = key_of(news->interface, &news->address);
    struct neighbor *neighbor = find_key(&pipeline->neighbors.table, &key);
    bool gives_mac = mac_to_number(&news->mac) != 0;

    if (!neighbor && news->adds && gives_mac &&
        plan_is_on_link(pipeline->plan, news->interface, &news->address) &&
        !plan_owns_address(pipeline->plan, news->interface, &news->address))
        neighbor = add_neighbor(pipeline, &key);
    if (!neighbor || neighbor->state == NEIGHBOR_STATIC)
        return;

    struct inquiry *inquiry = neighbor->inquiry;
    bool known = neighbor_has_mac(neighbor);
    bool same = known && (!gives_mac || mac_equal(&news->mac, &neighbor->mac));

    /* RFC 4861, 7.2.5. */
    if (same ? !news->confirms : !gives_mac || (known && !news->overrides))
        return;
    if (inquiry || !same)
        pipeline->path_epoch++;
    if (!same) {
        neighbor->mac = news->mac;
        neighbor->from_kernel = false;
    }
    neighbor->state = NEIGHBOR_REACHABLE;
    neighbor->updated_ps = pipeline->now_ps;
    neighbor->inquiry = NULL;
    if (inquiry)
        end_inquiry(pipeline, inquiry, &neighbor->mac);
}

void neighbors_hear(struct pipeline *pipeline, const struct neighbor_news *news)
{
    if (mac_is_multicast(&news->mac))
        return;
    if (pipeline->post)
        mail_neighbor(pipeline, news);
    neighbors_apply(pipeline, news);
}

bool neighbors_next_timer(const struct neighbors *neighbors, uint64_t *when_ps)
{
    const struct inquiry *first = TAILQ_FIRST(&neighbors->inquiries);

    if (first)
        *when_ps = first->due_ps;
    return first != NULL;
}

void neighbors_run_timer(struct pipeline *pipeline)
{
    struct inquiry *inquiry = TAILQ_FIRST(&pipeline->neighbors.inquiries);
    struct neighbor *neighbor = find_key(&pipeline->neighbors.table, &inquiry->key);

    if (inquiry->requests < REQUESTS) {
        TAILQ_REMOVE(&pipeline->neighbors.inquiries, inquiry, link);
        send_request(pipeline, neighbor);
        return;
    }
    neighbor->state = NEIGHBOR_FAILED;
    neighbor->updated_ps = pipeline->now_ps;
    neighbor->inquiry = NULL;
    pipeline->path_epoch++;
    end_inquiry(pipeline, inquiry, NULL);
}

static bool is_learned_on(void *entry, void *interface)
{
    const struct neighbor *neighbor = entry;

    return neighbor->state != NEIGHBOR_STATIC &&
           neighbor_interface(&neighbor->key) == *(const uint16_t *)interface;
}

void neighbors_forget_interface(struct pipeline *pipeline, uint16_t interface)
{
    for (struct inquiry *inquiry = TAILQ_FIRST(&pipeline->neighbors.inquiries), *next; inquiry;
         inquiry = next) {
        next = TAILQ_NEXT(inquiry, link);
        if (neighbor_interface(&inquiry->key) == interface)
            end_inquiry(pipeline, inquiry, NULL);
    }
    table_remove_if(&pipeline->neighbors.table, is_learned_on, &interface);
}

void neighbors_keep_times_near(struct neighbors *neighbors, uint64_t now_ps)
{
    time_keep_near(&neighbors->purge_ps, now_ps);
    for (uint32_t slot = 0; slot < neighbors->table.slot_count; slot++) {
        struct neighbor *neighbor = table_at(&neighbors->table, slot);

        if (neighbor)
            time_keep_near(&neighbor->updated_ps, now_ps);
    }
}

void neighbors_destroy(struct pipeline *pipeline)
{
    for (struct inquiry *inquiry = TAILQ_FIRST(&pipeline->neighbors.inquiries), *next; inquiry;
         inquiry = next) {
        next = TAILQ_NEXT(inquiry, link);
        end_inquiry(pipeline, inquiry, NULL);
    }
    table_free(&pipeline->neighbors.table);
}

/* Returns false if the key's port is gone. */
static bool renumber(struct neighbor_key *key, const uint16_t *new_ports)
{
    if (!interface_is_port(neighbor_interface(key)))
        return true;

    uint16_t port = new_ports[port_of_interface(neighbor_interface(key))];

    key->scope = key->scope >> 16 << 16 | interface_of_port(port);
    return port != NO_PORT;
}

static bool still_holds(const struct plan *plan, const struct neighbor_key *key)
{
    uint16_t interface = neighbor_interface(key);
    struct ip_address address = neighbor_address(key);
    const struct port_params *port =
        interface_is_port(interface) ? &plan->params->ports[port_of_interface(interface)] : NULL;

    /* Linux's routes can put any address on a link. */
    return plan->interfaces[interface].mtu_bytes && (!port || port->enabled) &&
           ((port && port->host_interface) || plan_is_on_link(plan, interface, &address));
}

/* Adds the static entries or the hints that are missing, while there are under `capacity`. */
static bool add_given(struct table *table, const struct switch_params *params, bool hints,
                      uint32_t capacity, uint64_t now_ps)
{
    for (uint32_t index = 0; index < params->neighbor_count && table->count < capacity; index++) {
        const struct neighbor_params *given = &params->neighbors[index];
        struct neighbor entry = {.key = key_of(given->interface, &given->address),
                                 .mac = given->mac,
                                 .state = hints ? NEIGHBOR_REACHABLE : NEIGHBOR_STATIC,
                                 .from_kernel = given->from_kernel,
                                 .updated_ps = now_ps - params->global.neighbor_timeout_ps};

        if (!given->is_hint == !hints && !find_key(table, &entry.key) && !table_add(table, &entry))
            return false;
    }
    return true;
}

bool neighbors_rebuild(struct table *table, const struct pipeline *pipeline,
                       const struct plan *plan, const uint16_t *new_ports)
{
    const struct switch_params *params = plan->params;
    const struct table *old = &pipeline->neighbors.table;
    uint32_t capacity = params->global.neighbor_table_entries + params->neighbor_count;

    *table = table_make(sizeof(struct neighbor_key), sizeof(struct neighbor));
    if (!table_reserve(table, old->count) ||
        !add_given(table, params, false, capacity, pipeline->now_ps))
        return false;
    for (uint32_t slot = 0; slot < old->slot_count && table->count < capacity; slot++) {
        const struct neighbor *entry = table_at(old, slot);

        if (!entry || entry->state == NEIGHBOR_STATIC)
            continue;

        struct neighbor kept = *entry;

        if (renumber(&kept.key, new_ports) && still_holds(plan, &kept.key) &&
            !find_key(table, &kept.key) && !table_add(table, &kept))
            return false;
    }
    return add_given(table, params, true, capacity, pipeline->now_ps);
}

void neighbors_switch_table(struct pipeline *pipeline, struct table *table,
                            const uint16_t *new_ports)
{
    struct neighbors *neighbors = &pipeline->neighbors;

    for (struct inquiry *inquiry = TAILQ_FIRST(&neighbors->inquiries), *next; inquiry;
         inquiry = next) {
        next = TAILQ_NEXT(inquiry, link);
        if (!renumber(&inquiry->key, new_ports) || !find_key(table, &inquiry->key)) {
            end_inquiry(pipeline, inquiry, NULL);
            continue;
        }
        for (unsigned i = 0; i < inquiry->held_count; i++)
            port_renumber(&inquiry->held[i]->in_port, new_ports);
    }
    table_free(&neighbors->table);
    neighbors->table = *table;
}

void neighbors_adopt_plan(struct pipeline *pipeline)
{
    struct neighbors *neighbors = &pipeline->neighbors;

    neighbors->capacity =
        pipeline->global->neighbor_table_entries + pipeline->plan->params->neighbor_count;
    for (struct inquiry *inquiry = TAILQ_FIRST(&neighbors->inquiries), *next; inquiry;
         inquiry = next) {
        const struct neighbor *neighbor = find_key(&neighbors->table, &inquiry->key);

        next = TAILQ_NEXT(inquiry, link);
        if (neighbor->state == NEIGHBOR_STATIC)
            end_inquiry(pipeline, inquiry, &neighbor->mac);
    }
}
