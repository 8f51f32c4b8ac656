#include "mirror/packed.h"

#include "base/packed_number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

churn_names churn_call_names = {"block",  "free",  "buffer",  "image", "destroy",
                                "frames", "alias", "abandon", "line",  NULL};

// Stored recordings depend on these, and on the order of churn_call_type.
enum { FIRST_TYPE = '0', TEXT_BEGINS = '$', TEXT_ENDS = ';', ESCAPE = '%' };

char *churn_pack_call(char *out, const churn_call *call, uint32_t name_slot, uint32_t site_slot) {
    *out++ = (char)(FIRST_TYPE + call->type);
    out = pack_number(out, call->type == CHURN_CALL_FRAMES ? call->size : call->id);
    if (call->type == CHURN_CALL_BLOCK) {
        out = pack_number(out, call->size);
        out = pack_number(out, call->memory_type);
        out = pack_number(out, call->residency);
        if (call->traits) out = pack_number(out, call->traits);
        if (call->traits && name_slot) out = pack_number(out, name_slot);
    } else if (call->type == CHURN_CALL_BUFFER || call->type == CHURN_CALL_IMAGE) {
        uint64_t alignment_bits = (uint64_t)__builtin_ctzll(call->alignment);
        out = pack_number(out, call->block);
        out = pack_number(out, 2 * alignment_bits + (call->traits & CHURN_CALL_DEDICATED));
        out = pack_number(out, call->offset >> alignment_bits);
        out = pack_number(out, call->size);
        out = pack_number(out, name_slot);
        out = pack_number(out, site_slot);
        if (!(call->traits & CHURN_CALL_OWN_RESIDENCY) && !call->family) return out;
        out = pack_number(out, call->traits);
        if (call->family) return pack_number(out, call->family);
        out = pack_number(out, call->residency);
        out = pack_number(out, call->line);
        if (call->memory_types) out = pack_number(pack_number(out, call->memory_types), call->memory_type);
    }
    return out;
}

char *churn_pack_text(char *out, uint32_t slot, const char *text) {
    *out++ = TEXT_BEGINS;
    out = pack_number(out, slot);
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        if (*byte < ' ' || *byte > '~' || strchr("%;[]", *byte)) {
            out += sprintf(out, "%c%02X", ESCAPE, *byte);
        } else {
            *out++ = (char)*byte;
        }
    }
    *out++ = TEXT_ENDS;
    return out;
}

typedef struct {
    const char *next;
    bool damaged;
} packed_reader;

// Inlining this halves the time that it takes to read a call, which `vkchurn tune` does for each setting.
static inline __attribute__((always_inline)) uint64_t read_number(packed_reader *from, uint64_t most) {
    enum { MOST_BITS = 55 }; // before the last digit, so that none is shifted out
    uint64_t number = 0;
    unsigned shift = 0, digit;
    for (; (digit = (unsigned)(*from->next - INNER_DIGITS)) < RADIX && shift < MOST_BITS;
         shift += DIGIT_BITS) {
        number |= (uint64_t)digit << shift;
        from->next++;
    }
    digit = (unsigned)(*from->next - LAST_DIGITS);
    number |= (uint64_t)digit << shift;
    if (digit < RADIX && number <= most) {
        from->next++;
        return number;
    }
    from->damaged = true;
    return 0;
}

static bool number_follows(const packed_reader *from) {
    return *from->next >= INNER_DIGITS;
}

static void read_text(churn_unpacker *unpacker, packed_reader *from) {
    uint64_t slot = read_number(from, CHURN_TEXT_SLOTS - 1);
    const char *end = strchr(from->next, TEXT_ENDS);
    char *text = slot && end ? malloc((size_t)(end - from->next) + 1) : NULL, *out = text;
    if (!text) {
        from->damaged = true;
        return;
    }
    for (const char *in = from->next; in < end; in++) {
        *out++ = *in;
        if (*in != ESCAPE || end - in < 3) continue;
        out[-1] = (char)strtoul((const char[]){in[1], in[2], '\0'}, NULL, 16);
        in += 2;
    }
    *out = '\0';
    free(unpacker->slots[slot]);
    unpacker->slots[slot] = text;
    from->next = end + 1;
}

