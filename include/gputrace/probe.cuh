// All that a probe needs: gputrace run --probe FILE.cu -- PROGRAM
//
//     #include <gputrace/probe.cuh>
//
//     GPUTRACE_BEFORE("global store")
//     {
//         if (gputrace::guard())
//             GPUTRACE_PRINT("%s writes to %#lx", gputrace::opcode(), gputrace::access().address);
//     }
//
// A hook is device code that each active lane runs, with the kernel's own threadIdx, blockIdx, blockDim and gridDim.
// It may branch, loop, call functions and use global memory. It may not use shared memory, arrays indexed at run time,
// variables outside functions, barriers or printf. The manual's page on probes has the rest.
#pragma once

#ifdef __CUDACC__

// Hooks. Each is followed by its body in braces.

#define GPUTRACE_ENTRY GPUTRACE_HOOK_(ENTRY, "", __LINE__) // As a thread starts.
#define GPUTRACE_EXIT GPUTRACE_HOOK_(EXIT, "", __LINE__)   // As a thread ends.
#define GPUTRACE_BLOCK GPUTRACE_HOOK_(BLOCK, "", __LINE__) // With each straight run of instructions.

// `which` has opcodes and classes, with commas for "or" and spaces for "and": "MOV", "fp64, global load".
// The classes: all, memory, load, store, atomic, global, shared, local, generic, fp16, fp32, fp64, matrix, control.
#define GPUTRACE_BEFORE(which) GPUTRACE_HOOK_(BEFORE, which, __LINE__)
#define GPUTRACE_AFTER(which) GPUTRACE_HOOK_(AFTER, which, __LINE__)
#define GPUTRACE_REPLACE(which) GPUTRACE_HOOK_(REPLACE, which, __LINE__)

// Output. Each lane that gets here adds a row to probe_events.

// GPUTRACE_EMIT("name", up to 4 numbers)
#define GPUTRACE_EMIT(...) GPUTRACE_EVENT_(EVENT, GPUTRACE_FIRST_(__VA_ARGS__, 0), __VA_ARGS__)
// GPUTRACE_PRINT("format as for printf", up to 8 numbers). Only opcode() can fill a %s.
#define GPUTRACE_PRINT(...) GPUTRACE_EVENT_(FORMAT, GPUTRACE_FIRST_(__VA_ARGS__, 0), __VA_ARGS__)

// Declared outside functions, and summed for each launch in probe_counters: `name += 1`, or `name[index] += 1`.
// The last of an array also takes every index past it.
#define GPUTRACE_COUNTER(name) GPUTRACE_COUNTER_(counter, name, 1)
#define GPUTRACE_COUNTERS(name, size) GPUTRACE_COUNTER_(counters, name, size)

namespace gputrace
{

// Where the hook is.

__device__ inline unsigned lane();   // In the warp.
__device__ inline unsigned thread(); // In the thread block, x fastest.
__device__ inline unsigned pc();
__device__ inline unsigned block_length(); // The instructions in this straight run.

struct opcode_name {
};
__device__ inline opcode_name opcode(); // For a %s.

// Whether the instruction takes effect in this lane. Its hooks run either way.
__device__ inline bool guard();

// What it accesses.

enum class space {
    global,
    shared,
    local,
    generic = 4
};

struct memory_access {
    bool happens;               // False if this lane touches no memory.
    unsigned long long address; // In shared and local memory, an offset.
    unsigned bytes;             // 0 for a bulk copy.
    gputrace::space space;
    bool reads, writes;
};

// Side 1 is where a copy goes to.
__device__ inline memory_access access(unsigned side = 0);

// Its operands. T is any type of 4 or 8 bytes, and `part` steps by that size through an operand of up to 16.
// What is not there reads as 0.

// Sources are in the order of the listing, without predicates and addresses, and before any - or | | is applied.
// Even after the instruction, they are what it read.
__device__ inline unsigned source_count();
__device__ inline unsigned source_bytes(unsigned index);
template <typename T = unsigned> __device__ T source(unsigned index, unsigned part = 0);

// The register that it writes, as it is now, and the first predicate that it writes.
__device__ inline unsigned result_bytes();
template <typename T = unsigned> __device__ T result(unsigned part = 0);
__device__ inline bool result_predicate();

// Any register by its number.
template <unsigned number> __device__ unsigned read_register();
template <unsigned number> __device__ unsigned read_uniform();
template <unsigned number> __device__ bool read_predicate();

// Changes, which are made as the hook ends. If the result is a uniform register, all lanes must set the same value.

template <typename T> __device__ void set_result(T value, unsigned part = 0);
__device__ inline void set_result_predicate(bool value);
template <unsigned number> __device__ void write_register(unsigned value);
template <unsigned number> __device__ void write_predicate(bool value);

} // namespace gputrace

