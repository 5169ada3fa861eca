#include "tools/host/run.h"

#include <inttypes.h>
#include <sys/prctl.h>

#include "control/view/units.h"
#include "dataplane/clock.h"
#include "tools/host/flows.h"
#include "tools/host/neighbors.h"
#include "tools/host/port.h"
#include "tools/sim/interrupt.h"

#define WATCH_INTERVAL_PS (25 * PS_PER_MS)
#define LINKLESS_WAIT_PS PS_PER_MS
#define LONGEST_RUN_PS (180 * PS_PER_DAY) /* as the NIC's clock must not wrap */

/* Closing a device can lose what the far end has yet to read. */
#define LINGER_PS (20 * PS_PER_MS)
#define MOST_FAREWELL_PS PS_PER_S

struct run {
    struct host *host;
    uint64_t start_ns; /* on the monotonic clock */
    uint64_t watch_ps; /* the next */
};

static uint64_t elapsed_ps(const struct run *run)
{
    return (system_time_ns(CLOCK_MONOTONIC) - run->start_ns) * PS_PER_NS;
}

static void wait_for_work(const struct run *run)
{
    const struct host *host = run->host;
    uint64_t until_ps = run->watch_ps, now_ps = elapsed_ps(run), due_ps;

    if (nic_next_event(host->nic, &due_ps))
        until_ps = lesser(until_ps, due_ps + host->stalled_ps);
    plug_wait(&host->plug, port_is_backed_up(host), greater(until_ps, now_ps) - now_ps);
}

static void run_round(struct run *run)
{
    struct host *host = run->host;

    port_set_time(host, elapsed_ps(run));

    bool is_busy = port_receive(host);

    if (host->real_ps >= run->watch_ps) {
        port_watch(host);
        run->watch_ps =
            host->real_ps + (host->plug.device->link_up ? WATCH_INTERVAL_PS : LINKLESS_WAIT_PS);
        /* That also tells the router where the host is, before a first frame has to wait for it. */
        if (host->options->gateway)
            neighbors_resolve(host, host->options->gateway);
    }
    flows_tend(host);
    is_busy |= port_transmit(host);
    if (!is_busy)
        wait_for_work(run);
}

static bool fail_for_silence(const struct host *host, const struct flow *flow, struct error *error)
{
    const struct host_options *options = host->options;
    char device[DEVICE_TEXT_BYTES], time[UNIT_TEXT_BYTES];

    units_time(host->real_ps / PS_PER_NS, time);
    if (!flow || !host->plug.has_had_carrier)
        return FAIL(error, STATUS_SYSTEM, "%s: the link did not come up in %s: %s",
                    device_format(&options->device, device), time,
                    plug_carrier_advice(&options->device));

    uint32_t peer = flow->params.peer_address;

    if (!neighbors_know(host, peer))
        return FAIL(
            error, STATUS_SYSTEM,
            "%s did not answer ARP in %s; is the switch up, and is that address on this link?",
            ADDRESS(next_hop_to(options, peer)), time);
    return FAIL(error, STATUS_SYSTEM,
                "%s did not answer in %s; is `swctl host` running there, with a route each way?",
                ADDRESS(peer), time);
}

static bool fail_for_refusal(const struct flow *flow, struct error *error)
{
    static const char *const transports[] = {
        [TRANSPORT_GO_BACK_N] = "go-back-n", [TRANSPORT_SELECTIVE] = "selective"};
    const struct nic_params *own = &flow->host->params;

    if (flow->refusal.verdict == VERDICT_FULL)
        return FAIL(error, STATUS_SYSTEM, "%s has served its %u flows; start it again",
                    ADDRESS(flow->params.peer_address), MAX_SERVED_FLOWS);
    return FAIL(error, STATUS_BAD_INPUT,
                "%s has mtu = %u and transport = %s, and this host %u and %s; they must agree",
                ADDRESS(flow->params.peer_address), flow->refusal.payload_bytes,
                transports[flow->refusal.transport], own->payload_bytes,
                transports[own->transport]);
}

