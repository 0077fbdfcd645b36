// Kernels for users' probes to look at. probe_models.py has what each is given, and what it does.

// The lanes part three ways, and some leave early.
extern "C" __global__ void diverge(unsigned *out, const unsigned *in)
{
    unsigned i = threadIdx.x, value = in[i];
    if (i % 8 == 7)
        return;
    if (i % 3 == 0) {
#pragma unroll 1
        for (unsigned round = 0; round < i % 4; round++)
            value = value * 5 + 1;
        out[i] = value;
    } else {
        out[i + 64] = value ^ 0x55;
    }
}

extern "C" __global__ void uneven(unsigned *out, const unsigned *in)
{
    unsigned value = in[threadIdx.x], rounds = threadIdx.x == 37 ? 40 : 2;
#pragma unroll 1
    for (unsigned round = 0; round < rounds; round++)
        value = value * 3 + round;
    out[threadIdx.x] = value;
}

// Thread 5 multiplies infinity by 0, and thread 40 subtracts it from itself. The rest only pass their NaNs on.
extern "C" __global__ void poison(unsigned *out, const unsigned *in)
{
    unsigned i = threadIdx.x;
    float huge = __uint_as_float(in[i] * 0 + (i == 5 || i == 40 ? 0x7f800000 : 0x3f800000));
    float product = __fmul_rn(__fadd_rn(huge, 2), __uint_as_float(i == 5 ? 0 : 0x40000000));
    double wide = __fadd_rn(product, 1), other = __longlong_as_double(i == 40 ? 0xfff0000000000000 : in[i]);
    out[i] = isnan(__dmul_rn(__dadd_rn(wide, other), 3));
}

extern "C" __global__ void compare(unsigned *out, const unsigned *in, unsigned key)
{
    unsigned value = in[threadIdx.x];
    out[threadIdx.x] = value > 100 ? value + key : 7;
}
