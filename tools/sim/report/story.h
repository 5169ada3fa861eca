/* Tells what one switch did on a page. Each `tell` function adds nothing if there is nothing. */
#pragma once

#include "pipeline/snapshot.h"
#include "tools/sim/output_folder.h"
#include "tools/sim/report/chart.h"
#include "tools/sim/report/page.h"
#include "tools/sim/report/ranking.h"
#include "tools/sim/report/recording.h"

struct story {
    struct page *page;
    const struct switch_params *params;
    const struct recording *recording;
    const struct snapshot *snapshot; /* the last, with ECMP, histograms and flows */
    const struct axis *axis;
    bool is_infiniband;
};

/* All the findings, and the part of them that is about drops. */
void tell_findings(const struct story *story);
void tell_drop_findings(const struct story *story);

/* Sections. */
void tell_queues(const struct story *story);
void tell_ingress(const struct story *story);
void tell_pauses(const struct story *story);
void tell_marks(const struct story *story);
void tell_drops(const struct story *story);
void tell_paths(const struct story *story);
void tell_traffic(const struct story *story);
void tell_latency(const struct story *story);
void tell_flows(const struct story *story);

static inline uint32_t subject_port(uint32_t subject)
{
    return subject / SUBJECTS_PER_PORT;
}

static inline unsigned subject_number(uint32_t subject)
{
    return subject % SUBJECTS_PER_PORT;
}

static inline const struct series *story_series(const struct story *story, unsigned measure,
                                                uint32_t subject)
{
    return story->recording->series[measure][subject];
}

static inline uint64_t story_whole(const struct story *story, unsigned measure, uint32_t subject)
{
    return series_whole(story_series(story, measure, subject));
}

uint64_t story_sum(const struct story *story, unsigned measure);

/* The packets that were sent from a queue, are still in one, or were dropped. */
uint64_t story_traffic(const struct story *story);

/* By their whole values. Of a port that pauses its whole link, only priority 0 is ranked. */
struct ranking story_rank(const struct story *story, unsigned measure, size_t most);

/* "swp1 queue 3" or "ib1 VL 0" */
struct words story_queue_name(const struct story *story, uint32_t subject);
/* "swp1 priority 3", "swp1" if it pauses its whole link, or "ib1 VL 0" */
struct words story_priority_name(const struct story *story, uint32_t subject);
/* An ECMP group goes by its first route. */
struct words ecmp_name(const struct switch_params *params, uint32_t ecmp);
struct words flow_name(const struct flow_key *key);

/* "at 5 µs" or "from 5 µs to 9 µs" */
struct words words_of_period(const struct occurrences *occurrences);

/* If a ranking left some out, says so: "These are the 6 deepest of 40 queues." */
void tell_left_out(FILE *out, const struct ranking *ranking, const char *chosen, const char *things,
                   const char *file);
