#include "tools/sim/replay/arrivals.h"

#include "pipeline/base/random.h"
#include "test/support/unit.h"

static void compare_with_a_scan(uint16_t port_count)
{
    static struct arrivals arrivals;
    static struct arrival all[MAX_PORTS];
    struct random random = random_make(port_count, 0);

    arrivals = (struct arrivals){0};
    for (uint16_t port = 0; port < port_count; port++)
        all[port].time = MOMENT_NEVER;
    for (unsigned round = 0; round < 8000; round++) {
        const struct arrival *first = arrivals_first(&arrivals);
        uint16_t port = first && round % 3 == 0 ? first->port : random_below(&random, port_count);
        const struct arrival *least = NULL;
        unsigned holding_count = 0;

        all[port] =
            (struct arrival){.time = (moment_t)random_below(&random, 50) << 60, .port = port};
        all[port].lot = random_next(&random);
        all[port].holding = random_below(&random, 2);
        if (random_below(&random, 4) == 0)
            all[port].time = MOMENT_NEVER;
        arrivals_update(&arrivals, &all[port]);
        for (const struct arrival *one = all; one < all + port_count; one++) {
            if (one->time == MOMENT_NEVER)
                continue;
            holding_count += one->holding;
            if (!least || one->time < least->time ||
                (one->time == least->time && one->lot < least->lot))
                least = one;
        }
        first = arrivals_first(&arrivals);
        REQUIRE((first ? &all[first->port] : NULL) == least);
        REQUIRE(arrivals.holding_count == holding_count);
    }
}

TEST(the_first_arrival_is_the_earliest_and_then_has_the_lowest_lot)
{
    compare_with_a_scan(1);
    compare_with_a_scan(7);
    compare_with_a_scan(MAX_PORTS);
}
