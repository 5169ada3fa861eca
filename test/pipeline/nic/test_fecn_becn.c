/* BECNs at scripted times, on a line of 100G. */
#include "pipeline/nic/congestion.h"
#include "test/pipeline/rig/rig.h"

#define US PS_PER_US

struct sender {
    struct nic_params params;
    struct path_facts path;
    struct allowance allowance;
    uint64_t state[4];
};

/* Entry i is a silence of i packets. */
static const struct fecn_becn_params plain = {
    .increase = 1, .limit = 9, .timer_ps = 10 * US, .max_delay_packets = 9, .table = CCT_LINEAR};

static void start(struct sender *sender, struct fecn_becn_params params)
{
    REQUIRE(fecn_becn_controller.state_bytes <= sizeof(sender->state));
    *sender = (struct sender){.params.fecn_becn = params};
    sender->path = (struct path_facts){.params = &sender->params, .line_bps = 100 * GBPS};
    fecn_becn_controller.start(sender->state, &sender->path, 0, &sender->allowance);
}

static void becns(struct sender *sender, uint64_t now_ps, unsigned count)
{
    while (count--)
        fecn_becn_controller.hear(sender->state, &sender->path, now_ps,
                                  &(struct congestion_signal){.kind = SIGNAL_CNP},
                                  &sender->allowance);
}

static uint64_t steady_ps(struct sender *sender, uint64_t now_ps)
{
    return fecn_becn_controller.advance(sender->state, &sender->path, now_ps, 0,
                                        &sender->allowance);
}

#define CHECK_GBPS(sender, now_ps, gbps) \
    (steady_ps(sender, now_ps), CHECK_NEAR((sender)->allowance.rate_bps, (gbps)*1e9, 2))

TEST(each_becn_raises_the_index_and_each_tick_lowers_it)
{
    struct sender sender;

    start(&sender, plain);
    CHECK_GBPS(&sender, 3 * US, 100);
    becns(&sender, 5 * US, 1);
    CHECK_GBPS(&sender, 5 * US, 50);
    becns(&sender, 9 * US, 3);
    CHECK_EQUAL(steady_ps(&sender, 9 * US), 6 * US);
    CHECK_GBPS(&sender, 15 * US - 1, 20);
    CHECK_GBPS(&sender, 15 * US, 25);
    CHECK_GBPS(&sender, 44 * US, 50);
    CHECK_GBPS(&sender, 45 * US, 100);
    CHECK_EQUAL(steady_ps(&sender, 45 * US), 0);
}

TEST(the_index_stays_between_its_least_and_its_limit)
{
    struct fecn_becn_params params = plain;
    struct sender sender;

    params.least = 1;
    params.increase = 3;
    start(&sender, params);
    CHECK_GBPS(&sender, 0, 50);
    becns(&sender, US, 1);
    CHECK_GBPS(&sender, US, 20);
    becns(&sender, US, 50);
    CHECK_GBPS(&sender, US, 10);
    CHECK_GBPS(&sender, 100 * PS_PER_DAY, 50);
}

TEST(a_quadratic_table_reaches_a_quarter_of_its_delay_half_way)
{
    struct sender sender;

    start(&sender, (struct fecn_becn_params){.increase = 1,
                                             .limit = 20,
                                             .timer_ps = 10 * US,
                                             .max_delay_packets = 16,
                                             .table = CCT_QUADRATIC});
    becns(&sender, 0, 5);
    CHECK_GBPS(&sender, 0, 50);
    becns(&sender, 0, 5);
    CHECK_GBPS(&sender, 0, 20);
}
