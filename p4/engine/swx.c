/* Declares a listing to SWX. Functions that give an int give 0 or, as DPDK does, a negative errno.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "p4/engine/fused.h"
#include "p4/engine/library.h"
#include "p4/engine/listing.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#define SWX_THREADS 16
#define MOST_FIELDS 256 /* of a header, of arguments, or of a bank with its padding */
#define OURS "sluice"
#define NOTHING "nothing" /* the action of a packet that has ended */

struct fields {
    struct rte_swx_field_params params[MOST_FIELDS];
    char names[MOST_FIELDS][SWX_NAME_BYTES];
    uint32_t count;
};

struct name {
    char text[SWX_NAME_BYTES];
};

static struct name numbered(const char *prefix, uint32_t number)
{
    struct name name;

    snprintf(name.text, sizeof(name.text), "%s%u", prefix, number);
    return name;
}

/* SWX passes only text to what makes its objects and tables. */
static struct name address_text(const void *address)
{
    struct name name;

    snprintf(name.text, sizeof(name.text), "%p", address);
    return name;
}

static void *text_address(const char *text)
{
    void *address;

    return sscanf(text, "%p", &address) == 1 ? address : NULL;
}

static void *create_port(void *engine)
{
    return engine;
}

static void free_nothing(void *object __attribute__((unused)))
{
}

/* The first thread gets the memory for headers. The others ask once, and never run again. */
static int receive(void *port, struct rte_swx_pkt *packet)
{
    struct p4_engine *engine = port;

    if (engine->frame)
        return 0;
    engine->frame = engine->bases[BASE_HEADERS];
    *packet =
        (struct rte_swx_pkt){.pkt = engine->bases[BASE_HEADERS], .length = engine->header_bytes};
    return 1;
}

static void read_in_stats(void *port __attribute__((unused)), struct rte_swx_port_in_stats *stats)
{
    *stats = (struct rte_swx_port_in_stats){0};
}

/* SWX wants a port out, though nothing is ever sent to it. A sink with no file does nothing. */
static int declare_ports(struct p4_engine *engine)
{
    struct rte_swx_port_in_ops in = {create_port, free_nothing, receive, read_in_stats};

    return swx_library.port_in_type_register(engine->swx, OURS, &in)
               ?: swx_library.port_in_config(engine->swx, 0, OURS, engine)
                      ?: swx_library.port_out_config(engine->swx, 0, "sink", NULL);
}

static void add_field(struct fields *fields, struct name name, uint32_t bytes)
{
    memcpy(fields->names[fields->count], name.text, SWX_NAME_BYTES);
    fields->params[fields->count] =
        (struct rte_swx_field_params){fields->names[fields->count], bytes * 8};
    fields->count++;
}

static int declare_struct(const struct p4_engine *engine, const char *name,
                          const struct p4_field *from, uint32_t count, bool has_varbit)
{
    struct fields fields = {0};

    for (uint32_t i = 0; i < count; i++)
        add_field(&fields, numbered("f", i), from[i].bytes);
    return swx_library.struct_type_register(engine->swx, name, fields.params, count, has_varbit);
}

static int declare_headers(const struct p4_engine *engine)
{
    struct rte_swx_field_params word = {"word", 64};
    int status = swx_library.struct_type_register(engine->swx, "word", &word, 1, false)
                     ?: swx_library.packet_metadata_register(engine->swx, "word");

    for (uint32_t i = 0; !status && i < engine->spec->header_count; i++) {
        const struct p4_struct *type = p4_header_type(engine->spec, i);
        struct name name = numbered("h", i);

        if (type->field_count)
            status = declare_struct(engine, name.text, type->fields, type->field_count,
                                    type->varbit_bytes)
                         ?: swx_library.packet_header_register(engine->swx, name.text, name.text);
    }
    return status;
}

