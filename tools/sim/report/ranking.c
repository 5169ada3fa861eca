#include "tools/sim/report/ranking.h"

#include <stdlib.h>

void ranking_offer(struct ranking *ranking, uint32_t subject, double score)
{
    if (score <= 0)
        return;
    ranking->offered++;
    if (ranking->count < ranking->most)
        ranking->count++;
    else if (score <= ranking->of[ranking->count - 1].score)
        return;

    size_t at = ranking->count - 1;

    for (; at && ranking->of[at - 1].score < score; at--)
        ranking->of[at] = ranking->of[at - 1];
    ranking->of[at] = (struct ranked){subject, score};
}

static int compare_subjects(const void *first, const void *second)
{
    const struct ranked *a = first, *b = second;

    return (a->subject > b->subject) - (a->subject < b->subject);
}

void ranking_sort_by_subject(struct ranking *ranking)
{
    qsort(ranking->of, ranking->count, sizeof(*ranking->of), compare_subjects);
}