#endif

// The rest is between this header and the gputrace that it came with, whose C code reads these numbers too.

enum gputrace_declared_ {
    GPUTRACE_EVENT_KIND_ = 1,
    GPUTRACE_FORMAT_KIND_,
    GPUTRACE_COUNTER_KIND_,
    GPUTRACE_ENTRY_KIND_,
    GPUTRACE_EXIT_KIND_,
    GPUTRACE_BLOCK_KIND_,
    GPUTRACE_BEFORE_KIND_,
    GPUTRACE_AFTER_KIND_,
    GPUTRACE_REPLACE_KIND_,
};

// Each macro leaves one of these in the cubin, followed by its text. A hook's id is its line, and a name's a hash.
struct gputrace_declaration_ {
    unsigned kind, id, line, size;
};

enum {
    GPUTRACE_SOURCES_ = 4,
    GPUTRACE_OPERAND_WORDS_ = 4,
    GPUTRACE_EVENT_VALUES_ = 8,
    GPUTRACE_COUNTER_PORTS_ = 1 << 17,
};

// A cell is 32 bits of what a hook can know.
enum gputrace_cell_ {
    GPUTRACE_PC_,
    GPUTRACE_BLOCK_LENGTH_,
    GPUTRACE_SIZES_, // Four bits each: the words of each source, those of the result, and the number of sources.
    GPUTRACE_GUARD_,
    GPUTRACE_ACCESS_,                            // For each side: an address of two words, `happens`, and a shape.
    GPUTRACE_SOURCE_ = GPUTRACE_ACCESS_ + 2 * 4, // The words of each.
    GPUTRACE_RESULT_ = GPUTRACE_SOURCE_ + GPUTRACE_SOURCES_ * GPUTRACE_OPERAND_WORDS_,
    GPUTRACE_RESULT_PREDICATE_ = GPUTRACE_RESULT_ + GPUTRACE_OPERAND_WORDS_,
    GPUTRACE_PREDICATE_,
    GPUTRACE_UNIFORM_ = GPUTRACE_PREDICATE_ + 7,
    GPUTRACE_REGISTER_ = GPUTRACE_UNIFORM_ + 63,
    GPUTRACE_STRIPE_ = GPUTRACE_REGISTER_ + 255, // The address of the launch's counters, in two words.
    GPUTRACE_CELLS_ = GPUTRACE_STRIPE_ + 2,
};

// The fields of an access's shape, after its bytes.
enum {
    GPUTRACE_SPACE_SHIFT_ = 8,
    GPUTRACE_READS_ = 1 << 16,
    GPUTRACE_WRITES_ = 1 << 17,
};

// A hook talks through ports, which are accesses that gputrace knows by their offsets and replaces. It loads from local
// memory, and stores to volatile shared memory, which the compiler neither drops nor reorders.
enum gputrace_port_ {
    GPUTRACE_FIRST_PORT_ = 1 << 20, // Beyond any real local or shared memory.
    GPUTRACE_PORT_STEP_ = 32,       // Too far apart for accesses to be joined.
    // Loaded: each cell, and then for each id the offset of that counter.
    GPUTRACE_COUNTER_PORT_ = GPUTRACE_CELLS_,
    // Stored: each cell with a 1 beside it, each record of an event, and for each number of values "send it".
    GPUTRACE_RECORD_PORT_ = GPUTRACE_CELLS_,
    GPUTRACE_SEND_PORT_ = GPUTRACE_RECORD_PORT_ + 1 + GPUTRACE_EVENT_VALUES_,
};

#ifdef __CUDACC__

#define GPUTRACE_INLINE_ __device__ __forceinline__
#define GPUTRACE_FIRST_(first, ...) first
#define GPUTRACE_JOIN_(left, right) left##right
#define GPUTRACE_ID_(kind, text) ::gputrace::detail::id_of(GPUTRACE_##kind##_KIND_, text)

