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

enum { CALLS_IN_BATCH = 2048, KNOWN_TEXTS = 4096, PIECE_BYTES = 1 << 16, LINE_WIDTH = 100 };

// Where a string lies in the file of texts. A length of 0 is no string.
typedef struct {
    uint64_t offset : 40, length : 24;
} text_place;

typedef struct {
    uint64_t offset, size;
    text_place name, site;
    uint32_t id, block, line;
    uint8_t type, memory_type, residency, alignment_bits, traits, unused[7];
} stored_call;

struct churn_recording {
    FILE *calls, *texts;
    uint64_t length, text_bytes;
    int error;

    // While it is written, the calls after the first `batch_start` are only here. While it is read, this is
    // the part of the file that is being packed.
    stored_call batch[CALLS_IN_BATCH];
    uint64_t batch_start;

    // By a hash of the text, so that a string which comes again and again is stored once.
    struct {
        char *text;
        text_place place;
    } known[KNOWN_TEXTS];

    bool reading;
    uint64_t calls_read, calls_to_read;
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

void churn_recording_close(churn_recording *recording) {
    if (!recording) return;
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
                         .type = (uint8_t)call->type,
                         .memory_type = (uint8_t)call->memory_type,
                         .residency = (uint8_t)call->residency,
                         .alignment_bits = (uint8_t)__builtin_ctzll(call->alignment | CHURN_MAX_SIZE),
                         .traits = (uint8_t)call->traits};
}

static void write_calls(churn_recording *recording, uint64_t first, const stored_call *calls, size_t count) {
    size_t size = count * sizeof *calls;
    errno = ENOSPC; // A short write sets none.
    check(recording,
          pwrite(fileno(recording->calls), calls, size, (off_t)(first * sizeof *calls)) == (ssize_t)size);
}

static void write_batch(churn_recording *recording) {
    write_calls(recording, recording->batch_start, recording->batch,
                recording->length - recording->batch_start);
    recording->batch_start = recording->length;
}

uint64_t churn_recording_add(churn_recording *recording, const churn_call *call) {
    if (recording->reading) return 0;
    size_t held = recording->length - recording->batch_start;
    if (held && call->type == CHURN_CALL_FRAMES && recording->batch[held - 1].type == CHURN_CALL_FRAMES) {
        recording->batch[held - 1].size += call->size;
        return recording->length;
    }
    if (held == CALLS_IN_BATCH) write_batch(recording);
    recording->batch[held % CALLS_IN_BATCH] = stored_form(recording, call);
    return ++recording->length;
}

void churn_recording_replace(churn_recording *recording, uint64_t number, const churn_call *call) {
    if (recording->reading || !number || number > recording->length) return;
    stored_call stored = stored_form(recording, call);
    if (number > recording->batch_start) {
        recording->batch[number - 1 - recording->batch_start] = stored;
    } else {
        write_calls(recording, number - 1, &stored, 1);
    }
}

// ---- Reading ----

static void read_bytes(churn_recording *recording, FILE *file, uint64_t offset, void *out, size_t size) {
    errno = 0;
    check(recording, pread(fileno(file), out, size, (off_t)offset) == (ssize_t)size);
}

// The next call, without passing it. NULL at the end, and after an error.
static const stored_call *peek(churn_recording *recording) {
    uint64_t next = recording->calls_read;
    if (next == recording->calls_to_read) return NULL;
    if (next % CALLS_IN_BATCH == 0) {
        size_t count = min_u64(CALLS_IN_BATCH, recording->length - next);
        read_bytes(recording, recording->calls, next * sizeof(stored_call), recording->batch,
                   count * sizeof(stored_call));
    }
    return recording->error ? NULL : &recording->batch[next % CALLS_IN_BATCH];
}

static const char *load_text(churn_recording *recording, text_place place) {
    size_t length = place.length;
    check(recording, array_reserve(&recording->text, length + 1));
    if (recording->error) return "";
    read_bytes(recording, recording->texts, place.offset, recording->text.items, length);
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
    if (!recording->reading) write_batch(recording);
    check(recording, fflush(recording->texts) == 0);
    recording->reading = true;
    recording->calls_read = 0;
    recording->calls_to_read = min_u64(length, recording->length);
    memset(recording->slots, 0, sizeof recording->slots);
}

const char *churn_recording_next(churn_recording *recording, bool *is_line) {
    recording->piece.count = 0;
    const stored_call *next;
    size_t line_start = 0;
    while ((next = peek(recording)) && next->type != CHURN_CALL_LINE &&
           recording->piece.count < PIECE_BYTES) {
        recording->calls_read++;
        pack(recording, next);
        if (recording->piece.count - line_start < LINE_WIDTH) continue;
        *array_next(&recording->piece) = '\n';
        line_start = recording->piece.count;
    }
    *is_line = !recording->piece.count;
    if (recording->piece.count) {
        *array_next(&recording->piece) = '\0';
        return recording->piece.items;
    }
    if (!next) return NULL;
    recording->calls_read++;
    return load_text(recording, next->name);
}