static inline const char *read_slot(const churn_unpacker *unpacker, packed_reader *from) {
    uint64_t slot = read_number(from, CHURN_TEXT_SLOTS - 1);
    from->damaged |= slot && !unpacker->slots[slot];
    return unpacker->slots[slot];
}

static void read_resource(const churn_unpacker *unpacker, packed_reader *from, churn_call *call) {
    call->block = (uint32_t)read_number(from, UINT32_MAX);
    uint64_t terms = read_number(from, 2 * (uint64_t)__builtin_ctzll(CHURN_MAX_SIZE) + 1);
    call->alignment = (uint64_t)1 << terms / 2;
    call->traits = terms % 2 ? CHURN_CALL_DEDICATED : 0;
    call->offset = read_number(from, CHURN_MAX_SIZE >> terms / 2) * call->alignment;
    call->size = read_number(from, CHURN_MAX_SIZE);
    call->name = read_slot(unpacker, from);
    call->site = read_slot(unpacker, from);
    if (!number_follows(from)) return;
    call->traits = (uint32_t)read_number(from, UINT8_MAX);
    if (!(call->traits & CHURN_CALL_OWN_RESIDENCY)) {
        call->family = (uint32_t)read_number(from, CHURN_MAX_FAMILIES);
        return;
    }
    call->residency = (churn_residency)read_number(from, CHURN_RESIDENCIES - 1);
    call->line = (uint32_t)read_number(from, UINT32_MAX);
    if (!number_follows(from)) return;
    call->memory_types = (uint32_t)read_number(from, UINT32_MAX);
    call->memory_type = (uint32_t)read_number(from, CHURN_MAX_TYPES - 1);
}

churn_unpack_result churn_unpack(churn_unpacker *unpacker, const char **text, churn_call *call) {
    packed_reader from = {.next = *text};
    while (!from.damaged && *from.next && *from.next < FIRST_TYPE && strchr("$ \t\r\n", *from.next))
        if (*from.next++ == TEXT_BEGINS) read_text(unpacker, &from);
    if (from.damaged) return CHURN_UNPACK_FAILED;
    if (!*from.next) return CHURN_UNPACKED_ALL;

    *call = (churn_call){.type = (churn_call_type)(*from.next++ - FIRST_TYPE)};
    if ((unsigned)call->type >= CHURN_CALL_LINE) return CHURN_UNPACK_FAILED;
    if (call->type == CHURN_CALL_FRAMES) {
        call->size = read_number(&from, UINT32_MAX);
    } else {
        call->id = (uint32_t)read_number(&from, UINT32_MAX);
    }
    if (call->type == CHURN_CALL_BLOCK) {
        call->size = read_number(&from, CHURN_MAX_SIZE);
        call->memory_type = (uint32_t)read_number(&from, CHURN_MAX_TYPES - 1);
        call->residency = (churn_residency)read_number(&from, CHURN_RESIDENCIES - 1);
        if (number_follows(&from)) call->traits = (uint32_t)read_number(&from, UINT8_MAX);
        if (number_follows(&from)) call->name = read_slot(unpacker, &from);
    } else if (call->type == CHURN_CALL_BUFFER || call->type == CHURN_CALL_IMAGE) {
        read_resource(unpacker, &from, call);
    }
    *text = from.next;
    return from.damaged ? CHURN_UNPACK_FAILED : CHURN_UNPACKED_CALL;
}

void churn_unpacker_free(churn_unpacker *unpacker) {
    for (size_t slot = 0; slot < CHURN_TEXT_SLOTS; slot++)
        free(unpacker->slots[slot]);
    *unpacker = (churn_unpacker){0};
}
