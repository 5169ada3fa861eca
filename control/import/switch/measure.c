/* Finds how much buffer a sketch needs, by the compiler's own sums. */
#include <stdlib.h>

#include "control/import/switch/sketch.h"
#include "pipeline/buffer/layout.h"

struct switch_params *sketch_measure(struct sketch *sketch, uint64_t *aside_bytes)
{
    struct error error = {0};
    struct import trial = {.error = &error};
    struct buffer_layout layout;
    struct layout_fault fault;
    size_t length = 0;
    char *text = NULL;

    if (sketch->failed)
        return NULL;
    trial.out = open_memstream(&text, &length);

    bool ok = trial.out && sketch_write_sections(sketch, &trial) &&
              fputs("[switch]\nbuffer = 16GiB\n", trial.out) != EOF;

    ok = trial.out && fclose(trial.out) == 0 && ok && text;

    struct config *config = ok ? config_parse(text, length, "", ".", &error) : NULL;
    struct switch_params *params = config ? config_compile(config, NULL, NULL, &error) : NULL;

    if (params && buffer_layout_compute(params, &layout, &fault, &error))
        *aside_bytes =
            (uint64_t)(layout.total[CELLS] - layout.shared[CELLS]) * params->global.cell_bytes;
    else if (error.status != STATUS_BAD_INPUT)
        sketch->failed = !FAIL_NO_MEMORY(sketch->import->error);
    config_free(config);
    free(trial.places);
    free(text);
    return params;
}

void sketch_need_buffer(struct sketch *sketch, enum profile_id chip, uint64_t bytes)
{
    char needed[UNIT_TEXT_BYTES];
    char present[UNIT_TEXT_BYTES];

    if (bytes <= profiles[chip].buffer_bytes)
        return;
    target_put_size(target_of_switch(sketch), NULL, "buffer", bytes);
    sketch_warn(sketch, "",
                sketch_text(sketch,
                            "pools, headroom and reserves need a buffer of %s, which the switch "
                            "gets in place of %s's %s",
                            size_format_rounded(bytes, needed), profile_choices[chip].word,
                            size_format_rounded(profiles[chip].buffer_bytes, present)));
}
