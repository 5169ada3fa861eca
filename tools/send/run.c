#include "tools/send/run.h"

#include <inttypes.h>
#include <sys/prctl.h>

#include "control/view/units.h"
#include "dataplane/clock.h"
#include "tools/sim/interrupt.h"

#define WATCH_INTERVAL_PS (25 * PS_PER_MS)
#define FLUSH_INTERVAL_PS (250 * PS_PER_MS)
#define STARVED_WARNING_PS (5 * PS_PER_S)

/*
 * Closing a device can lose what the far end has yet to read, and only credit shows that it has.
 * So a sender stays until all of that is back, or has stopped coming.
 */
#define LEAST_LINGER_PS (20 * PS_PER_MS)
#define MOST_LINGER_PS PS_PER_S

struct run {
    struct attachment *attachment;
    struct adapter *adapter;
    const struct send_options *options;
    uint64_t start_ns; /* on the monotonic clock */
    uint64_t watched_ps;
    uint64_t flushed_ps;
    bool has_warned;
};

static bool has_sent_all(const struct run *run)
{
    const struct adapter *adapter = run->adapter;

    if (adapter->sending_lanes)
        return false;
    for (unsigned each = 0; each < run->attachment->backlog_count; each++)
        if (packet_length(run->attachment->backlog[each]) !=
            ENCAPSULATION_BYTES + CREDIT_PACKET_BYTES)
            return false;
    return true;
}

static bool has_work_left(const struct run *run)
{
    return (run->options->rounds != FOR_EVER && !has_sent_all(run)) ||
           run->adapter->received.packets < run->options->wanted_packets;
}

static bool is_finished(const struct run *run)
{
    const struct adapter *adapter = run->adapter;
    uint64_t quiet_ps = adapter->now_ps - adapter->last_credit_ps;

    if (send_is_endless(run->options) || has_work_left(run))
        return false;
    if (!run->options->in_path || run->options->rounds == FOR_EVER)
        return true;
    return quiet_ps >= (adapter_has_all_credit(adapter) ? LEAST_LINGER_PS : MOST_LINGER_PS);
}

static bool fail_for_link(const struct run *run, struct error *error)
{
    const struct adapter *adapter = run->adapter;
    char device[DEVICE_TEXT_BYTES], time[UNIT_TEXT_BYTES];

    error_format(error, STATUS_SYSTEM, "%s: the link did not come up in %s: ",
                 device_format(&run->options->device, device),
                 units_time(adapter->now_ps / PS_PER_NS, time));
    if (!run->attachment->plug.has_had_carrier)
        error_append(error, "%s", plug_carrier_advice(&run->options->device));
    else if (adapter_link_has_been_up(adapter))
        error_append(error, "no subnet manager made it active; is the switch managed, and does "
                            "its subnet have a [manager]?");
    else if (adapter->received.updates)
        error_append(error, "flow control comes from the far end, but no answer to ours; does the "
                            "link lose frames that way?");
    else
        error_append(error,
                     "no flow control came%s; is the far end an enabled port of a running switch "
                     "with `mode = infiniband`?",
                     adapter->errors[DROP_NOT_INFINIBAND] ? ", only frames of other kinds" : "");
    return false;
}

static bool link_has_been_up(const struct run *run)
{
    return run->options->is_managed ? run->attachment->has_been_active
                                    : adapter_link_has_been_up(run->adapter);
}

static bool check_link(const struct run *run, struct error *error)
{
    const struct adapter *adapter = run->adapter;
    uint64_t patience_ps = run->options->link_timeout_ps;

    if (!patience_ps)
        return true;
    if (!link_has_been_up(run))
        return adapter->now_ps < patience_ps || fail_for_link(run, error);
    if (!run->options->obeys_credit || adapter->now_ps - adapter->link_up_ps < patience_ps)
        return true;
    FOR_EACH_BIT (lane, adapter->sending_lanes & ~(1U << MANAGEMENT_LANE))
        if (!adapter->lanes[lane].has_been_ready)
            return FAIL(error, STATUS_SYSTEM,
                        "packet %" PRIu64 " is on VL %u, which did not come up; does the far end "
                        "have `vls = %u` or more?",
                        adapter_head(adapter, lane)->number, lane, lane + 1);
    return true;
}

