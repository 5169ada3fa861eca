#include "tools/sim/report/history.h"

#include <math.h>

#include "pipeline/base/random.h"
#include "test/support/unit.h"
#include "tools/sim/report/axis.h"

#define SECOND_NS UINT64_C(1000000000)
#define YEAR_NS (SECOND_NS * 86400 * 365)
#define SAMPLES 20000

static struct history history;

struct sample {
    uint64_t end_ns;
    uint64_t value;
};

static void fill_at_random(struct random *random, struct sample *samples, struct series **series)
{
    unsigned longest_log2 = 1 + random_below(random, 44);
    enum interest interest = INTEREST_CALM;

    history_init(&history);
    for (unsigned fold = FOLD_SUM; fold <= FOLD_LEAST; fold++)
        series[fold] = history_add_series(&history, fold);
    for (struct sample *sample = samples; sample < samples + SAMPLES; sample++) {
        unsigned length_log2 = random_below(random, 500) ? 4 : random_below(random, longest_log2);

        if (random_below(random, 20) == 0)
            interest = random_below(random, INTEREST_CONGESTED + 1);
        *sample = (struct sample){history_end_ns(&history) + (UINT64_C(1) << length_log2),
                                  random_below(random, 1000000)};
        if (sample == samples + SAMPLES - 1)
            interest = INTEREST_CALM;
        history_extend(&history, sample->end_ns, length_log2 > 4 ? INTEREST_IDLE : interest, 1);
        for (unsigned fold = FOLD_SUM; fold <= FOLD_LEAST; fold++)
            history_note(&history, series[fold], sample->value);
    }
}

TEST(every_slice_holds_just_the_samples_within_it)
{
    static struct sample samples[SAMPLES];
    struct series *series[FOLD_LEAST + 1];

    for (unsigned seed = 0; seed < 30; seed++) {
        struct random random = random_make(seed, 0);
        const struct sample *sample = samples;

        fill_at_random(&random, samples, series);
        REQUIRE(history.count > 1 && history.count <= MAX_SLICES);
        for (size_t index = 0; index < history.count; index++) {
            const struct slice *slice = &history.slices[index];
            uint64_t sum = 0, most = 0, least = UINT64_MAX, count = 0;

            REQUIRE(slice->start_ns == (index ? sample[-1].end_ns : 0));
            for (; sample < samples + SAMPLES && sample->end_ns <= slice->end_ns; sample++) {
                sum += sample->value;
                most = sample->value > most ? sample->value : most;
                least = sample->value < least ? sample->value : least;
                count++;
            }
            REQUIRE(slice->packets == count && series[FOLD_SUM]->values[index] == sum);
            REQUIRE(series[FOLD_MOST]->values[index] == most);
            REQUIRE(series[FOLD_LEAST]->values[index] == least);
        }
        CHECK(sample == samples + SAMPLES);
        history_release(&history);
    }
}

static void check_stretches(const struct axis *axis)
{
    struct stretch last = {0};

    for (const struct stretch *stretch = axis->stretches; stretch < axis->stretches + axis->count;
         last = *stretch++) {
        CHECK(stretch->left == last.right && stretch->right > stretch->left);
        CHECK(stretch->start_ns == last.end_ns && stretch->end_ns > stretch->start_ns);
    }
    CHECK(last.right == PLOT_WIDTH && last.end_ns == history_end_ns(&history));
}

TEST(the_columns_of_any_axis_keep_the_peak_and_the_sum)
{
    static struct sample samples[SAMPLES];
    struct series *series[FOLD_LEAST + 1];
    struct columns sums, peaks;
    struct axis axis;
    unsigned squeezed = 0;

    for (unsigned seed = 0; seed < 60; seed++) {
        struct random random = random_make(seed, 1);
        double sum = 0, peak = 0;

        fill_at_random(&random, samples, series);
        axis_lay_out(&axis, &history);
        check_stretches(&axis);
        squeezed += axis.count > 1;
        axis_cut(&axis, 1 + (int)(seed % 9), &sums);
        peaks = sums;
        axis_pour(&axis, series[FOLD_SUM], &sums);
        axis_pour(&axis, series[FOLD_MOST], &peaks);
        for (size_t index = 0; index < sums.count; index++) {
            sum += sums.of[index].value;
            peak = fmax(peak, peaks.of[index].value);
        }
        CHECK(fabs(sum / (double)series[FOLD_SUM]->whole - 1) < 1e-9);
        CHECK(peak == (double)series[FOLD_MOST]->whole);
        history_release(&history);
    }
    CHECK(squeezed > 10 && squeezed < 60);
}

static void add_burst(uint64_t length_ns)
{
    for (uint64_t end_ns = history_end_ns(&history) + length_ns; history_end_ns(&history) < end_ns;)
        history_extend(&history, history_end_ns(&history) + FINEST_STEP_NS, INTEREST_CONGESTED, 1);
}

static void add_keepalives(unsigned count)
{
    for (unsigned index = 0; index < count; index++) {
        history_extend(&history, history_end_ns(&history) + SECOND_NS, INTEREST_IDLE, 0);
        history_extend(&history, history_end_ns(&history) + FINEST_STEP_NS, INTEREST_CALM, 1);
    }
}

static int width_not_squeezed(const struct axis *axis)
{
    int width = 0;

    for (size_t index = 0; index < axis->count; index++)
        if (!axis->stretches[index].is_squeezed)
            width += axis->stretches[index].right - axis->stretches[index].left;
    return width;
}

TEST(a_burst_keeps_its_detail_among_days_of_keepalives)
{
    struct axis axis;

    history_init(&history);
    add_keepalives(100000);
    add_burst(1000000);
    add_keepalives(100000);
    CHECK(history.step_ns <= 1000000 / 250);
    axis_lay_out(&axis, &history);
    check_stretches(&axis);
    REQUIRE(axis.count == 3);
    CHECK(axis.stretches[1].end_ns - axis.stretches[1].start_ns < 1100000);
    CHECK(width_not_squeezed(&axis) > PLOT_WIDTH / 2);
}

TEST(bursts_years_apart_share_the_axis)
{
    struct axis axis;

    for (unsigned bursts = 1; bursts <= MAX_SQUEEZES + 1; bursts += 8) {
        history_init(&history);
        for (unsigned burst = 0; burst < bursts; burst++) {
            if (burst)
                history_extend(&history, history_end_ns(&history) + YEAR_NS, INTEREST_IDLE, 0);
            add_burst(10000);
        }
        axis_lay_out(&axis, &history);
        check_stretches(&axis);
        CHECK(axis.count == 2 * bursts - 1);
        CHECK(width_not_squeezed(&axis) >= PLOT_WIDTH * 3 / 4);
    }
}

TEST(lone_packets_stay_on_an_even_axis)
{
    struct axis axis;

    history_init(&history);
    add_keepalives(10);
    axis_lay_out(&axis, &history);
    CHECK(axis.count == 1 && !axis.stretches[0].is_squeezed);
}
