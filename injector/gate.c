/* The verdict is read anew for each kernel, so that a later attach sees what `gputrace doctor` has found since. */
#include "injector/gate.h"

#include "common/verdict.h"
#include "sass/arch.h"

enum {
    /* From here on, a cubin for another GPU of the family runs from sections that a twin does not have. */
    FIRST_TRANSLATED_SM = 100,
};

enum skip_reason gate_check(const struct device *device, unsigned code_sm, struct failure *why)
{
    const struct sass_arch *arch = sass_arch_find(device->sm);
    if (!arch)
        return SKIP(why, SKIP_UNSUPPORTED_ARCH, "GPU %d is an sm_%u, on which gputrace can only time kernels",
                    device->ordinal, device->sm);
    if (code_sm >= FIRST_TRANSLATED_SM && code_sm != device->sm)
        return SKIP(why, SKIP_UNSUPPORTED_ARCH,
                    "its code is for sm_%u, which the driver makes anew for this sm_%u: build it with -arch=sm_%u",
                    code_sm, device->sm, device->sm);
    if (!verdict_is_needed(arch->has_run_on_hardware))
        return SKIP_NONE;
    struct verdict_name name = verdict_name(device->uuid, driver_path(), injector_path());
    struct failure reason;
    enum verdict verdict = verdict_read(&name, &reason);
    if (verdict == VERDICT_FAILED)
        return SKIP(why, SKIP_SELF_TEST,
                    "GPU %d (sm_%u) failed the self-test, so its kernels are only timed until `gputrace doctor` finds "
                    "otherwise: %.350s",
                    device->ordinal, device->sm, reason.message);
    if (verdict == VERDICT_UNFINISHED)
        return SKIP(why, SKIP_SELF_TEST,
                    "GPU %d (sm_%u) did not finish the self-test, so its kernels are only timed " VERDICT_LAPSE_WORDS
                    ": %.300s",
                    device->ordinal, device->sm, reason.message);
    if (verdict == VERDICT_NONE)
        return SKIP(why, SKIP_SELF_TEST,
                    "GPU %d (sm_%u) has not passed the self-test, so its kernels are only timed: run `gputrace doctor` "
                    "as this user, where the program runs",
                    device->ordinal, device->sm);
    return SKIP_NONE;
}
