/*
 * HPCC (Li et al., SIGCOMM 2019). A probe follows each packet, and two records of one port show how
 * much it had in flight: its rate over its speed, plus its queue over what it sends in a base round
 * trip. The rate is the reference's, scaled to bring the fullest hop to the target. Each reply sets
 * the rate, but only one in a round trip sets the reference, so that no queue is answered twice.
 */
#include "pipeline/base/random.h"
#include "pipeline/nic/congestion.h"
#include "pipeline/nic/share.h"

#define HOP_ROOM 6 /* the switches on Dragonfly+'s longest way; a fat tree has five */
#define BIT_PS_PER_BYTE_S (8 * PS_PER_S)

struct hpcc {
    uint64_t reference; /* a share */
    uint64_t usage_ppm; /* of the fullest hop, averaged over a base round trip */
    uint64_t probe_sent_ps;
    uint32_t update_offset_bytes; /* a reply from beyond it has seen the reference at work */
    uint32_t stage;
    bool has_heard;
    uint8_t hop_count;
    uint8_t hops[HOP_ROOM][HOP_RECORD_BYTES];
};

struct sample {
    uint64_t usage_ppm;
    uint64_t span_ps; /* 0 if nothing is known */
};

/* Of what a port of this speed sends in that time. */
static uint64_t bytes_as_ppm(uint64_t bytes, uint64_t speed_bps, uint64_t time_ps)
{
    unsigned __int128 ppm = (unsigned __int128)bytes * BIT_PS_PER_BYTE_S * PPM_CERTAIN /
                            ((unsigned __int128)speed_bps * time_ps);

    return ppm < UINT32_MAX ? (uint64_t)ppm : UINT32_MAX;
}

static uint64_t base_rtt_ps(const struct path_facts *path)
{
    return path->base_rtt_ps ? path->base_rtt_ps : 1;
}

/*
 * Counters say nothing across a change of port, nor over a time in which they may have wrapped. A
 * queue at both ends of it still shows a port that is busy.
 */
static struct sample sample_hop(const uint8_t *before, const uint8_t *after, uint64_t gap_ps,
                                const struct path_facts *path)
{
    uint64_t speed_bps = speed_decode(load_be16(after + HOP_SPEED_AT));
    uint16_t first_units = load_be16(before + HOP_QUEUE_AT),
             units = load_be16(after + HOP_QUEUE_AT);
    uint64_t queue_bytes =
        (uint64_t)HOP_QUEUE_UNIT_BYTES * (units < first_units ? units : first_units);
    int32_t span_ns = (int32_t)(load_be32(after + HOP_TIME_AT) - load_be32(before + HOP_TIME_AT));
    uint32_t sent_bytes = load_be32(after + HOP_SENT_AT) - load_be32(before + HOP_SENT_AT);

    if (!speed_bps)
        return (struct sample){0};

    uint64_t queue_ppm = queue_bytes ? bytes_as_ppm(queue_bytes, speed_bps, base_rtt_ps(path)) : 0;

    if (span_ns > 0 && load_be16(before + HOP_PORT_AT) == load_be16(after + HOP_PORT_AT) &&
        (unsigned __int128)gap_ps * speed_bps < (unsigned __int128)INT32_MAX * BIT_PS_PER_BYTE_S) {
        uint64_t span_ps = (uint64_t)span_ns * PS_PER_NS;
        uint64_t sent_ppm = bytes_as_ppm(sent_bytes, speed_bps, span_ps);

        /* Rounded times can show more than the port's speed, but never twice that. */
        if (sent_ppm <= 2 * (uint64_t)PPM_CERTAIN)
            return (struct sample){sent_ppm + queue_ppm, span_ps};
    }
    return queue_bytes ? (struct sample){PPM_CERTAIN + queue_ppm, gap_ps} : (struct sample){0};
}

/* Hops are paired from the far end, where paths of different lengths meet. */
static struct sample sample_fullest(const struct hpcc *hpcc, const struct path_facts *path,
                                    const uint8_t *hops, unsigned hop_count, uint64_t gap_ps)
{
    struct sample fullest = {0};

    for (unsigned back = 1; back <= hop_count && back <= hpcc->hop_count; back++) {
        struct sample sample =
            sample_hop(hpcc->hops[hpcc->hop_count - back],
                       hops + (size_t)(hop_count - back) * HOP_RECORD_BYTES, gap_ps, path);

        if (sample.span_ps && sample.usage_ppm >= fullest.usage_ppm)
            fullest = sample;
    }
    return fullest;
}

