// A recording while it is made. Each call has a fixed size in one temporary file, so that it can be replaced
// when a name or a mapping comes late. Its strings are in a second file.
#include "base/array.h"
#include "base/math.h"
#include "mirror/packed.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { KNOWN_TEXTS = 4096, PIECE_BYTES = 1 << 16, LINE_WIDTH = 100 };

// Where a string lies in the file of texts. A length of 0 is no string.
typedef struct {
    uint64_t offset : 40, length : 24;
} text_place;

typedef struct {
    uint64_t offset, size;
    text_place name, site;
    uint32_t id, block, line, memory_types;
    uint16_t family;
    uint8_t type, memory_type, residency, alignment_bits, traits, unused;
} stored_call;

struct churn_recording {
    FILE *calls, *texts;
    uint32_t shares; // how many more times than once it must be closed
    uint64_t length, text_bytes;
    int error;

    // While it is written, the last call is only here, where it can still change. While it is read, this is
    // the next call to pack.
    stored_call held;

    // By a hash of the text, so that a string which comes again and again is stored once.
    struct {
        char *text;
        text_place place;
    } known[KNOWN_TEXTS];

    bool reading;
    uint64_t calls_left;
    text_place slots[CHURN_TEXT_SLOTS]; // what a reader of the packed calls so far has in each
    ARRAY(char) piece, text;
};

static void check(churn_recording *recording, bool succeeded) {
    if (!succeeded && !recording->error) recording->error = errno ? errno : EIO;
}

// The application must not inherit it.
static FILE *private_file(void) {
    FILE *file = tmpfile();
    if (file) fcntl(fileno(file), F_SETFD, FD_CLOEXEC);
    return file;
}

churn_recording *churn_recording_open(void) {
    churn_recording *recording = calloc(1, sizeof *recording);
    if (recording && (recording->calls = private_file()) && (recording->texts = private_file()))
        return recording;
    int error = errno;
    churn_recording_close(recording);
    errno = error;
    return NULL;
}

churn_recording *churn_recording_share(churn_recording *recording) {
    if (recording) recording->shares++;
    return recording;
}

void churn_recording_close(churn_recording *recording) {
    if (!recording) return;
    if (recording->shares) {
        recording->shares--;
        return;
    }
    if (recording->calls) fclose(recording->calls);
    if (recording->texts) fclose(recording->texts);
    for (size_t i = 0; i < KNOWN_TEXTS; i++)
        free(recording->known[i].text);
    array_free(&recording->piece);
    array_free(&recording->text);
    free(recording);
}

uint64_t churn_recording_length(const churn_recording *recording) {
    return recording->length;
}

int churn_recording_error(const churn_recording *recording) {
    return recording->error;
}

// ---- Writing ----

static text_place store_text(churn_recording *recording, const char *text) {
    if (!text || !*text) return (text_place){0};
    uint32_t hash = 0;
    size_t length = 0;
    for (; text[length]; length++)
        hash = hash * 31 + (unsigned char)text[length];
    char **known = &recording->known[hash % KNOWN_TEXTS].text;
    text_place *place = &recording->known[hash % KNOWN_TEXTS].place;
    if (*known && strcmp(*known, text) == 0) return *place;

    free(*known);
    *known = strdup(text);
    *place = (text_place){recording->text_bytes, length};
    recording->text_bytes += length;
    check(recording, fwrite(text, length, 1, recording->texts) == 1);
    return *place;
}

static stored_call stored_form(churn_recording *recording, const churn_call *call) {
    return (stored_call){.offset = call->offset,
                         .size = call->size,
                         .name = store_text(recording, call->name),
                         .site = store_text(recording, call->site),
                         .id = call->id,
                         .block = call->block,
                         .line = call->line,
                         .memory_types = call->memory_types,
                         .family = (uint16_t)call->family,
                         .type = (uint8_t)call->type,
                         .memory_type = (uint8_t)call->memory_type,
                         .residency = (uint8_t)call->residency,
                         .alignment_bits = (uint8_t)__builtin_ctzll(call->alignment | CHURN_MAX_SIZE),
                         .traits = (uint8_t)call->traits};
}

static void write_held_call(churn_recording *recording) {
    if (recording->length)
        check(recording, fwrite(&recording->held, sizeof(stored_call), 1, recording->calls));
}

