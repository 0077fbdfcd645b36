/* Pairs of kernels that differ in a last parameter, so that the compiler shows what adding one should do. */
template <int SIZE> struct block {
    char bytes[SIZE];
};

__device__ int sink;

#define PAIR(name, value, ...)                                           \
    extern "C" __global__ void name(__VA_ARGS__)                         \
    {                                                                    \
        sink = value;                                                    \
    }                                                                    \
    extern "C" __global__ void name##_plus(__VA_ARGS__, long long added) \
    {                                                                    \
        sink = value;                                                    \
    }

extern "C" __global__ void none()
{
    sink = 1;
}

extern "C" __global__ void none_plus(long long added)
{
    sink = 1;
}

PAIR(one_byte, a, char a)
PAIR(several, *a + b + c, int *a, double b, int c)
PAIR(nearly_4k, a.bytes[9], block<4088> a)
PAIR(exactly_4k, a.bytes[9], block<4096> a)
PAIR(nearly_small_limit, a.bytes[9], block<4344> a)
PAIR(at_small_limit, a.bytes[9], block<4352> a)
PAIR(large, a + b.bytes[9], int a, block<20001> b)
PAIR(nearly_full, a.bytes[9], block<32752> a)

extern "C" __global__ void full(block<32764> a)
{
    sink = a.bytes[9];
}
