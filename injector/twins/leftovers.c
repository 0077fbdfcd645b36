/* Gives back the memory and the modules of an earlier trace. */
#include "injector/twins/leftovers.h"

#include "common/cleanup.h"
#include "injector/catalogue/modules.h"

static void free_host_side(struct leftovers *leftovers)
{
    if (leftovers->channel)
        channel_free(TAKE(leftovers->channel));
    positions_free(TAKE(leftovers->positions));
    free(TAKE(leftovers->slots));
}

void leftovers_free_memory(struct leftovers *leftovers)
{
    if (leftovers->slots)
        slots_deallocate(leftovers->slots);
    /* Pages that the driver still has pinned must not be unmapped. */
    if (leftovers->positions && positions_deallocate(leftovers->positions))
        leftovers->positions = NULL;
    if (leftovers->channel && channel_deallocate(leftovers->channel))
        leftovers->channel = NULL;
    free_host_side(leftovers);
}

void leftovers_unload_twins(struct leftovers *leftovers)
{
    const CUmodule *twins = (const CUmodule *)leftovers->twins.data;
    modules_are_twins = true;
    for (size_t i = 0; i < leftovers->twins.size / sizeof(CUmodule); i++)
        driver.cuModuleUnload(twins[i]);
    modules_are_twins = false;
    buffer_release(&leftovers->twins);
}

void leftovers_release(struct leftovers *leftovers)
{
    free_host_side(leftovers);
    buffer_release(&leftovers->twins);
}
