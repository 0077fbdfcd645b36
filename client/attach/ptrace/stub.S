/*
 * The code that is copied into the other process. It needs no tracer once it has begun.
 *
 * A borrowed thread only starts a new one, and that one calls dlopen. So no thread of the program waits for the
 * loader's lock or a slow disk while it holds locks of its own, and none loses its dlerror().
 */
#include <sys/syscall.h>

#include "client/attach/ptrace/stub.h"

#define SIG_BLOCK 0
#define SIG_SETMASK 2
#define PROT_READ_WRITE 3
#define MAP_PRIVATE_ANONYMOUS 0x22
#define RTLD_NOW_NODELETE 0x1002
#define XSAVE_HEADER 512
#define DEFAULT_MXCSR 0x1f80

    .section .rodata
    .globl stub_start, stub_leaving, stub_end
    .hidden stub_start, stub_leaving, stub_end
    .balign 8

/* The borrowed thread begins here, with %rsp at a struct stub_frame. */
stub_start:
    mov %rsp, %rbx
    mov $SIG_BLOCK, %edi
    lea FRAME_SIGNALS_TO_BLOCK(%rbx), %rsi
    lea FRAME_OLD_SIGNAL_MASK(%rbx), %rdx
    mov $8, %r10d
    mov $SYS_rt_sigprocmask, %eax
    syscall

    /* Save the extended state and errno, and give C the state that it expects. */
    cld
    sub FRAME_XSAVE_SIZE(%rbx), %rsp
    and $-64, %rsp
    lea XSAVE_HEADER(%rsp), %rdi
    xor %eax, %eax
    mov $8, %ecx
    rep stosq
    or $-1, %eax
    or $-1, %edx
    xsave64 (%rsp)
    fninit
    push $DEFAULT_MXCSR
    ldmxcsr (%rsp)
    pop %rax
    call *FRAME_ERRNO_LOCATION(%rbx)
    mov %rax, %r12
    mov (%r12), %r13d

    /* Copy the job to memory that outlives this frame. */
    xor %edi, %edi
    mov $JOB_SIZE, %esi
    mov $PROT_READ_WRITE, %edx
    mov $MAP_PRIVATE_ANONYMOUS, %r10d
    or $-1, %r8
    xor %r9d, %r9d
    mov $SYS_mmap, %eax
    syscall
    mov %rax, %rbp
    test %rax, %rax
    js .Lrestore
    mov %rax, %rdi
    mov %rbx, %rsi
    mov $JOB_SIZE, %ecx
    rep movsb

    lea FRAME_THREAD(%rbx), %rdi
    xor %esi, %esi
    lea .Lload(%rip), %rdx
    mov %rbp, %rcx
    call *FRAME_PTHREAD_CREATE(%rbx)
    test %eax, %eax
    jz .Lcreated
    neg %eax
    movslq %eax, %rbp
    jmp .Lrestore
.Lcreated:
    mov FRAME_THREAD(%rbx), %rdi
    call *FRAME_PTHREAD_DETACH(%rbx)

.Lrestore:
    mov %rbp, FRAME_OUTCOME(%rbx)
    mov %r13d, (%r12)
    or $-1, %eax
    or $-1, %edx
    xrstor64 (%rsp)
    mov %rbx, %rsp
    mov $SIG_SETMASK, %edi
    lea FRAME_OLD_SIGNAL_MASK(%rbx), %rsi
    xor %edx, %edx
    mov $8, %r10d
    mov $SYS_rt_sigprocmask, %eax
    syscall

/* The tracer takes over here. The rest is the way back if it has died. */
stub_leaving:
    add $FRAME_WAY_BACK, %rsp
    .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    pop %\register
    .endr
    popfq
    ret $RED_ZONE_SIZE

/* The new thread begins here, with %rdi at a struct stub_job. */
.Lload:
    push %rbx
    mov %rdi, %rbx
    lea JOB_LIBRARY(%rbx), %rdi
    mov $RTLD_NOW_NODELETE, %esi
    call *JOB_DLOPEN(%rbx)
    test %rax, %rax
    jz .Lnot_loaded
    mov %rax, %rdi
    lea JOB_SYMBOL(%rbx), %rsi
    call *JOB_DLSYM(%rbx)
    test %rax, %rax
    jz .Lnot_loaded
    lea JOB_SOCKET(%rbx), %rdi
    call *%rax
    mov %eax, JOB_RESULT(%rbx)
    movl $JOB_CALLED, JOB_STATE(%rbx)
    pop %rbx
    ret

.Lnot_loaded:
    call *JOB_DLERROR(%rbx)
    test %rax, %rax
    jz .Lcopied
    mov %rax, %rsi
    lea JOB_MESSAGE(%rbx), %rdi
    mov $JOB_MESSAGE_SIZE - 1, %ecx
.Lcopy:
    lodsb
    stosb
    test %al, %al
    loopnz .Lcopy
.Lcopied:
    movl $JOB_NOT_LOADED, JOB_STATE(%rbx)
    pop %rbx
    ret

    .balign 8
stub_end:

    .section .note.GNU-stack, "", @progbits
