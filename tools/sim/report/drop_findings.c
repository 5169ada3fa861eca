/* One finding for each reason why packets were dropped: how many, when, by what, and the cure. */
#include "control/config/config.h"
#include "tools/sim/report/story.h"

#define REASONS_TO_TELL 8
#define PLACES_TO_TELL 3

static struct words quota_name(const struct story *story, const struct place_key *key)
{
    const char *port = key->port == NO_PORT ? "" : story->params->ports[key->port].name;
    const char *pool = story->params->global.pools[key->pool].name;

    switch (key->quota) {
    case REFUSED_BY_QUEUE:
    case REFUSED_BY_WRED:
        return words_of("queue %u of %s", key->number, port);
    case REFUSED_BY_EGRESS_PORT:
    case REFUSED_BY_INGRESS_PORT:
        return words_of("the quota of %s in the %s pool", port, pool);
    case REFUSED_BY_GROUP:
        return words_of("priority group %u of %s", key->number, port);
    case REFUSED_BY_HEADROOM:
        return words_of("the headroom of priority group %u of %s", key->number, port);
    case REFUSED_BY_LANE:
        return words_of("the buffer of VL %u of %s", key->number, port);
    default:
        return words_of("the %s pool", pool);
    }
}

static struct words amount_words(const struct refusal *refusal, uint64_t amount)
{
    if (!refusal->counts_descriptors)
        return words_of_size(amount);
    return words_of_things(amount, refusal->quota == REFUSED_BY_LANE ? "packet" : "descriptor");
}

static void tell_place(const struct story *story, FILE *out, const struct place *place)
{
    const struct place_key *key = &place->key;
    const struct refusal *refusal = &place->first_refusal;

    html(out, "<li>%s ", COUNT(place->packets));
    if (key->quota) {
        html(out, "refused by <b>%s</b>. At the first of them it held %s, %s %s",
             quota_name(story, key).text, amount_words(refusal, refusal->used).text,
             key->quota == REFUSED_BY_WRED ? "with WRED starting at" : "against a limit of",
             amount_words(refusal, refusal->limit).text);
    } else {
        if (key->acl[0])
            html(out, "by <b>%s of list %s</b>, ",
                 key->acl_rule == ACL_DEFAULT_RULE ? "the default"
                                                   : WORDS("rule %u", key->acl_rule),
                 key->acl);
        if (key->port == NO_PORT)
            html(out, "of the switch's own");
        else
            html(out, "%s <b>%s</b>", key->is_egress ? "on the way to" : "that came in on",
                 story->params->ports[key->port].name);
    }
    html(out, ".</li>\n");
}

/* A tail drop's own advice is to find the quota, which is known here. */
static const char *advice_for(unsigned cause, const struct place *worst)
{
    if (cause != DROP_TAIL_DROP || !worst)
        return incidents_cause_info(cause)->advice;
    if (worst->first_refusal.counts_descriptors)
        return "Descriptors ran out, not bytes, as the packets are small. Raise descriptors in "
               "[switch], turn on ECN or PFC for the class, or spread the load";
    switch (worst->key.quota) {
    case REFUSED_BY_QUEUE:
        return "More came for this queue than its port could send. For a short burst, raise the "
               "queue's alpha or limit; for a lasting overload, turn on ECN or PFC for the class, "
               "or spread the load";
    case REFUSED_BY_GROUP:
        return "Raise the priority group's alpha or limit, or turn on PFC for the class";
    case REFUSED_BY_EGRESS_PORT:
    case REFUSED_BY_INGRESS_PORT:
        return "Raise the port's alpha or limit in that pool, or turn on ECN or PFC for the class";
    default:
        return "The pool itself was full. Make it larger, or lower the alpha of those that fill it";
    }
}

static void tell_cause(const struct story *story, unsigned cause)
{
    const struct incidents *incidents = &story->recording->incidents;
    const struct drop_reason_info *info = incidents_cause_info(cause);
    const struct occurrences *drops = &incidents->drops[cause];
    struct ranking places = {.most = PLACES_TO_TELL};
    uint64_t rest = drops->count;
    FILE *out = page_begin_finding(
        story->page, info->severity == DROP_SEVERITY_ERROR ? GRAVITY_ERROR : GRAVITY_WARNING,
        WORDS("%s %s dropped as %s", THINGS(drops->count, "packet"),
              drops->count == 1 ? "was" : "were", incidents_cause_name(incidents, cause)));

    for (uint32_t slot = 0; slot < PLACE_SLOTS; slot++)
        if (incidents->places[slot].key.cause == cause)
            ranking_offer(&places, slot, (double)incidents->places[slot].packets);
    html(out, "<p>%s. That was %s of the traffic, %s.</p>\n<ul>", info->description,
         SHARE(drops->count, story_traffic(story)), words_of_period(drops).text);
    FOR_EACH_RANKED (place, &places) {
        tell_place(story, out, &incidents->places[place->subject]);
        rest -= incidents->places[place->subject].packets;
    }
    if (rest)
        html(out, "<li>%s elsewhere.</li>", COUNT(rest));
    html(out, "</ul>\n");
    page_end_finding(
        story->page,
        advice_for(cause, places.count ? &incidents->places[places.of[0].subject] : NULL), "drops");
}

void tell_drop_findings(const struct story *story)
{
    const struct incidents *incidents = &story->recording->incidents;
    const struct ranking causes = story_rank(story, MEASURE_DROPS, REASONS_TO_TELL);
    bool is_told[CAUSE_COUNT] = {false};
    const char *separator = "";

    FOR_EACH_RANKED (cause, &causes) {
        tell_cause(story, cause->subject);
        is_told[cause->subject] = true;
    }
    if (causes.offered == causes.count)
        return;

    FILE *out = page_begin_finding(
        story->page, GRAVITY_WARNING,
        WORDS("Packets were dropped for %s", THINGS(causes.offered - causes.count, "more reason")));

    html(out, "<p>");
    for (unsigned cause = 0; cause < CAUSE_COUNT; cause++) {
        if (is_told[cause] || !incidents->drops[cause].count)
            continue;
        html(out, "%s%s as %s", separator, COUNT(incidents->drops[cause].count),
             incidents_cause_name(incidents, cause));
        separator = ", ";
    }
    html(out, ".</p>");
    page_end_finding(story->page, "Run swctl wjh on the output folder, which explains each",
                     "drops");
}
