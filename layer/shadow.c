#include "shadow.h"

#include "base/math.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

// Writes are found by comparison, so the cache starts with a word that no program writes. Were it zero, a
// program's own zeros would go unnoticed.
static const uint64_t FILLER = 0xB7E3C9A5D18F9BEDU;

enum { WORD = sizeof FILLER, STRETCH = 4096, FILLER_FILE_BYTES = 4 << 20 };

static int filler_file(void) {
    static int file = -1;
    if (file >= 0) return file;
    uint64_t stretch[STRETCH / WORD];
    for (size_t i = 0; i < STRETCH / WORD; i++)
        stretch[i] = FILLER;
    file = memfd_create("vkchurn-filler", MFD_CLOEXEC);
    for (size_t written = 0; file >= 0 && written < FILLER_FILE_BYTES; written += STRETCH) {
        if (write(file, stretch, STRETCH) == STRETCH) continue;
        close(file);
        file = -1;
    }
    return file;
}

static void *map_zeros(uint64_t size) {
    void *start =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

// Private mappings of one small file, end to end, take memory only where they are written.
static char *map_filler(uint64_t size) {
    char *start = map_zeros(size);
    for (uint64_t offset = 0; start && offset < size; offset += FILLER_FILE_BYTES) {
        if (mmap(start + offset, min_u64(FILLER_FILE_BYTES, size - offset), PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, filler_file(), 0) != MAP_FAILED)
            continue;
        munmap(start, size);
        start = NULL;
    }
    return start;
}

bool shadow_create(shadow *self, void *real, uint64_t size) {
    *self = (shadow){size, real, map_filler(size), map_filler(size), map_zeros(divide_up(size, WORD))};
    if (self->cache && self->synced && self->from_cpu) return true;
    shadow_destroy(self);
    return false;
}

void shadow_destroy(shadow *self) {
    if (self->cache) munmap(self->cache, self->size);
    if (self->synced) munmap(self->synced, self->size);
    if (self->from_cpu) munmap(self->from_cpu, divide_up(self->size, WORD));
    *self = (shadow){0};
}

// Steps through a range in pieces that end on multiples of `unit`.
#define FOR_EACH_PIECE(piece, range, unit)                                                                   \
    for (byte_range piece = {(range).begin, (range).begin}; (piece).begin = (piece).end,                     \
                    (piece).end = min_u64(align_up((piece).begin + 1, unit), (range).end),                   \
                    (piece).begin < (range).end;)

static bool differ(const char *a, const char *b, byte_range range) {
    // The compiler turns a comparison of a fixed size into one instruction.
    if (range.end - range.begin == WORD) return memcmp(a + range.begin, b + range.begin, WORD) != 0;
    return memcmp(a + range.begin, b + range.begin, range.end - range.begin) != 0;
}

static void copy(char *to, const char *from, byte_range range) {
    if (range.end - range.begin == WORD) {
        memcpy(to + range.begin, from + range.begin, WORD);
    } else {
        memcpy(to + range.begin, from + range.begin, range.end - range.begin);
    }
}

static bool has_words_from_cpu(const shadow *self, byte_range range) {
    return memchr(self->from_cpu + range.begin / WORD, true, divide_up(range.end, WORD) - range.begin / WORD);
}

// A flush must leave alone what only the GPU has written. But the CPU may have written a word's old value
// again, as when it resets a counter, so a word that came from the CPU is copied though it looks the same. So
// is a part of a word, which is too short to tell.
void shadow_flush(const shadow *self, byte_range range) {
    FOR_EACH_PIECE(stretch, range, STRETCH) {
        bool is_whole_words = stretch.begin % WORD == 0 && stretch.end % WORD == 0;
        if (is_whole_words && !differ(self->cache, self->synced, stretch) &&
            !has_words_from_cpu(self, stretch))
            continue;
        FOR_EACH_PIECE(word, stretch, WORD) {
            bool *from_cpu = &self->from_cpu[word.begin / WORD];
            if (!*from_cpu && word.end - word.begin == WORD && !differ(self->cache, self->synced, word))
                continue;
            *from_cpu = true;
            copy(self->synced, self->cache, word);
            copy(self->real, self->synced, word);
        }
    }
}

void shadow_invalidate(const shadow *self, byte_range range) {
    FOR_EACH_PIECE(stretch, range, STRETCH) {
        if (!differ(self->real, self->synced, stretch)) continue;
        FOR_EACH_PIECE(word, stretch, WORD) {
            if (!differ(self->real, self->synced, word)) continue;
            if (self->from_cpu[word.begin / WORD]) self->from_cpu[word.begin / WORD] = false;
            copy(self->synced, self->real, word);
            copy(self->cache, self->synced, word);
        }
    }
}

byte_range shadow_find_unflushed(const shadow *self, byte_range range) {
    FOR_EACH_PIECE(stretch, range, STRETCH) {
        if (!differ(self->cache, self->synced, stretch)) continue;
        byte_range found = {stretch.begin, stretch.begin};
        while (found.begin < stretch.end && self->cache[found.begin] == self->synced[found.begin])
            found.begin++;
        for (found.end = found.begin;
             found.end < stretch.end && self->cache[found.end] != self->synced[found.end];)
            found.end++;
        return found;
    }
    return (byte_range){0};
}
