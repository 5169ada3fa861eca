#include "p4/engine/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>
#include <string.h>

struct swx_library swx_library;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct error failure;

static void load(void)
{
    static const struct {
        const char *name;
        size_t offset;
    } calls[] = {
#define X(name) {"rte_swx_pipeline_" #name, offsetof(struct swx_library, name)},
        SWX_CALLS(X)
#undef X
    };
    void *library = dlopen(SWX_LIBRARY, RTLD_NOW);

    for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++) {
        void *address = library ? dlsym(library, calls[i].name) : NULL;

        if (!address) {
            error_format(&failure, STATUS_SYSTEM, "a P4 program needs DPDK's pipeline library: %s",
                         dlerror());
            return;
        }
        memcpy((char *)&swx_library + calls[i].offset, &address, sizeof(address));
    }
}

bool swx_library_load(struct error *error)
{
    if (pthread_once(&once, load))
        return FAIL(error, STATUS_SYSTEM, "cannot load " SWX_LIBRARY);
    if (failure.status != STATUS_OK)
        *error = failure;
    return failure.status == STATUS_OK;
}