/* Fails for what ends the run at once. With `is_overdue`, so does a start that has not come. */
static bool check_start(const struct host *host, bool is_overdue, struct error *error)
{
    if (host->is_out_of_memory || nic_is_out_of_memory(host->nic))
        return FAIL_NO_MEMORY(error);
    for (const struct flow *flow = host->own; flow < host->own + host->own_count; flow++) {
        if (flow->refusal.verdict)
            return fail_for_refusal(flow, error);
        if (is_overdue && !flow->has_run)
            return fail_for_silence(host, flow, error);
    }
    return !is_overdue || host->plug.has_had_carrier || fail_for_silence(host, NULL, error);
}

static bool has_closed_all(const struct host *host)
{
    for (unsigned index = 0; index < host->own_count; index++)
        if (host->own[index].state != FLOW_CLOSED)
            return false;
    return true;
}

static bool is_finished(const struct host *host)
{
    uint32_t wanted = host->options->served_flows;

    return (host->own_count || wanted) && host->ended_served_count >= wanted &&
           has_closed_all(host);
}

static enum ending run_to_end(struct run *run, struct error *error)
{
    const struct host *host = run->host;
    uint64_t patience_ps = host->options->link_timeout_ps ?: LONGEST_RUN_PS;

    for (;;) {
        run_round(run);
        if (!check_start(host, host->real_ps >= patience_ps, error))
            return ENDED_BY_ERROR;
        if (is_finished(host))
            return ENDED_DONE;
        if (!interrupt_check(error))
            return ENDED_BY_INTERRUPT;
        if (host->real_ps >= (host->options->timeout_ps ?: LONGEST_RUN_PS))
            return ENDED_BY_TIMEOUT;
    }
}

static void say_farewell(struct run *run)
{
    struct host *host = run->host;
    uint64_t until_ps = host->real_ps + MOST_FAREWELL_PS;

    flows_stop(host);
    while (!has_closed_all(host) && host->real_ps < until_ps)
        run_round(run);
    for (until_ps = host->real_ps + LINGER_PS; host->served_count && host->real_ps < until_ps;)
        run_round(run);
    port_watch(host);
    for (unsigned index = 0; index < host->served_count; index++)
        flow_leave_nic(&host->served[index]);
}

static bool check_work(const struct host *host, struct error *error)
{
    const struct host_options *options = host->options;

    for (const struct flow *flow = host->own; flow < host->own + host->own_count; flow++)
        if (flow->has_failed)
            return FAIL(error, STATUS_EXPECTATION_FAILED,
                        "a flow with %s used up its retries, after %" PRIu64 " bytes; has that "
                        "host ended, or does a port on the way have too small an MTU?",
                        ADDRESS(flow->params.peer_address), flow->bytes);
    for (const struct flow *flow = host->own; flow < host->own + host->own_count; flow++)
        if (!flow->is_complete && options->messages != ENDLESS_MESSAGES)
            return FAIL(error, STATUS_EXPECTATION_FAILED,
                        "timed out; a flow with %s had done %" PRIu64 " of %" PRIu64 " messages",
                        ADDRESS(flow->params.peer_address), flow->messages, options->messages);
    return host->ended_served_count >= options->served_flows ||
           FAIL(error, STATUS_EXPECTATION_FAILED,
                "timed out; %u of %u flows of other hosts had ended", host->ended_served_count,
                options->served_flows);
}

bool host_run(struct host *host, enum ending *ending, struct error *error)
{
    struct run run = {.host = host, .start_ns = system_time_ns(CLOCK_MONOTONIC)};
    struct error unsaid;

    prctl(PR_SET_TIMERSLACK, 1UL); /* only a wish: Linux would end every sleep 50 us late */
    *ending = run_to_end(&run, error);
    say_farewell(&run);
    if (*ending == ENDED_BY_INTERRUPT)
        return check_work(host, &unsaid);
    return *ending != ENDED_BY_ERROR && check_start(host, true, error) && check_work(host, error);
}