static void explain_starving(const struct adapter *adapter, unsigned index, struct error *error)
{
    const struct adapter_lane *lane = &adapter->lanes[index];
    const struct script_packet *packet = adapter_head(adapter, index);
    uint32_t blocks = blocks_for(packet->length);

    if (!lane->is_ready) {
        error_append(error, "VL %u is not up at the far end", index);
        return;
    }
    error_append(error, "VL %u has credit for %u blocks, and packet %" PRIu64 " needs %u", index,
                 credit_available_blocks(&lane->credit), packet->number, blocks);
    if (lane->most_credit_blocks < blocks)
        error_append(error, ", which is more than the far end has ever offered");
}

static void warn_of_starving(struct run *run)
{
    const struct adapter *adapter = run->adapter;

    FOR_EACH_BIT (index, adapter->sending_lanes) {
        const struct adapter_lane *lane = &adapter->lanes[index];

        if (run->has_warned || !lane->is_starved ||
            adapter->now_ps - lane->last_fed_ps < STARVED_WARNING_PS)
            continue;

        struct error warning = {0};

        explain_starving(adapter, index, &warning);
        fprintf(stderr, "swctl: warning: still waiting: %s\n", warning.message);
        run->has_warned = true;
    }
}

static bool fail_for_timeout(const struct run *run, struct error *error)
{
    const struct adapter *adapter = run->adapter;

    error_format(error, STATUS_EXPECTATION_FAILED, "timed out");
    if (run->options->rounds != FOR_EVER && !has_sent_all(run))
        error_append(error, "; packets are left to send after %" PRIu64, adapter->sent.packets);
    FOR_EACH_BIT (lane, adapter->sending_lanes) {
        if (adapter->lanes[lane].is_starved) {
            error_append(error, "; ");
            explain_starving(adapter, lane, error);
            break;
        }
    }
    if (adapter->received.packets < run->options->wanted_packets)
        error_append(error, "; %" PRIu64 " of %" PRIu64 " packets came", adapter->received.packets,
                     run->options->wanted_packets);
    return false;
}

/* What is not done in every round. A device without a link is watched more, to come up soon. */
static bool do_chores(struct run *run, struct error *error)
{
    struct attachment *attachment = run->attachment;
    uint64_t now_ps = run->adapter->now_ps;

    if (attachment->plug.device->link_up && now_ps - run->watched_ps < WATCH_INTERVAL_PS)
        return true;
    run->watched_ps = now_ps;
    warn_of_starving(run);
    if (attachment->writer && now_ps - run->flushed_ps >= FLUSH_INTERVAL_PS) {
        run->flushed_ps = now_ps;
        if (!capture_writer_flush(attachment->writer, error))
            return false;
    }
    return attachment_watch(attachment, error) && check_link(run, error);
}

static uint64_t elapsed_ps(const struct run *run)
{
    return (system_time_ns(CLOCK_MONOTONIC) - run->start_ns) * PS_PER_NS;
}

static bool run_round(struct run *run, struct error *error)
{
    bool busy = false;

    adapter_advance(run->adapter, elapsed_ps(run));
    if (!attachment_receive(run->attachment, &busy, error) ||
        !attachment_transmit(run->attachment, &busy, error) || !do_chores(run, error))
        return false;
    if (!busy) {
        uint64_t now_ps = elapsed_ps(run);

        attachment_wait(run->attachment,
                        time_later(adapter_next_event_ps(run->adapter), now_ps) - now_ps);
    }
    return true;
}

static enum ending run_to_end(struct run *run, struct error *error)
{
    uint64_t timeout_ps = run->options->timeout_ps;

    while (run_round(run, error)) {
        if (is_finished(run))
            return ENDED_DONE;
        if (!interrupt_check(error))
            return ENDED_BY_INTERRUPT;
        if (timeout_ps && run->adapter->now_ps >= timeout_ps)
            return ENDED_BY_TIMEOUT;
    }
    return ENDED_BY_ERROR;
}

bool send_run(struct attachment *attachment, enum ending *ending, struct error *error)
{
    struct run run = {
        .attachment = attachment,
        .adapter = attachment->adapter,
        .options = attachment->adapter->options,
        .start_ns = system_time_ns(CLOCK_MONOTONIC),
    };

    attachment->start_ns = system_time_ns(CLOCK_REALTIME);
    prctl(PR_SET_TIMERSLACK, 1UL); /* only a wish: Linux would end every sleep 50 us late */
    *ending = run_to_end(&run, error);
    if (*ending != ENDED_BY_ERROR && !attachment_watch(attachment, error))
        *ending = ENDED_BY_ERROR;
    if (*ending != ENDED_BY_TIMEOUT)
        return *ending != ENDED_BY_ERROR && !has_work_left(&run);
    if (!link_has_been_up(&run))
        return fail_for_link(&run, error);
    return !has_work_left(&run) || fail_for_timeout(&run, error);
}
