/* The hosts' NIC, but for what it takes from the switches. */
#include "control/fabric/compiler.h"

#define CCTI_TIMER_BYTES 150000
#define BECNS_PER_TIMER 3

#define RATE(bps) rate_format(bps, (char[UNIT_TEXT_BYTES]){""})

static bool is_given(const struct fabric_compiler *compiler, const char *key)
{
    return place_in(compiler, SECTION_HOST, key).entry;
}

static void advise_on_preset(struct fabric_compiler *compiler)
{
    const struct topology_spec *topology = &compiler->spec->topology;
    const struct nic_preset *preset = &nic_presets[compiler->host.preset];
    const char *name = nic_choices[compiler->host.preset].word;
    struct place place = place_in(compiler, SECTION_HOST, "nic");
    uint64_t total_bps = topology->tiers[TIER_HOST].speed_bps * topology->planes;

    if (place.entry && topology->planes > preset->planes)
        warn_at(&compiler->base, place, "nic = %s serves %u plane%s, and is run with %u", name,
                preset->planes, preset->planes == 1 ? "" : "s", topology->planes);
    if (place.entry && total_bps > preset->speed_bps)
        warn_at(&compiler->base, place, "nic = %s carries %s in all, and is run with %s", name,
                RATE(preset->speed_bps), RATE(total_bps));
}

static void advise_on_order(struct fabric_compiler *compiler)
{
    const struct fabric_spec *spec = compiler->spec;
    struct compiler *base = &compiler->base;
    bool hashes = spec->routing.balance == BALANCE_HASH;

    if (spec->nic.transport == TRANSPORT_GO_BACK_N && spec->nic.marks && !hashes)
        warn_at(base, place_in(compiler, SECTION_HOST, "transport"),
                "go-back-n takes packets that overtake each other for loss, and marked ones may; "
                "use transport = selective, marks = off or balance = hash");
    if (spec->nic.transport == TRANSPORT_GO_BACK_N && spec->topology.planes > 1)
        warn_at(base, place_in(compiler, SECTION_HOST, "transport"),
                "go-back-n takes packets that overtake each other for loss, and those in %u planes "
                "may; use transport = selective",
                spec->topology.planes);
    if (!spec->nic.marks && !hashes)
        warn_at(base, place_in(compiler, SECTION_HOST, "marks"),
                "with marks = off the switches hash every packet, whatever balance says");
}

static bool draft_congestion(struct compiler *base, enum section_kind kind, void *draft,
                             size_t size)
{
    return draft_fill(base, kind, store_find(base->config, kind, ""), draft, size);
}

static bool check_congestion(struct fabric_compiler *compiler)
{
    const struct fecn_becn_params *params = &compiler->host.nic.fecn_becn;

    if (compiler->spec->mode == MODE_INFINIBAND && compiler->fabric.congestion == CONGESTION_HPCC)
        return REFUSE_AT(&compiler->base, place_in(compiler, SECTION_FABRIC, "congestion"),
                         "congestion = hpcc needs the hop records that only Ethernet switches "
                         "write; with mode = infiniband, use fecn-becn, rtt-ecn, dcqcn or none");
    return params->least <= params->limit ||
           REFUSE_AT(&compiler->base,
                     place_later(place_in(compiler, SECTION_FECN_BECN, "ccti_min"),
                                 place_in(compiler, SECTION_FECN_BECN, "ccti_limit")),
                     "ccti_min = %u is past the end of the table, at ccti_limit = %u",
                     params->least, params->limit);
}

/* The index must be able to rise faster than it falls, and not so fast that it overshoots far. */
static void settle_becn_times(struct fabric_compiler *compiler, struct nic_params *nic)
{
    struct fecn_becn_params *params = &nic->fecn_becn;
    struct place timer = place_in(compiler, SECTION_FECN_BECN, "ccti_timer");
    struct wire wire = wire_make(compiler->spec->topology.tiers[TIER_HOST].speed_bps);

    if (!timer.entry)
        params->timer_ps = wire_time_ps(&wire, CCTI_TIMER_BYTES);
    if (nic->congestion != CONGESTION_FECN_BECN)
        return;
    if (!is_given(compiler, "cnp_gap"))
        nic->cnp_gap_ps = params->timer_ps / BECNS_PER_TIMER;
    if (nic->cnp_gap_ps >= params->timer_ps * params->increase)
        warn_at(&compiler->base, place_later(place_in(compiler, SECTION_HOST, "cnp_gap"), timer),
                "cnp_gap lets BECNs raise the index no faster than ccti_timer lowers it, so no "
                "source will slow much; shorten cnp_gap, or raise ccti_timer or ccti_increase");
}

bool compile_hosts(struct fabric_compiler *compiler)
{
    struct compiler *base = &compiler->base;
    const struct fabric_spec *spec = compiler->spec;
    struct nic_params *nic = &compiler->host.nic;
    bool hashes = spec->routing.balance == BALANCE_HASH;

    if (!draft_congestion(base, SECTION_DCQCN, &nic->dcqcn, sizeof(nic->dcqcn)) ||
        !draft_congestion(base, SECTION_HPCC, &nic->hpcc, sizeof(nic->hpcc)) ||
        !draft_congestion(base, SECTION_RTT_ECN, &nic->rtt_ecn, sizeof(nic->rtt_ecn)) ||
        !draft_congestion(base, SECTION_FECN_BECN, &nic->fecn_becn, sizeof(nic->fecn_becn)) ||
        !check_congestion(compiler))
        return false;
    nic->mode = spec->mode;
    nic->rtt_ecn.uses_reports &= spec->mode == MODE_ETHERNET;
    nic->congestion = compiler->fabric.congestion;
    if (!is_given(compiler, "transport"))
        nic->transport =
            hashes && spec->topology.planes == 1 ? TRANSPORT_GO_BACK_N : TRANSPORT_SELECTIVE;
    if (!is_given(compiler, "marks"))
        nic->marks = !hashes;
    if (!is_given(compiler, "plane_timeout") && nic->plane_balance == PLANES_SOFTWARE &&
        !duration_parse(SOFTWARE_PLANE_TIMEOUT, &nic->plane_timeout_ps, base->error))
        return false;
    settle_becn_times(compiler, nic);
    compiler->spec->nic = *nic;
    advise_on_preset(compiler);
    advise_on_order(compiler);
    return true;
}