#define GPUTRACE_DECLARE_(tag, kind, id, size, text)                                                      \
    static __device__ __attribute__((used)) ::gputrace::detail::declaration<sizeof(text)> GPUTRACE_JOIN_( \
        gputrace_declared_, tag) = { { GPUTRACE_##kind##_KIND_, id, __LINE__, size }, "" text }

#define GPUTRACE_HOOK_(kind, which, line)          \
    GPUTRACE_DECLARE_(line, kind, line, 1, which); \
    extern "C" __global__ void GPUTRACE_JOIN_(gputrace_hook_, line)()

#define GPUTRACE_EVENT_(kind, text, ...)                                              \
    do {                                                                              \
        GPUTRACE_DECLARE_(event, kind, GPUTRACE_ID_(kind, text), 1, text);            \
        ::gputrace::detail::send<GPUTRACE_##kind##_KIND_, GPUTRACE_ID_(kind, text),   \
                                 ::gputrace::detail::conversions(text)>(__VA_ARGS__); \
    } while (0)

#define GPUTRACE_COUNTER_(type, name, size)                                           \
    static_assert((size) > 0 && (size) <= 16384, "an array has 1 to 16384 counters"); \
    GPUTRACE_DECLARE_(name, COUNTER, GPUTRACE_ID_(COUNTER, #name), size, #name);      \
    static constexpr __device__ ::gputrace::detail::type<GPUTRACE_ID_(COUNTER, #name), (size)> name

namespace gputrace
{
namespace detail
{

using u64 = unsigned long long;

template <unsigned size> struct declaration {
    gputrace_declaration_ head;
    char text[size];
};

// Its value is ignored. It only keeps the compiler from thinking that all lanes load the same.
GPUTRACE_INLINE_ unsigned port_base()
{
    unsigned base;
    asm("mov.u32 %0, %%lanemask_gt;" : "=r"(base));
    return base;
}

template <unsigned port> GPUTRACE_INLINE_ unsigned load()
{
    constexpr unsigned offset = GPUTRACE_FIRST_PORT_ + port * GPUTRACE_PORT_STEP_;
    unsigned value;
    asm("ld.local.u32 %0, [%1+%2];" : "=r"(value) : "r"(port_base()), "n"(offset));
    return value;
}

template <unsigned port> GPUTRACE_INLINE_ u64 load_pair()
{
    return load<port>() | u64(load<port + 1>()) << 32;
}

template <unsigned port> GPUTRACE_INLINE_ void store(u64 value)
{
    constexpr unsigned offset = GPUTRACE_FIRST_PORT_ + port * GPUTRACE_PORT_STEP_;
    asm volatile("st.volatile.shared.u64 [%0+%1], %2;" : : "r"(port_base()), "n"(offset), "l"(value));
}

// A port's offset is a constant, so an index that is not picks among them all. With `if`, that would take a jump table.
template <unsigned first, unsigned count> GPUTRACE_INLINE_ unsigned load_among(unsigned index, unsigned value = 0)
{
    constexpr unsigned offset = GPUTRACE_FIRST_PORT_ + first * GPUTRACE_PORT_STEP_;
    asm("{ .reg .pred p; setp.eq.u32 p, %1, 0; @p ld.local.u32 %0, [%2+%3]; }"
        : "+r"(value)
        : "r"(index), "r"(port_base()), "n"(offset));
    if constexpr (count > 1)
        value = load_among<first + 1, count - 1>(index - 1, value);
    return value;
}

template <unsigned first, unsigned count = 1> GPUTRACE_INLINE_ void change(unsigned value, unsigned index = 0)
{
    constexpr unsigned offset = GPUTRACE_FIRST_PORT_ + first * GPUTRACE_PORT_STEP_;
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %0, 0; @p st.volatile.shared.u64 [%1+%2], %3; }"
                 :
                 : "r"(index), "r"(port_base()), "n"(offset), "l"(value | u64(1) << 32));
    if constexpr (count > 1)
        change<first + 1, count - 1>(value, index - 1);
}

template <typename T> struct words {
    static_assert(sizeof(T) == 4 || sizeof(T) == 8, "an operand is read and set as a type of 4 or 8 bytes");
    static constexpr unsigned count = sizeof(T) / 4;
    unsigned at[2];
};

template <typename T, unsigned first, unsigned count> GPUTRACE_INLINE_ T operand(unsigned index, unsigned part)
{
    constexpr unsigned cells = count * GPUTRACE_OPERAND_WORDS_;
    bool is_there = index < count && part < GPUTRACE_OPERAND_WORDS_ / words<T>::count;
    unsigned word = is_there ? index * GPUTRACE_OPERAND_WORDS_ + part * words<T>::count : cells;
    words<T> bits = { load_among<first, cells>(word), load_among<first, cells>(word + 1) };
    T value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <unsigned side> GPUTRACE_INLINE_ memory_access access_side()
{
    constexpr unsigned first = GPUTRACE_ACCESS_ + 4 * side;
    unsigned shape = load<first + 3>();
    return { load<first + 2>() != 0,
             load_pair<first>(),
             shape & 255,
             space(shape >> GPUTRACE_SPACE_SHIFT_ & 255),
             (shape & GPUTRACE_READS_) != 0,
             (shape & GPUTRACE_WRITES_) != 0 };
}

template <unsigned id> GPUTRACE_INLINE_ void add(unsigned index, u64 amount)
{
    u64 address =
        load_pair<GPUTRACE_STRIPE_>() + (load<GPUTRACE_COUNTER_PORT_ + id % GPUTRACE_COUNTER_PORTS_>() + index * 8);
    asm volatile("red.global.add.u64 [%0], %1;" : : "l"(address), "l"(amount));
}

template <unsigned id, unsigned size> struct counter {
    unsigned index = 0;
    GPUTRACE_INLINE_ void operator+=(u64 amount) const
    {
        add<id>(size > 1 ? index : 0, amount);
    }
    GPUTRACE_INLINE_ void operator++() const
    {
        *this += 1;
    }
    GPUTRACE_INLINE_ void operator++(int) const
    {
        *this += 1;
    }
};

template <unsigned id, unsigned size> struct counters {
    GPUTRACE_INLINE_ counter<id, size> operator[](u64 index) const
    {
        return { index < size ? unsigned(index) : size - 1 };
    }
};

// A value of an event, with its type as records number them.
struct typed {
    u64 type, bits;
    template <typename T> GPUTRACE_INLINE_ typed(T value) : type(T(-1) < T(0)), bits(u64(value))
    {
    }
    template <typename T> GPUTRACE_INLINE_ typed(T *value) : type(0), bits(u64(value))
    {
    }
    GPUTRACE_INLINE_ typed(float value) : type(2), bits(__float_as_uint(value))
    {
    }
    GPUTRACE_INLINE_ typed(double value) : type(3), bits(__double_as_longlong(value))
    {
    }
    GPUTRACE_INLINE_ typed(opcode_name) : type(4), bits(0)
    {
    }
};

template <typename T> constexpr bool is_text = false;
template <> constexpr bool is_text<const char *> = true;

__device__ constexpr unsigned id_of(unsigned kind, const char *text)
{
    unsigned hash = kind;
    while (*text)
        hash = (hash ^ static_cast<unsigned char>(*text++)) * 0x01000193;
    return (hash ^ hash >> 15) & 0x7fffffff;
}

__device__ constexpr unsigned conversions(const char *format)
{
    unsigned count = 0;
    for (bool is_inside = false; *format; format++) {
        if (*format == '%' && format[1]) {
            is_inside = *++format != '%';
            count += is_inside;
        }
        count += is_inside && *format == '*';   // A width or a precision takes a value too.
        is_inside = is_inside && *format < 'A'; // A letter ends them.
    }
    return count;
}

template <unsigned record> GPUTRACE_INLINE_ u64 store_values()
{
    return 0;
}

// Returns their types.
template <unsigned record, typename... Rest> GPUTRACE_INLINE_ u64 store_values(typed first, Rest... rest)
{
    store<GPUTRACE_RECORD_PORT_ + record>(first.bits);
    return first.type | store_values<record + 1>(rest...) << 3;
}

template <unsigned kind, unsigned id, unsigned wanted, typename... Values>
GPUTRACE_INLINE_ void send(const char *, Values... values)
{
    constexpr unsigned count = sizeof...(values);
    static_assert(kind != GPUTRACE_EVENT_KIND_ || count <= 4, "GPUTRACE_EMIT takes up to 4 values");
    static_assert(count <= GPUTRACE_EVENT_VALUES_, "GPUTRACE_PRINT takes up to 8 values");
    static_assert(kind != GPUTRACE_FORMAT_KIND_ || count == wanted, "GPUTRACE_PRINT needs one value for each %");
    static_assert(!(is_text<Values> || ...), "a string cannot be a value; put it in the name or the format");
    u64 types = store_values<1>(typed(values)...);
    store<GPUTRACE_RECORD_PORT_>(id | u64(count) << 32 | types << 36);
    store<GPUTRACE_SEND_PORT_ + id % 4096 * (1 + GPUTRACE_EVENT_VALUES_) + count>(0); // The id keeps sends apart.
}

} // namespace detail

__device__ inline unsigned lane()
{
    unsigned number;
    asm("mov.u32 %0, %%laneid;" : "=r"(number));
    return number;
}

__device__ inline unsigned thread()
{
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
__device__ inline unsigned pc()
{
    return detail::load<GPUTRACE_PC_>();
}
__device__ inline unsigned block_length()
{
    return detail::load<GPUTRACE_BLOCK_LENGTH_>();
}
__device__ inline opcode_name opcode()
{
    return {};
}
__device__ inline bool guard()
{
    return detail::load<GPUTRACE_GUARD_>();
}

__device__ inline memory_access access(unsigned side)
{
    return side == 0 ? detail::access_side<0>() : side == 1 ? detail::access_side<1>() : memory_access{};
}

__device__ inline unsigned source_count()
{
    return detail::load<GPUTRACE_SIZES_>() >> 4 * (GPUTRACE_SOURCES_ + 1);
}
__device__ inline unsigned result_bytes()
{
    return 4 * (detail::load<GPUTRACE_SIZES_>() >> 4 * GPUTRACE_SOURCES_ & 15);
}

__device__ inline unsigned source_bytes(unsigned index)
{
    return index < GPUTRACE_SOURCES_ ? 4 * (detail::load<GPUTRACE_SIZES_>() >> 4 * index & 15) : 0;
}

template <typename T> __device__ T source(unsigned index, unsigned part)
{
    return detail::operand<T, GPUTRACE_SOURCE_, GPUTRACE_SOURCES_>(index, part);
}

template <typename T> __device__ T result(unsigned part)
{
    return detail::operand<T, GPUTRACE_RESULT_, 1>(0, part);
}

template <typename T> __device__ void set_result(T value, unsigned part)
{
    detail::words<T> bits;
    memcpy(&bits, &value, sizeof value);
    detail::change<GPUTRACE_RESULT_, GPUTRACE_OPERAND_WORDS_>(bits.at[0], part * bits.count);
    if constexpr (sizeof value == 8)
        detail::change<GPUTRACE_RESULT_, GPUTRACE_OPERAND_WORDS_>(bits.at[1], part * bits.count + 1);
}

__device__ inline bool result_predicate()
{
    return detail::load<GPUTRACE_RESULT_PREDICATE_>();
}
__device__ inline void set_result_predicate(bool value)
{
    detail::change<GPUTRACE_RESULT_PREDICATE_>(value);
}

template <unsigned number> __device__ unsigned read_register()
{
    static_assert(number < 255, "the registers are R0 to R254");
    return detail::load<GPUTRACE_REGISTER_ + number>();
}

template <unsigned number> __device__ unsigned read_uniform()
{
    static_assert(number < 63, "the uniform registers are UR0 to UR62");
    return detail::load<GPUTRACE_UNIFORM_ + number>();
}

template <unsigned number> __device__ bool read_predicate()
{
    static_assert(number < 7, "the predicates are P0 to P6");
    return detail::load<GPUTRACE_PREDICATE_ + number>();
}

template <unsigned number> __device__ void write_register(unsigned value)
{
    static_assert(number < 255 && number != 1, "R0 and R2 to R254 can be written; R1 is the stack pointer");
    detail::change<GPUTRACE_REGISTER_ + number>(value);
}

template <unsigned number> __device__ void write_predicate(bool value)
{
    static_assert(number < 7, "the predicates are P0 to P6");
    detail::change<GPUTRACE_PREDICATE_ + number>(value);
}

} // namespace gputrace

#endif
