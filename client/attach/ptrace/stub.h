/* What the tracer and stub.S share: the code's landmarks, and the layout of the data that it works on. */
#pragma once

#define JOB_STATE 0
#define JOB_RESULT 4
#define JOB_DLOPEN 8
#define JOB_DLSYM 16
#define JOB_DLERROR 24
#define JOB_SYMBOL 32
#define JOB_SOCKET 64
#define JOB_MESSAGE 320
#define JOB_MESSAGE_SIZE 384
#define JOB_LIBRARY 704
#define JOB_SIZE 2048

#define JOB_PENDING 0
#define JOB_CALLED 1
#define JOB_NOT_LOADED 2

#define FRAME_ERRNO_LOCATION (JOB_SIZE + 0)
#define FRAME_PTHREAD_CREATE (JOB_SIZE + 8)
#define FRAME_PTHREAD_DETACH (JOB_SIZE + 16)
#define FRAME_XSAVE_SIZE (JOB_SIZE + 24)
#define FRAME_SIGNALS_TO_BLOCK (JOB_SIZE + 32)
#define FRAME_OLD_SIGNAL_MASK (JOB_SIZE + 40)
#define FRAME_THREAD (JOB_SIZE + 48)
#define FRAME_OUTCOME (JOB_SIZE + 56)
#define FRAME_WAY_BACK (JOB_SIZE + 64)

#define RED_ZONE_SIZE 128

#ifndef __ASSEMBLER__

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

/* The work of the loading thread. The stub copies it to a page that is never freed, where the tracer reads the end. */
struct stub_job {
    uint32_t state;
    int32_t result; /* Of the function, once JOB_CALLED. */
    uint64_t dlopen, dlsym, dlerror;
    char symbol[JOB_SOCKET - JOB_SYMBOL];
    char socket[JOB_MESSAGE - JOB_SOCKET];
    char message[JOB_MESSAGE_SIZE]; /* Of dlerror, once JOB_NOT_LOADED. */
    char library[JOB_SIZE - JOB_LIBRARY];
};

/* In the order in which the stub pops them. */
struct stub_way_back {
    uint64_t rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15, flags, rip;
};

/* Lies right below the red zone of the borrowed thread. */
struct stub_frame {
    struct stub_job job;
    uint64_t errno_location, pthread_create, pthread_detach;
    uint64_t xsave_size;
    uint64_t signals_to_block, old_signal_mask;
    uint64_t thread;
    int64_t outcome; /* The address of the job's copy, or a negative errno. */
    struct stub_way_back way_back;
};

static_assert(offsetof(struct stub_job, symbol) == JOB_SYMBOL, "the stub's offsets");
static_assert(offsetof(struct stub_frame, way_back) == FRAME_WAY_BACK, "the stub's offsets");

/* The size is a multiple of 8. `stub_leaving` follows the last system call, which restores the signal mask. */
extern const char stub_start[], stub_leaving[], stub_end[];

#endif
