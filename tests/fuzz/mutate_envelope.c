/* Walks a message by protobuf-c's descriptors, so that it knows every field that the protocol will ever have. */
#include <string.h>

#include "tests/fuzz/agreement.h"
#include "tests/fuzz/draft.h"

#define MEMBER(message, offset) ((void *)((char *)(message) + (offset)))

enum {
    MOST_PLACES = 1024,
    INSTRUCTION_BYTES = 16,
};

/* A field of one message. */
struct place {
    ProtobufCMessage *message;
    const ProtobufCFieldDescriptor *field;
    const struct place *parent; /* Which holds the message. NULL in the envelope itself. */
};

static struct place places[MOST_PLACES];
static size_t place_count;

static bool is_wide_number(ProtobufCType type)
{
    return type == PROTOBUF_C_TYPE_INT64 || type == PROTOBUF_C_TYPE_SINT64 || type == PROTOBUF_C_TYPE_UINT64;
}

static bool is_pointer(ProtobufCType type)
{
    return type == PROTOBUF_C_TYPE_MESSAGE || type == PROTOBUF_C_TYPE_STRING;
}

static size_t value_bytes(ProtobufCType type)
{
    if (type == PROTOBUF_C_TYPE_BYTES)
        return sizeof(ProtobufCBinaryData);
    return is_pointer(type) ? sizeof(void *) : is_wide_number(type) ? sizeof(uint64_t) : sizeof(uint32_t);
}

static bool is_repeated(const struct place *place)
{
    return place->field->label == PROTOBUF_C_LABEL_REPEATED;
}

static bool is_in_oneof(const struct place *place)
{
    return place->field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
}

/* A repeated field's count, a oneof's case, or whether an optional number is present. */
static void *quantifier(const struct place *place)
{
    return MEMBER(place->message, place->field->quantifier_offset);
}

static size_t value_count(const struct place *place)
{
    return is_repeated(place) ? *(size_t *)quantifier(place) : 1;
}

static void *value_at(const struct place *place, size_t index)
{
    void *member = MEMBER(place->message, place->field->offset);
    return is_repeated(place) ? *(char **)member + index * value_bytes(place->field->type) : member;
}

static void set_presence(const struct place *place, bool is_present)
{
    if (place->field->label != PROTOBUF_C_LABEL_OPTIONAL || is_in_oneof(place))
        return;
    if (place->field->quantifier_offset)
        *(protobuf_c_boolean *)quantifier(place) = is_present;
    else if (!is_present)
        *(void **)value_at(place, 0) = NULL;
}

/* Only one of a list's messages is entered, so that each field of the protocol is as likely as any other. */
static void list_places(ProtobufCMessage *message, const struct place *parent)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    for (unsigned i = 0; i < type->n_fields && place_count < MOST_PLACES; i++) {
        struct place *place = &places[place_count];
        *place = (struct place){ message, &type->fields[i], parent };
        if (is_in_oneof(place) && *(uint32_t *)quantifier(place) != place->field->id)
            continue;
        place_count++;
        size_t count = place->field->type == PROTOBUF_C_TYPE_MESSAGE ? value_count(place) : 0;
        ProtobufCMessage *inner = count ? *(void **)value_at(place, pick_below(count)) : NULL;
        if (inner)
            list_places(inner, place);
    }
}

/* With all that it requires, so that it unpacks. */
static ProtobufCMessage *message_new(const ProtobufCMessageDescriptor *type)
{
    ProtobufCMessage *message = draft_allocate(type->sizeof_message);
    protobuf_c_message_init(type, message);
    for (unsigned i = 0; i < type->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &type->fields[i];
        if (field->label == PROTOBUF_C_LABEL_REQUIRED && is_pointer(field->type))
            *(void **)MEMBER(message, field->offset) =
                field->type == PROTOBUF_C_TYPE_MESSAGE ? (void *)message_new(field->descriptor) : "";
    }
    return message;
}

static ProtobufCBinaryData mutate_bytes(const struct place *place, const void *data, size_t size)
{
    AUTO(buffer_release) struct buffer bytes = { 0 };
    append(&bytes, data, size);
    if (place->message->descriptor == &wire__chunk__descriptor)
        mutate_chunk(&bytes);
    else if (!strcmp(place->field->name, "counts"))
        mutate_counts(&bytes);
    else
        mutate_buffer(&bytes);
    return (ProtobufCBinaryData){ bytes.size, draft_resize(bytes.data, bytes.size, bytes.size) };
}

/* An index or a pc goes wrong at the end of some list. */
static uint64_t pick_near_a_length(void)
{
    const struct place *place = &places[pick_below(place_count)];
    for (int i = 0; i < 32 && !is_repeated(place); i++)
        place = &places[pick_below(place_count)];
    return (value_count(place) + pick_below(3) - 1) * (one_in(3) ? INSTRUCTION_BYTES : 1);
}

