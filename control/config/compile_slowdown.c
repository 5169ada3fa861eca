/*
 * Slows a design down. Rates fall as cables and times stretch, so whatever is counted in bytes or
 * in pause quanta stays as it was.
 */
#include "control/config/compiler.h"
#include "control/config/text.h"

#define RATE(bps) rate_format(bps, (char[UNIT_TEXT_BYTES]){""})

static void stretch(uint64_t *duration_ps, uint32_t slowdown)
{
    *duration_ps =
        *duration_ps > MAX_DURATION_PS / slowdown ? MAX_DURATION_PS : *duration_ps * slowdown;
}

void compiler_stretch(const struct compiler *compiler, uint64_t *duration_ps)
{
    stretch(duration_ps, compiler->params->global.slowdown);
}

static void slow_link(struct link_params *link, uint32_t slowdown)
{
    stretch(&link->update_period_ps, slowdown);
    stretch(&link->head_lifetime_ps, slowdown);
    for (unsigned lane = 0; lane < link->lane_count; lane++) {
        uint64_t *drain_bps = &link->lanes[lane].far_drain_bps;

        stretch(&link->lanes[lane].watch.latency_ps, slowdown);
        /* Rounded up, as 0 would mean never. */
        if (*drain_bps != DRAIN_AT_ONCE)
            *drain_bps = (*drain_bps + slowdown - 1) / slowdown;
    }
}

static bool check_slowest_port(struct compiler *compiler)
{
    const struct switch_params *params = compiler->params;
    uint32_t slowdown = params->global.slowdown;
    uint16_t slowest = 0;

    for (uint32_t index = 1; index < params->port_count; index++)
        if (params->ports[index].speed_bps < params->ports[slowest].speed_bps)
            slowest = (uint16_t)index;

    const struct port_params *port = &params->ports[slowest];

    if (port->speed_bps / slowdown >= MIN_SPEED_BPS)
        return true;
    return REFUSE_AT(compiler,
                     place_later(place_of_switch_key(compiler, "slowdown"),
                                 place_of_key(port_section(compiler, slowest), "speed")),
                     "slowdown = %u would run %s at %s / %u = %u bit/s, and the least is %u; use "
                     "a slowdown of at most %u, or a speed of at least %s",
                     slowdown, port->name, RATE(port->speed_bps), slowdown,
                     (unsigned)(port->speed_bps / slowdown), (unsigned)MIN_SPEED_BPS,
                     (unsigned)(port->speed_bps / MIN_SPEED_BPS), RATE(MIN_SPEED_BPS * slowdown));
}

bool compile_slowdown(struct compiler *compiler)
{
    struct switch_params *params = compiler->params;
    struct global_params *global = &params->global;
    uint32_t slowdown = global->slowdown;

    if (slowdown == 1)
        return true;
    if (!check_slowest_port(compiler))
        return false;
    for (struct port_params *port = params->ports; port < params->ports + params->port_count;
         port++) {
        port->design_speed_bps = port->speed_bps;
        port->speed_bps /= slowdown;
        port->cable_mm *= slowdown;
        slow_link(&port->link, slowdown);
        stretch(&port->watchdog.detect_ps, slowdown);
        stretch(&port->watchdog.restore_ps, slowdown);
    }
    stretch(&global->latency_ps, slowdown);
    stretch(&global->infiniband.lifetime_ps, slowdown);
    stretch(&global->flowlet_gap_ps, slowdown);
    stretch(&global->signals.report_gap_ps, slowdown);
    stretch(&global->signals.notification_gap_ps, slowdown);
    stretch(&global->signals.notification_hold_ps, slowdown);
    stretch(&global->telemetry.flow_idle_ps, slowdown);
    stretch(&global->mac_ageing_ps, slowdown);
    stretch(&global->neighbor_timeout_ps, slowdown);
    return true;
}
