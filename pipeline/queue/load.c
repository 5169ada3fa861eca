#include "pipeline/queue/load.h"

#include "pipeline/crew/mail.h"
#include "pipeline/program/stage.h"
#include "pipeline/state.h"

#define MARK_COUNT (LOAD_SLOTS + 1)
#define LOAD_WORDS (sizeof(struct load) / sizeof(uint64_t))

/* For a moment at which the last frame had begun. */
static uint64_t busy_by(const struct load *load, uint64_t moment_ps)
{
    return load->busy_ps - (time_later(load->busy_until_ps, moment_ps) - moment_ps);
}

static void turn_slots(struct load *load, uint64_t now_ps)
{
    load->latest_ps = now_ps;
    if (time_before(now_ps, load->slot_end_ps))
        return;

    uint64_t turns = (now_ps - load->slot_end_ps) / load->slot_ps + 1;

    if (turns > MARK_COUNT) {
        load->slot_end_ps += (turns - MARK_COUNT) * load->slot_ps;
        turns = MARK_COUNT;
    }
    for (; turns; turns--) {
        load->newest = (load->newest + 1) % MARK_COUNT;
        load->marks_ps[load->newest] = busy_by(load, load->slot_end_ps);
        load->slot_end_ps += load->slot_ps;
    }
}

static void publish(struct pipeline *pipeline, const struct port *port)
{
    if (!pipeline->post || port->remote)
        return;

    struct load_board *board = &pipeline->post->loads[port->index];
    uint64_t version = atomic_load_explicit(&board->version, memory_order_relaxed) + 1;
    uint64_t words[LOAD_WORDS];

    memcpy(words, &port->load, sizeof(words));
    for (unsigned word = 0; word < LOAD_WORDS; word++)
        atomic_store_explicit(&board->sides[version % 2][word], words[word], memory_order_release);
    atomic_store_explicit(&board->version, version, memory_order_release);
}

static struct load copy_of(const struct pipeline *pipeline, const struct port *port)
{
    if (!port->remote)
        return port->load;

    const struct load_board *board = &pipeline->post->peers[port->worker].loads[port->index];
    uint64_t version, words[LOAD_WORDS];
    struct load load;

    do {
        version = atomic_load_explicit(&board->version, memory_order_acquire);
        for (unsigned word = 0; word < LOAD_WORDS; word++)
            words[word] =
                atomic_load_explicit(&board->sides[version % 2][word], memory_order_acquire);
    } while (version != atomic_load_explicit(&board->version, memory_order_relaxed));
    memcpy(&load, words, sizeof(load));
    return load;
}

void load_review(struct pipeline *pipeline)
{
    const struct program_stage *stage = pipeline->program_stage;
    bool measures =
        pipeline->global->signals.sends_reports || (stage && stage->program.reads_switch);
    uint64_t now_ps = pipeline->now_ps;

    pipeline->measures_load = measures;
    for (uint32_t index = 0; index < pipeline->port_count; index++) {
        struct port *port = &pipeline->ports[index];
        uint64_t slot_ps = measures ? wire_time_ps(&port->wire, LOAD_SLOT_BYTES) : 0;

        if (port->load.slot_ps != slot_ps)
            port->load = (struct load){.slot_ps = slot_ps,
                                       .latest_ps = now_ps,
                                       .slot_end_ps = now_ps + slot_ps,
                                       .busy_until_ps = now_ps,
                                       .tx_bytes = port->counters.tx_bytes};
        publish(pipeline, port);
    }
}

void load_add_frames(struct pipeline *pipeline, struct port *port, struct packet *const *packets,
                     unsigned count)
{
    struct load *load = &port->load;

    for (unsigned i = 0; i < count; i++) {
        uint64_t start_ps = time_later(packets[i]->departure_ps, load->latest_ps);
        uint64_t time_ps =
            wire_time_ps(&port->wire, ethernet_wire_bytes(packet_length(packets[i])));

        turn_slots(load, start_ps);
        load->busy_ps += time_ps;
        load->busy_until_ps = start_ps + time_ps;
    }
    load->tx_bytes = port->counters.tx_bytes;
    publish(pipeline, port);
}

void load_keep_times_near(struct pipeline *pipeline, struct port *port)
{
    if (!port->load.slot_ps)
        return;
    turn_slots(&port->load, pipeline->now_ps);
    time_keep_near(&port->load.busy_until_ps, pipeline->now_ps);
    publish(pipeline, port);
}

unsigned load_share(const struct pipeline *pipeline, const struct port *port)
{
    struct load load = copy_of(pipeline, port);

    if (!load.slot_ps)
        return 0;

    /* Another worker's clock may be ahead of ours. */
    uint64_t now_ps = time_later(pipeline->now_ps, load.latest_ps);

    turn_slots(&load, now_ps);

    uint64_t span_ps = MARK_COUNT * load.slot_ps - (load.slot_end_ps - now_ps);
    uint64_t busy_ps = busy_by(&load, now_ps) - load.marks_ps[(load.newest + 1) % MARK_COUNT];

    return (unsigned)((busy_ps * LOAD_FULL + span_ps / 2) / span_ps);
}

uint64_t load_tx_bytes(const struct pipeline *pipeline, const struct port *port)
{
    return port->remote ? copy_of(pipeline, port).tx_bytes : port->counters.tx_bytes;
}
