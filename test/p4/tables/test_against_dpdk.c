/* DPDK's wildcard table is the oracle, so this program starts an EAL, with no devices or hugepages.
 */
#include <ftw.h>
#include <stdlib.h>
#include <sys/queue.h>

#include <rte_eal.h>
#include <rte_memory.h>
#include <rte_swx_table_wm.h>

#include "test/p4/tables/random_table.h"
#include "test/support/unit.h"

#define RULES 150
#define PROBES 3000

/* DPDK leaves ties open, so each rule's place in our order is its priority there. */
static void *dpdk_table_of(const struct random_table *table)
{
    struct rte_swx_table_params params = {.match_type = RTE_SWX_TABLE_MATCH_WILDCARD,
                                          .key_size = table->object->key_bytes,
                                          .n_keys_max = RULES};
    struct rte_swx_table_entry_list list = TAILQ_HEAD_INITIALIZER(list);
    struct rte_swx_table_entry entries[RULES];
    uint8_t whole_key[MOST_KEY_BYTES];

    params.key_mask0 = memset(whole_key, 0xff, sizeof(whole_key));
    for (uint32_t i = 0; i < table->rule_count; i++) {
        entries[i] = (struct rte_swx_table_entry){
            .key = table->rules[i].key,
            .key_mask = table->rules[i].mask,
            .key_priority = table->rules[i].priority * RULES + i,
            .action_id = i,
        };
        TAILQ_INSERT_TAIL(&list, &entries[i], node);
    }
    return rte_swx_table_wildcard_match_ops.create(&params, &list, NULL, SOCKET_ID_ANY);
}

static uint32_t search_with_dpdk(void *dpdk_table, uint8_t *key)
{
    uint64_t rule;
    uint8_t *arguments;
    size_t id;
    int is_hit;

    REQUIRE(rte_swx_table_wildcard_match_ops.lkp(dpdk_table, NULL, &key, &rule, &arguments, &id,
                                                 &is_hit));
    return is_hit ? (uint32_t)rule : P4_NONE;
}

static void agrees(struct random *random)
{
    enum p4_match_kind match = ONE_OF(random, P4_LPM, P4_WILDCARD);
    struct random_table table =
        random_table_make(random, match, (const uint32_t[]){2, 1, 2, 0}, RULES);
    void *dpdk_table = dpdk_table_of(&table);
    struct p4_lookup lookup;

    REQUIRE(dpdk_table && p4_lookup_build(&lookup, table.set, P4_BEST_METHOD));
    for (unsigned i = 0; i < PROBES; i++) {
        uint8_t key[MOST_KEY_BYTES];

        random_key(random, &table, key);
        if (!CHECK_EQUAL(search_with(&lookup, key), search_with_dpdk(dpdk_table, key)))
            break;
    }
    rte_swx_table_wildcard_match_ops.free(dpdk_table);
    p4_lookup_free(&lookup);
    random_table_free(&table);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

TEST(lookups_agree_with_dpdks_wildcard_table)
{
    char *arguments[] = {"test",           "--no-huge", "--no-pci", "--no-shconf",
                         "--no-telemetry", "-m",        "64",       "--log-level=error"};

    /* The EAL makes a folder even when it shares nothing. */
    char folder[] = "/tmp/sluice-test-XXXXXX";

    REQUIRE(mkdtemp(folder) && setenv("RUNTIME_DIRECTORY", folder, 1) == 0);
    REQUIRE(rte_eal_init(sizeof(arguments) / sizeof(arguments[0]), arguments) >= 0);
    for_each_seed(8, agrees);
    CHECK_EQUAL(rte_eal_cleanup(), 0);
    CHECK_EQUAL(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}
