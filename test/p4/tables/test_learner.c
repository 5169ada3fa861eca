#include "p4/tables/learner.h"
#include "pipeline/base/time.h"
#include "test/pipeline/rig/seeds.h"
#include "test/support/unit.h"

#define KEYS 40

/* What a learner should hold, by key. Time is in seconds. */
struct model {
    struct {
        uint64_t expiry_s;
        uint32_t timeout, argument, id;
    } keys[KEYS];
    uint64_t now_s;
};

static bool holds(const struct model *model, uint64_t key)
{
    return model->keys[key].expiry_s > model->now_s;
}

static void learn(struct p4_learner *learner, struct model *model, uint64_t key, uint32_t timeout,
                  uint32_t argument)
{
    uint32_t count = 0;
    uint32_t id = p4_learner_learn(learner, (const uint8_t *)&key, 1, (const uint8_t *)&argument,
                                   sizeof(argument), timeout);

    for (uint64_t other = 0; other < KEYS; other++) {
        count += holds(model, other);
        CHECK(!holds(model, other) || model->keys[other].id != id);
    }
    CHECK_EQUAL(id != 0, !holds(model, key) && count < learner->table->size);
    CHECK(id <= learner->table->size);
    if (id)
        model->keys[key].id = id;
    if (id || holds(model, key)) {
        model->keys[key].timeout = timeout;
        model->keys[key].expiry_s = model->now_s + learner->table->timeouts_s[timeout];
        model->keys[key].argument = argument;
    }
}

static void step(struct random *random, struct p4_learner *learner, struct model *model)
{
    uint64_t key = random_below(random, KEYS);
    const uint8_t *bytes = (const uint8_t *)&key;
    uint32_t timeout = random_below(random, 3), found = p4_learner_find(learner, bytes);

    CHECK_EQUAL(found, holds(model, key) ? model->keys[key].id : 0);
    if (found)
        CHECK_EQUAL(load_raw32(&p4_learned_at(learner, found)->words[1]),
                    model->keys[key].argument);
    if (one_in(random, 2)) {
        learn(learner, model, key, timeout, (uint32_t)random_next(random));
    } else if (one_in(random, 3)) {
        p4_learner_forget(learner, bytes);
        model->keys[key].expiry_s = 0;
    } else {
        bool keeps = one_in(random, 2);

        p4_learner_rearm(learner, bytes, keeps ? P4_NONE : timeout);
        if (holds(model, key)) {
            model->keys[key].timeout = keeps ? model->keys[key].timeout : timeout;
            model->keys[key].expiry_s =
                model->now_s + learner->table->timeouts_s[model->keys[key].timeout];
        }
    }
}

/* In days, the longest timeout outlasts the switch's clock, which wraps several times. */
static void agrees_with_a_plain_array(struct random *random)
{
    uint32_t unit_s = ONE_OF(random, 1, 86400);
    struct p4_table table = {.key.bytes = 8,
                             .argument_bytes = 4,
                             .size = ONE_OF(random, 1, 7, 16, 100),
                             .timeouts_s = {30 * unit_s, 3 * unit_s, 300 * unit_s},
                             .timeout_count = 3};
    uint64_t start_ps = random_next(random);
    struct p4_learner learner;
    struct model model = {0};

    REQUIRE(p4_learner_init(&learner, &table));
    for (unsigned i = 0; i < 1500; i++) {
        model.now_s += (uint64_t)unit_s * random_below(random, 2);
        p4_learner_set_time(&learner, start_ps + model.now_s * PS_PER_S);
        step(random, &learner, &model);
    }
    p4_learner_free(&learner);
}

TEST(a_learner_agrees_with_a_plain_array)
{
    for_each_seed(24, agrees_with_a_plain_array);
}
