#include "tools/sim/report/story.h"

#include <netinet/in.h>
#include <string.h>

uint64_t story_sum(const struct story *story, unsigned measure)
{
    uint64_t sum = 0;

    for (uint32_t subject = 0; subject < story->recording->subject_counts[measure]; subject++)
        sum += story_whole(story, measure, subject);
    return sum;
}

uint64_t story_traffic(const struct story *story)
{
    const struct packet_totals *totals = &story->snapshot->totals;

    return story_sum(story, MEASURE_SENT_PACKETS) + totals->queued + totals->dropped;
}

static bool pauses_whole_link(const struct story *story, uint32_t subject)
{
    return !story->is_infiniband &&
           story->params->ports[subject_port(subject)].flow_control == FLOW_CONTROL_PAUSE;
}

struct ranking story_rank(const struct story *story, unsigned measure, size_t most)
{
    struct ranking ranking = {.most = most};
    bool is_pause = measure == MEASURE_HELD_NS || measure == MEASURE_HOLDING_NS;

    for (uint32_t subject = 0; subject < story->recording->subject_counts[measure]; subject++)
        if (!is_pause || !subject_number(subject) || !pauses_whole_link(story, subject))
            ranking_offer(&ranking, subject, (double)story_whole(story, measure, subject));
    return ranking;
}

struct words story_queue_name(const struct story *story, uint32_t subject)
{
    return words_of("%s %s %u", story->params->ports[subject_port(subject)].name,
                    story->is_infiniband ? "VL" : "queue", subject_number(subject));
}

struct words story_priority_name(const struct story *story, uint32_t subject)
{
    const char *port = story->params->ports[subject_port(subject)].name;

    if (pauses_whole_link(story, subject))
        return words_of("%s", port);
    return words_of("%s %s %u", port, story->is_infiniband ? "VL" : "priority",
                    subject_number(subject));
}

struct words ecmp_name(const struct switch_params *params, uint32_t ecmp)
{
    char prefix[IP_TEXT_BYTES] = "";
    uint32_t count = 0;

    for (uint32_t route = 0; route < params->route_count; route++)
        if (params->routes[route].ecmp == ecmp && count++ == 0)
            ip_prefix_format(&params->routes[route].prefix, prefix);
    return count > 1 ? words_of("%s and %u more", prefix, count - 1) : words_of("%s", prefix);
}

static struct words end_name(const struct flow_key *key, const uint8_t bytes[16], uint16_t port)
{
    struct ip_address address = {.family = key->kind == FLOW_IPV4 ? IP_V4 : IP_V6};
    char text[IP_TEXT_BYTES];
    struct mac mac;

    memcpy(&mac, bytes, sizeof(mac));
    memcpy(address.bytes, bytes, sizeof(address.bytes));
    if (key->kind == FLOW_INFINIBAND)
        return words_of("LID %u", port);
    if (key->kind == FLOW_ETHERNET)
        return words_of("%s", mac_format(&mac, text));
    if (!key->source_port && !key->destination_port)
        return words_of("%s", ip_format(&address, text));
    return words_of(key->kind == FLOW_IPV6 ? "[%s]:%u" : "%s:%u", ip_format(&address, text), port);
}

static struct words protocol_name(const struct flow_key *key)
{
    if (key->has_queue_pair)
        return words_of("QP %#x", key->queue_pair);
    if (key->kind == FLOW_INFINIBAND)
        return words_of("raw");
    if (key->kind == FLOW_ETHERNET)
        return words_of("EtherType 0x%04x", key->protocol);
    if (key->protocol == IPPROTO_TCP || key->protocol == IPPROTO_UDP)
        return words_of(key->protocol == IPPROTO_TCP ? "TCP" : "UDP");
    return words_of("protocol %u", key->protocol);
}

struct words flow_name(const struct flow_key *key)
{
    return words_of("%s → %s, %s", end_name(key, key->source, key->source_port).text,
                    end_name(key, key->destination, key->destination_port).text,
                    protocol_name(key).text);
}

struct words words_of_period(const struct occurrences *occurrences)
{
    struct words first = words_of_time((double)occurrences->first_ns);
    struct words last = words_of_time((double)occurrences->last_ns);

    if (strcmp(first.text, last.text) == 0)
        return words_of("at %s", first.text);
    return words_of("from %s to %s", first.text, last.text);
}

void tell_left_out(FILE *out, const struct ranking *ranking, const char *chosen, const char *things,
                   const char *file)
{
    if (ranking->offered > ranking->count)
        html(out, "<p class=\"hint\">%s %s of %s %s. The rest can be found in %s.</p>\n",
             ranking->count == 1 ? "This is the" : WORDS("These are the %zu", ranking->count),
             chosen, COUNT(ranking->offered), things, file);
}
