/* A P4 spec, and after it packets for it to run on. */
#include <glob.h>
#include <stdlib.h>

#include "p4/stage/content.h"
#include "p4/stage/stage.h"
#include "test/fuzz/traffic.h"
#include "test/p4/tables/fixture.h"

static struct switch_params *params;

void target_start(void)
{
    params = params_router(4);
}

void target_sow(void)
{
    glob_t specs;

    REQUIRE(glob("p4/programs/*.spec", 0, NULL, &specs) == 0);
    for (size_t index = 0; index < specs.gl_pathc; index++) {
        seed_write_file(specs.gl_pathv[index]);
        seed_write_text(PART_END);
        seed_write_ethernet(0);
        seed_end();
    }
    globfree(&specs);
    seed_write_text(sample_spec);
    seed_end();
}

/* Takes the bundle, which has passed `swctl check` and so must start. */
static void run(struct p4_bundle_writer bundle, struct bytes packets)
{
    struct switch_params *own = params_copy(params);
    struct p4_instance *program;
    struct error error;

    free(own->program);
    own->program = bundle.bytes;
    own->program_bytes = (uint32_t)bundle.length;

    struct rig *rig =
        rig_start_with(own, (struct rig_options){.cut_through = true, .allocates_frames = true});

    require_done(p4_stage_start(rig->pipeline, rig->params, &program, &error), &error);
    traffic_play(rig, packets);
    if (!packets.length)
        rig_offer(rig, 1, FRAME(.from = 1, .to = 2));
    rig_finish(rig);
}

bool target_run(struct bytes input)
{
    struct p4_bundle_writer bundle = {0};
    struct error error = {0};
    struct bytes text;

    take_part(&input, &text);

    const struct p4_part spec = {P4_PART_SPEC, "", "fuzz.spec", 1, (const char *)text.data,
                                 text.length};
    bool is_valid = (p4_bundle_add(&bundle, &spec, &error) &&
                     p4_content_check(p4_bundle_written(&bundle), &error)) ||
                    refused(&error);

    if (is_valid)
        run(bundle, input);
    else
        p4_bundle_clear(&bundle);
    return is_valid;
}