/* An object of a type of its own, whose one function is "run". */
static int declare_object(const struct p4_engine *engine, const char *name, const char *mailbox,
                          site_function *run, void *object)
{
    return swx_library.extern_type_register(engine->swx, name, mailbox, text_address, free_nothing)
               ?: swx_library.extern_type_member_func_register(engine->swx, name, "run", run)
                      ?: swx_library.extern_object_config(engine->swx, name, name,
                                                          address_text(object).text);
}

static int locate_bank(void *base, void *mailbox)
{
    *(uint8_t **)base = mailbox;
    return 1;
}

static int declare_bank(const struct listing *listing, uint32_t bank)
{
    struct p4_engine *engine = listing->engine;
    struct name name = numbered("b", bank);
    struct fields fields = {0};

    for (uint32_t i = 0; i < listing->used_count; i++) {
        uint32_t variable = listing->order[i];
        uint32_t bytes = p4_plan_variable(listing->plan, variable).bytes;

        if (listing->slots[variable].bank_plus_one != bank + 1)
            continue;
        add_field(&fields, numbered("v", variable), bytes);
        if (bytes % SLOT_BYTES)
            add_field(&fields, numbered("pad", variable), SLOT_BYTES - bytes % SLOT_BYTES);
    }
    add_field(&fields, numbered("end", 0), P4_OVERREAD_BYTES);
    return swx_library.struct_type_register(engine->swx, name.text, fields.params, fields.count,
                                            false)
               ?: declare_object(engine, name.text, name.text, locate_bank,
                                 &engine->banks[bank].data);
}

static int run_any_site(void *object, void *mailbox)
{
    const struct p4_engine *engine = object;
    struct site *site = &engine->sites[engine->controls[CONTROL_SCRATCH]];

    return site->run(site, mailbox);
}

/* After the headers, since an instruction has 8 bits for the struct that a field is in. */
static int declare_objects(const struct listing *listing)
{
    struct p4_engine *engine = listing->engine;
    int status = 0;

    for (uint32_t bank = 0; !status && bank < engine->bank_count; bank++)
        status = declare_bank(listing, bank);
    for (uint32_t i = 0; !status && i < engine->site_count; i++) {
        if (engine->sites[i].is_listed)
            status = declare_object(engine, numbered("s", i).text, "word", engine->sites[i].run,
                                    &engine->sites[i]);
    }
    return status ?: declare_object(engine, "any", "word", run_any_site, engine);
}

/* SWX does not say which line it refused, so offer it each alone. */
static uint32_t find_refused_line(const struct p4_engine *engine, const struct listed_block *block,
                                  const char *arguments)
{
    for (uint32_t i = 0; i < block->count; i++) {
        const char *text = block->lines[i].text;
        const char *colon = strchr(text, ':');
        char word[SWX_NAME_BYTES];
        char label[SWX_NAME_BYTES] = "END";
        char end[SWX_LINE_BYTES];

        text = colon ? colon + 2 : text;
        if (sscanf(text, "%47s", word) != 1 || !strcmp(word, "rx") || !strcmp(word, "extract") ||
            !strcmp(word, "table") ||
            (!strncmp(word, "jmp", 3) && sscanf(text, "%*s %47s", label) != 1))
            continue;
        snprintf(end, sizeof(end), "%s : return", label);
        if (swx_library.action_config(engine->swx, numbered("trial", i).text, arguments,
                                      (const char *[]){text, end}, 2))
            return block->lines[i].spec_line;
    }
    return block->lines[0].spec_line;
}

static bool fail(const struct p4_engine *engine, int status, uint32_t line, struct error *error)
{
    if (status == -ENOMEM)
        return FAIL_NO_MEMORY(error);
    return FAIL(error, STATUS_BAD_INPUT, "%s:%u: DPDK refuses this (%s)", engine->spec->file, line,
                strerror(-status));
}