static void allow(uint64_t share, const struct path_facts *path, struct allowance *allowance)
{
    uint64_t rate_bps = share_rate_bps(share, path->line_bps);
    unsigned __int128 window_bytes =
        (unsigned __int128)rate_bps * path->base_rtt_ps / BIT_PS_PER_BYTE_S;

    *allowance = (struct allowance){
        .rate_bps = rate_bps,
        .window_bytes = window_bytes > INT32_MAX ? INT32_MAX
                        : window_bytes           ? (uint32_t)window_bytes
                                                 : 1,
        .probe_bytes = path->packet_bytes,
    };
}

static void react(struct hpcc *hpcc, const struct path_facts *path, struct sample sample,
                  bool updates, struct allowance *allowance)
{
    const struct hpcc_params *params = &path->params->hpcc;
    uint64_t whole_ps = base_rtt_ps(path), least = share_of_ppm(params->min_rate_ppm);
    uint64_t span_ps = sample.span_ps < whole_ps ? sample.span_ps : whole_ps;

    hpcc->usage_ppm = (uint64_t)(((unsigned __int128)hpcc->usage_ppm * (whole_ps - span_ps) +
                                  (unsigned __int128)sample.usage_ppm * span_ps + whole_ps / 2) /
                                 whole_ps);

    bool scales = hpcc->usage_ppm >= params->utilisation_ppm || hpcc->stage >= params->max_stage;
    uint64_t share = hpcc->reference;

    if (scales)
        share = share * params->utilisation_ppm / (hpcc->usage_ppm ? hpcc->usage_ppm : 1);
    share += share_of_ppm(params->additive_increase_ppm);
    share = share < least ? least : share > WHOLE_SHARE ? WHOLE_SHARE : share;
    allow(share, path, allowance);
    if (!updates)
        return;
    hpcc->reference = share;
    hpcc->stage = scales ? 0 : hpcc->stage + 1;
    hpcc->update_offset_bytes = path->sent_bytes;
}

static void hpcc_start(void *state, const struct path_facts *path, uint64_t now_ps,
                       struct allowance *allowance)
{
    struct hpcc *hpcc = state;

    (void)now_ps;
    hpcc->reference = WHOLE_SHARE;
    hpcc->usage_ppm = PPM_CERTAIN;
    allow(WHOLE_SHARE, path, allowance);
}

static void hpcc_hear(void *state, const struct path_facts *path, uint64_t now_ps,
                      const struct congestion_signal *signal, struct allowance *allowance)
{
    struct hpcc *hpcc = state;
    uint64_t sent_ps = now_ps - signal->age_ps;
    unsigned hop_count = signal->hop_count < HOP_ROOM ? signal->hop_count : HOP_ROOM;

    /* A probe that was overtaken has older news than we do. */
    if (signal->kind != SIGNAL_REPLY ||
        (hpcc->has_heard && !time_before(hpcc->probe_sent_ps, sent_ps)))
        return;

    struct sample sample =
        sample_fullest(hpcc, path, signal->hops, hop_count, sent_ps - hpcc->probe_sent_ps);

    /* Both offsets lie behind what has been sent, by any distance. */
    if (sample.span_ps)
        react(hpcc, path, sample,
              path->sent_bytes - signal->offset_bytes <
                  path->sent_bytes - hpcc->update_offset_bytes,
              allowance);
    if (!hpcc->has_heard)
        hpcc->update_offset_bytes = path->sent_bytes;
    hpcc->has_heard = true;
    hpcc->probe_sent_ps = sent_ps;
    hpcc->hop_count = (uint8_t)hop_count;
    if (hop_count)
        memcpy(hpcc->hops, signal->hops, (size_t)hop_count * HOP_RECORD_BYTES);
}

const struct controller hpcc_controller = {
    .state_bytes = sizeof(struct hpcc),
    .hop_room = HOP_ROOM,
    .start = hpcc_start,
    .hear = hpcc_hear,
};