uint64_t churn_recording_add(churn_recording *recording, const churn_call *call) {
    if (recording->reading) return 0;
    if (recording->length && call->type == CHURN_CALL_FRAMES && recording->held.type == CHURN_CALL_FRAMES) {
        recording->held.size += call->size;
        return recording->length;
    }
    write_held_call(recording);
    recording->held = stored_form(recording, call);
    return ++recording->length;
}

void churn_recording_replace(churn_recording *recording, uint64_t number, const churn_call *call) {
    if (recording->reading || !number || number > recording->length) return;
    stored_call stored = stored_form(recording, call);
    if (number == recording->length) {
        recording->held = stored;
        return;
    }
    off_t offset = (off_t)((number - 1) * sizeof stored);
    check(recording, fflush(recording->calls) == 0 &&
                         pwrite(fileno(recording->calls), &stored, sizeof stored, offset) == sizeof stored);
}

// ---- Reading ----

// Passes the held call, and reads the next.
static void advance(churn_recording *recording) {
    if (--recording->calls_left)
        check(recording, fread(&recording->held, sizeof(stored_call), 1, recording->calls));
}

static const char *load_text(churn_recording *recording, text_place place) {
    size_t length = place.length;
    check(recording, array_reserve(&recording->text, length + 1));
    if (recording->error) return "";
    check(recording, pread(fileno(recording->texts), recording->text.items, length, (off_t)place.offset) ==
                         (ssize_t)length);
    recording->text.items[length] = '\0';
    return recording->text.items;
}

// Gives the slot that holds the text, and first packs the text if that slot holds another. Names take the
// even slots and sites the odd ones, so a call's two cannot displace each other.
static uint32_t slot_for(churn_recording *recording, char **out, text_place place, bool is_site) {
    if (!place.length) return 0;
    uint32_t slot = 2 + 2 * (uint32_t)((uint64_t)place.offset % (CHURN_TEXT_SLOTS / 2 - 1)) + is_site;
    if (!recording->slots[slot].length || recording->slots[slot].offset != place.offset) {
        recording->slots[slot] = place;
        *out = churn_pack_text(*out, slot, load_text(recording, place));
    }
    return slot;
}

static void pack(churn_recording *recording, const stored_call *stored) {
    size_t text_bytes = (size_t)stored->name.length + (size_t)stored->site.length;
    check(recording,
          array_reserve(&recording->piece, 2 * MAX_PACKED_CALL + MAX_PACKED_PER_BYTE * text_bytes));
    if (recording->error) return;
    churn_call call = {.type = stored->type,
                       .id = stored->id,
                       .block = stored->block,
                       .line = stored->line,
                       .memory_types = stored->memory_types,
                       .family = stored->family,
                       .memory_type = stored->memory_type,
                       .offset = stored->offset,
                       .size = stored->size,
                       .alignment = (uint64_t)1 << stored->alignment_bits,
                       .residency = stored->residency,
                       .traits = stored->traits};
    char *out = recording->piece.items + recording->piece.count;
    uint32_t name_slot = slot_for(recording, &out, stored->name, false);
    uint32_t site_slot = slot_for(recording, &out, stored->site, true);
    recording->piece.count =
        (size_t)(churn_pack_call(out, &call, name_slot, site_slot) - recording->piece.items);
}

void churn_recording_rewind(churn_recording *recording, uint64_t length) {
    if (!recording->reading) write_held_call(recording);
    check(recording, fflush(recording->texts) == 0 && fseek(recording->calls, 0, SEEK_SET) == 0);
    recording->reading = true;
    recording->calls_left = min_u64(length, recording->length) + 1;
    advance(recording);
    memset(recording->slots, 0, sizeof recording->slots);
}

const char *churn_recording_next(churn_recording *recording, bool *is_line) {
    recording->piece.count = 0;
    const stored_call *next = &recording->held;
    size_t line_start = 0;
    while (recording->calls_left && !recording->error && next->type != CHURN_CALL_LINE &&
           recording->piece.count < PIECE_BYTES) {
        pack(recording, next);
        advance(recording);
        if (recording->piece.count - line_start < LINE_WIDTH) continue;
        *array_next(&recording->piece) = '\n';
        line_start = recording->piece.count;
    }
    *is_line = !recording->piece.count;
    if (recording->piece.count) {
        *array_next(&recording->piece) = '\0';
        return recording->piece.items;
    }
    if (!recording->calls_left || recording->error) return NULL;
    text_place line = next->name;
    advance(recording);
    return load_text(recording, line);
}
