/* Another profiler's library. The injector leaves the imports of its own alone. */
#include <cupti.h>

CUptiResult rival_finalize(void)
{
    return cuptiFinalize();
}
