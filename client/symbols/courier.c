/* Each batch is one of the daemon's transactions, so it is kept short enough not to hold up the user's running traces.
 */
#include "client/symbols/courier.h"

#include "client/cli.h"
#include "client/daemon_wait.h"
#include "client/location.h"
#include "client/symbols/pass.h"
#include "proto/envelope.h"

enum {
    BATCH_BYTES = 1 << 20,
    /* Unpacked, a message is several times larger, and the daemon takes 128 MiB. */
    KERNEL_MAX_BYTES = 16 << 20,
};

/* On a connection of its own, since the next batch may be a long time coming. */
static int send_batch(const char *socket_path, Wire__Symbols *message, struct failure *why)
{
    struct greeted_daemon daemon;
    int fd = socket_connect(socket_path, DAEMON_BUSY_MS, why);
    int err = fd < 0 ? fd : location_greet(fd, &daemon, why);
    if (err)
        return err;
    AUTO(envelope_free) Wire__Envelope *answer = NULL;
    err = daemon_send(fd, &ENVELOPE(SYMBOLS, symbols, message), why)
              ?: daemon_await(fd, WIRE__ENVELOPE__BODY_STORED, &answer, DAEMON_BUSY_MS, why);
    close(fd);
    return err;
}

static Wire__Symbols batch_message(const struct courier *courier)
{
    Wire__Symbols message = WIRE__SYMBOLS__INIT;
    message.n_kernels = courier->batch.size / sizeof(void *);
    message.kernels = (Wire__KernelSymbols **)courier->batch.data;
    return message;
}

static void empty_batch(struct courier *courier)
{
    Wire__Symbols message = batch_message(courier);
    for (size_t i = 0; i < message.n_kernels; i++)
        kernel_symbols_free(message.kernels[i]);
    courier->batch.size = courier->batch_bytes = 0;
}

int courier_flush(struct courier *courier, struct failure *why)
{
    if (!courier->batch.size)
        return 0;
    Wire__Symbols message = batch_message(courier);
    int err = send_batch(courier->socket_path, &message, why);
    empty_batch(courier);
    return err;
}

int courier_add(void *receiver, Wire__KernelSymbols *symbols, struct failure *why)
{
    struct courier *courier = receiver;
    size_t bytes = wire__kernel_symbols__get_packed_size(symbols);
    if (bytes > KERNEL_MAX_BYTES) {
        cli_say("the symbols of kernel %.200s are over 16 MiB, so they are not stored", symbols->mangled_name);
        kernel_symbols_free(symbols);
        return 0;
    }
    cli_append(&courier->batch, &symbols, sizeof(void *));
    /* Each instruction's line is a byte here, but a row there. */
    courier->batch_bytes += bytes + symbols->n_instruction_stacks * sizeof(Wire__Frame);
    return courier->batch_bytes < BATCH_BYTES ? 0 : courier_flush(courier, why);
}

void courier_release(struct courier *courier)
{
    empty_batch(courier);
    buffer_release(&courier->batch);
}