static void mutate_value(const struct place *place, void *value)
{
    ProtobufCType type = place->field->type;
    if (type == PROTOBUF_C_TYPE_MESSAGE) {
        *(void **)value = *(void **)value ?: message_new(place->field->descriptor);
    } else if (type == PROTOBUF_C_TYPE_STRING) {
        char **text = value;
        *text = (char *)mutate_bytes(place, *text, *text ? strlen(*text) : 0).data;
    } else if (type == PROTOBUF_C_TYPE_BYTES) {
        ProtobufCBinaryData *bytes = value;
        *bytes = mutate_bytes(place, bytes->data, bytes->len);
    } else if (type == PROTOBUF_C_TYPE_BOOL) {
        *(protobuf_c_boolean *)value = !*(protobuf_c_boolean *)value;
    } else if (one_in(is_wide_number(type) ? 6 : 2)) {
        memcpy(value, &(uint64_t){ pick_near_a_length() }, value_bytes(type));
    } else {
        mutate_number(value, value_bytes(type));
    }
}

/* Returns the new last value, which is zero. */
static void *grow(const struct place *place)
{
    size_t size = value_bytes(place->field->type), count = (*(size_t *)quantifier(place))++;
    void **values = MEMBER(place->message, place->field->offset);
    *values = draft_resize(*values, count * size, (count + 1) * size);
    return value_at(place, count);
}

/* Removes a value, adds one, or changes one. */
static void mutate_repeated(const struct place *place)
{
    size_t count = value_count(place), size = value_bytes(place->field->type);
    size_t index = count && one_in(2) ? pick_below(count) : count - 1;
    if (!count) {
        mutate_value(place, grow(place));
    } else if (one_in(4)) {
        memmove(value_at(place, index), value_at(place, index + 1), (count - index - 1) * size);
        --*(size_t *)quantifier(place);
    } else if (one_in(3) || place->field->type == PROTOBUF_C_TYPE_MESSAGE) {
        void *added = grow(place);
        memcpy(added, value_at(place, index), size);
    } else {
        mutate_value(place, value_at(place, index));
    }
}

/* Every member of the protocol's oneofs is a message. */
static void change_kind(const struct place *place)
{
    const ProtobufCMessageDescriptor *type = place->message->descriptor;
    const ProtobufCFieldDescriptor *field = &type->fields[pick_below(type->n_fields)];
    *(uint32_t *)quantifier(place) = field->id;
    *(void **)value_at(place, 0) = message_new(field->descriptor);
}

static void mutate_place(const struct place *place)
{
    if (is_in_oneof(place)) {
        change_kind(place);
    } else if (is_repeated(place)) {
        mutate_repeated(place);
    } else {
        mutate_value(place, value_at(place, 0));
        set_presence(place, !one_in(6));
    }
}

/* A sum or a difference overflows only if several numbers are large at once. */
static void make_numbers_extreme(const ProtobufCMessage *message)
{
    for (const struct place *place = places; place < places + place_count; place++) {
        size_t count = value_count(place);
        if (place->message != message || !is_wide_number(place->field->type) || !count || !one_in(4))
            continue;
        *(uint64_t *)value_at(place, pick_below(count)) = pick_extreme();
        set_presence(place, true);
    }
}

/* Or if several messages are. Their first field is mostly an id, which must differ. */
static void repeat_under_another_id(const struct place *list, const ProtobufCMessage *message)
{
    ProtobufCMessage *copy = draft_unpack(message->descriptor, draft_pack(message));
    if (!copy)
        return;
    const ProtobufCFieldDescriptor *first = copy->descriptor->fields;
    if (first->type == PROTOBUF_C_TYPE_UINT32 || first->type == PROTOBUF_C_TYPE_UINT64)
        *(uint8_t *)MEMBER(copy, first->offset) += 1 + pick_below(100);
    *(void **)grow(list) = copy;
}

static void mutate_message(ProtobufCMessage *message)
{
    place_count = 0;
    list_places(message, NULL);
    if (!place_count)
        return;
    const struct place *place = &places[pick_below(place_count)];
    if (is_wide_number(place->field->type) && one_in(2))
        make_numbers_extreme(place->message);
    else
        mutate_place(place);
    if (place->parent && is_repeated(place->parent) && one_in(4))
        repeat_under_another_id(place->parent, place->message);
}

void mutate_envelope(struct buffer *payload)
{
    Wire__Envelope *envelope = one_in(30) ? NULL : draft_unpack(&wire__envelope__descriptor, buffer_bytes(payload));
    if (envelope) {
        mutate_message(&envelope->base);
        struct bytes packed = draft_pack(&envelope->base);
        payload->size = 0;
        append(payload, packed.data, packed.size);
    } else {
        mutate_buffer(payload);
    }
    drafts_release();
}