static bool declare_block(const struct listing *listing, uint32_t index, struct error *error)
{
    const struct p4_engine *engine = listing->engine;
    const struct p4_action *action =
        index < engine->spec->action_count ? &engine->spec->actions[index] : NULL;
    const struct listed_block *block = &listing->blocks[index];
    struct name name = numbered("a", index);
    const char *arguments = action && action->argument_count ? name.text : NULL;
    const char **texts = calloc(block->count, sizeof(*texts));
    int status = texts ? 0 : -ENOMEM;

    for (uint32_t i = 0; texts && i < block->count; i++)
        texts[i] = block->lines[i].text;
    if (!status && arguments)
        status =
            declare_struct(engine, arguments, action->arguments, action->argument_count, false);
    if (!status)
        status = action ? swx_library.action_config(engine->swx, name.text, arguments, texts,
                                                    block->count)
                        : swx_library.instructions_config(engine->swx, texts, block->count);
    free(texts);
    return !status || fail(engine, status, find_refused_line(engine, block, arguments), error);
}

static uint64_t no_mailbox(void)
{
    return 0;
}

static void *create_table(struct rte_swx_table_params *params __attribute__((unused)),
                          struct rte_swx_table_entry_list *entries __attribute__((unused)),
                          const char *site, int node __attribute__((unused)))
{
    return text_address(site);
}

/* A site gathers the real key and names the action, so SWX needs to know neither. */
static int declare_tables(const struct p4_engine *engine)
{
    struct rte_swx_table_ops ops = {.mailbox_size_get = no_mailbox,
                                    .create = create_table,
                                    .lkp = site_lookup,
                                    .free = free_nothing};
    struct rte_swx_pipeline_table_params params = {
        .fields = &(struct rte_swx_match_field_params){"m.word", RTE_SWX_TABLE_MATCH_EXACT},
        .n_fields = 1,
        .action_names = (const char *[]){NOTHING},
        .n_actions = 1,
        .default_action_name = NOTHING,
    };
    int status =
        swx_library.action_config(engine->swx, NOTHING, NULL, (const char *[]){"return"}, 1)
            ?: swx_library.table_type_register(engine->swx, OURS, RTE_SWX_TABLE_MATCH_EXACT, &ops);

#ifdef __SANITIZE_ADDRESS__
    __lsan_disable(); /* DPDK never frees two ints of each table */
#endif
    for (uint32_t i = 0; !status && i < engine->spec->table_count; i++)
        status = swx_library.table_config(engine->swx, numbered("t", i).text, &params, OURS,
                                          address_text(&engine->sites[i]).text, 1);
#ifdef __SANITIZE_ADDRESS__
    __lsan_enable();
#endif
    return status;
}

/* Runs the opening of the apply block, in which SWX shows where the banks are. */
static bool start(struct p4_engine *engine, struct error *error)
{
    swx_library.run(engine->swx,
                    4 * SWX_THREADS + 2 * engine->spec->header_count + engine->bank_count);
    if (!engine->banks[engine->bank_count - 1].data)
        return FAIL(error, STATUS_SYSTEM, "DPDK's pipeline library did not start the program");
    engine->controls = (uint64_t *)engine->banks[0].data;
    for (uint32_t i = 0; i < engine->spec->header_count; i++)
        engine->headers[i].valid = (uint64_t *)place_data(&engine->headers[i].valid_place);
    fused_resolve(engine);
    return true;
}

bool swx_build(const struct listing *listing, struct error *error)
{
    struct p4_engine *engine = listing->engine;
    uint32_t line = engine->spec->apply.instructions[0].line;

    if (!swx_library_load(error))
        return false;

    /* Only a pipeline with a name needs the EAL. */
    int status = swx_library.config(&engine->swx, NULL, 0)
                     ?: declare_ports(engine) ?: declare_headers(engine) ?: declare_objects(listing);

    if (status)
        return fail(engine, status, line, error);
    for (uint32_t i = 0; i < engine->spec->action_count; i++) {
        if (!declare_block(listing, i, error))
            return false;
    }
    if ((status = declare_tables(engine)))
        return fail(engine, status, line, error);
    if (!declare_block(listing, engine->spec->action_count, error))
        return false;
    if ((status = swx_library.build(engine->swx)))
        return fail(engine, status, line, error);
    return start(engine, error);
}
