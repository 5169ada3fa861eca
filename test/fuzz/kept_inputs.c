/* Runs a target's seeds, and the inputs that once broke it, as a unit test. */
#include <stdlib.h>

#include "test/fuzz/fuzz.h"

static unsigned accepted_count;

void seed_take(struct bytes seed)
{
    uint8_t *exact = bytes_copy(seed);

    accepted_count += target_run((struct bytes){exact, seed.length});
    free(exact);
}

TEST(no_seed_breaks_it_and_some_are_accepted)
{
    target_start();
    seeds_sow();
    CHECK(accepted_count > 0);
}
