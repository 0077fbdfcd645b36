/* The injector refuses a driver that lacks any function on its list. Those that no other file models end the test. */
#include "injector/nvidia.h"
#include "observer.h"

#define QUOTE(name) #name
#define DEFINE_UNMODELLED(function)                                            \
    __attribute__((weak)) void call_##function(void) __asm__(QUOTE(function)); \
    void call_##function(void)                                                 \
    {                                                                          \
        double_report_misuse("the double has no model of " #function);         \
    }

DRIVER_FUNCTIONS(DEFINE_UNMODELLED)
/* A search of the double of CUPTI goes on to this library, on which it depends. */
CUPTI_FUNCTIONS(DEFINE_UNMODELLED)
