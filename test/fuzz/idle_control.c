/*
 * Stands in for the parts of sluice-control that open devices, ports and files. A change is only
 * compiled, so that no input can make the fuzzer touch the machine.
 */
#include "control/daemon/management.h"
#include "control/daemon/p4_files.h"
#include "control/daemon/running.h"

void running_close(struct running *running)
{
    config_free(running->config);
    p4_bundle_clear(&running->bundle);
}

bool running_change(struct running *running, struct config *config, struct p4_bundle kept,
                    const struct warning_sink *warnings, struct error *error)
{
    struct switch_params *params = config_compile_keeping(config, kept, NULL, warnings, error);

    if (!params) {
        config_free(config);
        return false;
    }
    running_close(running);
    running->config = config;
    running->bundle =
        (struct p4_bundle_writer){params->program, params->program_bytes, params->program_bytes};
    params->program = NULL;
    switch_params_free(params);
    return true;
}

bool running_edit_keeping(struct running *running, struct config *config, struct p4_bundle kept,
                          const struct warning_sink *warnings, struct error *error)
{
    return running_change(running, config, kept, warnings, error);
}

bool running_edit(struct running *running, struct config *config,
                  const struct warning_sink *warnings, struct error *error)
{
    return running_change(running, config, running_bundle(running), warnings, error);
}

bool running_need_config(const struct running *running, struct error *error)
{
    (void)running, (void)error;
    return true;
}

bool running_reconcile(struct running *running, struct error *error)
{
    (void)running, (void)error;
    return true;
}

void running_follow_kernel(struct running *running)
{
    (void)running;
}

bool management_is_on(const struct management *management)
{
    (void)management;
    return false;
}

json_t *management_describe(const struct management *management)
{
    (void)management;
    return json_object();
}
