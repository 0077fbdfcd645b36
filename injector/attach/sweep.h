/* Takes out of the GPU all that traces have left there. It runs on a thread of the program's, as loading a twin does.
 */
#pragma once

#include <stdbool.h>

enum sweep {
    SWEEP_DONE,
    SWEEP_NOT_TRIED, /* A stream is being captured. Asking again costs nothing. */
    SWEEP_FAILED,    /* It may have held the program up for some seconds. */
};

/* From the exit callback of one of the program's calls, with no trace under way. An idle process then lets CUPTI go. */
enum sweep sweep_run(void);
