/*
 * int spin_in_registers(const volatile int *stop): fills the general and AVX registers, the x87 stack, the red zone
 * and the direction flag, and checks them until *stop. Returns 0 if none ever changed.
 */
#define GENERAL rbx, rcx, rdx, rsi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
#define VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14
#define KEPT rbx, rbp, r12, r13, r14, r15
#define KEPT_REVERSED r15, r14, r13, r12, rbp, rbx
#define DIRECTION_FLAG 0x400

    .section .rodata
pattern:
    .set value, 1
    .rept 64
    .quad value * 0x0123456789abcd
    .set value, value + 1
    .endr

    .text
    .globl spin_in_registers
    .type spin_in_registers, @function
spin_in_registers:
    .cfi_startproc
    .irp register, KEPT
    push %\register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \register, 0
    .endr
    .set value, 1000
    .irp register, GENERAL
    mov $value, %\register
    .set value, value + 1
    .endr
    .irp n, VECTORS
    vmovdqu pattern + 32 * \n(%rip), %ymm\n
    movq $\n, -16 - 8 * \n(%rsp)
    .endr
    fld1
    std

.Lcheck:
    .set value, 1000
    .irp register, GENERAL
    cmp $value, %\register
    jne .Lchanged
    .set value, value + 1
    .endr
    .irp n, VECTORS
    vxorps pattern + 32 * \n(%rip), %ymm\n, %ymm15
    vptest %ymm15, %ymm15
    jnz .Lchanged
    cmpq $\n, -16 - 8 * \n(%rsp)
    jne .Lchanged
    .endr
    cmpl $0, (%rdi)
    je .Lcheck

    fistl -8(%rsp)
    cmpl $1, -8(%rsp)
    jne .Lchanged
    pushfq
    pop %rax
    not %eax
    and $DIRECTION_FLAG, %eax
    jmp .Lreturn
.Lchanged:
    mov $1, %eax
.Lreturn:
    cld
    fstp %st(0)
    vzeroupper
    .irp register, KEPT_REVERSED
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    ret
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
