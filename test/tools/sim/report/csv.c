#include "tools/sim/report/csv.h"

#include <stdlib.h>
#include <string.h>

#include "test/support/unit.h"
#include "test/tools/sim/scene.h"
#include "tools/sim/report/html.h"

TEST(a_name_stays_inside_its_header_and_never_starts_a_cell)
{
    struct scene scene;
    struct error error;
    char *text = NULL;
    size_t bytes;

    scene_open(&scene, "");

    struct recording *recording = recording_create(plan_params(scene.plan), &error);
    struct pipeline *pipeline = pipeline_create(scene.plan, &(struct pipeline_driver){0}, &error);

    REQUIRE(recording && pipeline);
    recording_note_drop(recording, &(struct drop_record){.reason = DROP_P4_DROP,
                                                         .own_name = "=1\",@A1;+2\n-3",
                                                         .out_port = NO_PORT});
    REQUIRE(recording_finish(recording, pipeline, &error));

    FILE *out = open_memstream(&text, &bytes);

    REQUIRE(out);
    csv_write(recording, out);
    REQUIRE(fclose(out) == 0);
    CHECK(strcmp(text, "start_ns,end_ns,\"dropped_packets =1\"\",@A1" REPLACEMENT_CHARACTER
                       "+2" REPLACEMENT_CHARACTER "-3\"\n0,1,1\n") == 0);
    free(text);
    pipeline_destroy(pipeline);
    recording_free(recording);
    scene_finish(&scene);
    scene_close(&scene);
}
