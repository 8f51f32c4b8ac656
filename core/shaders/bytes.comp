// Sums, verifies, fills or copies a list of pieces of buffers, of any size and alignment. Each group takes one piece.
#version 460
#extension GL_GOOGLE_include_directive : require
#if defined(VARIANT_8bit)
#extension GL_EXT_shader_8bit_storage : require
#endif
#include "pattern.glsl"

// piece and its `buffer`, in gpu/kernels.h.
struct Piece {
    uint size, key, first_word, first_byte;
    uvec2 address, destination;
    uint stored_bits, pattern_bits, set_bits, unused; // word_masks, in gpu/format.h
};

layout(buffer_reference, buffer_reference_align = 16) readonly buffer Pieces { Piece at[]; };
layout(buffer_reference, buffer_reference_align = 16) buffer Quads { uvec4 at[]; };

#if defined(VARIANT_8bit)
layout(buffer_reference, buffer_reference_align = 1) buffer Bytes { uint8_t at[]; };

uint load_byte(uvec2 address, uint offset) {
    return uint(Bytes(address).at[offset]);
}

void store_byte(uvec2 address, uint offset, uint value) {
    Bytes(address).at[offset] = uint8_t(value);
}
#else
// Without 8-bit storage, a byte is reached through its word. On such a device every VkBuffer ends on a word.
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
#define WORD_OF(address, offset) Words(uvec2(address.x & ~3u, address.y)).at[(address.x % 4 + offset) / 4]
#define SHIFT_OF(address, offset) ((address.x + offset) % 4 * 8)

uint load_byte(uvec2 address, uint offset) {
    return WORD_OF(address, offset) >> SHIFT_OF(address, offset) & 0xff;
}

// The word's other bytes may be another invocation's to write, so they are left alone by an atomic.
void store_byte(uvec2 address, uint offset, uint value) {
    atomicXor(WORD_OF(address, offset), (load_byte(address, offset) ^ value) << SHIFT_OF(address, offset));
}
#endif

// The sum, or the offset of the first wrong byte.
uint outcome;

uvec4 pattern_of(Piece piece, uint offset) {
    return at_position(uvec4(piece.key), piece.first_word + offset / 4) & piece.pattern_bits | piece.set_bits;
}

uvec4 load_quad(Piece piece, uint quad) {
    return Quads(piece.address).at[quad] & piece.stored_bits;
}

// The slow way, for a piece that is not aligned and for the end of one that is. An invocation takes four bytes.
void by_bytes(Piece piece, uint begin) {
    for (uint offset = begin + 4 * INVOCATION; offset < piece.size; offset += 4 * GROUP_SIZE) {
        uint count = min(4, piece.size - offset), word = 0, expected = pattern_of(piece, offset).x;
#if defined(VARIANT_fill)
        for (uint i = 0; i < count; i++)
            store_byte(piece.address, offset + i, expected >> 8 * i & 0xff);
#elif defined(VARIANT_copy)
        for (uint i = 0; i < count; i++)
            store_byte(piece.destination, offset + i, load_byte(piece.address, offset + i));
#else
        for (uint i = 0; i < count; i++)
            word |= load_byte(piece.address, offset + i) << 8 * i;
        word &= piece.stored_bits;
#endif
#if defined(VARIANT_sum)
        outcome += at_position(uvec4(word), piece.first_word + offset / 4).x;
#elif defined(VARIANT_verify)
        uint wrong = (word ^ expected) & 0xffffffffu >> 8 * (4 - count);
        outcome = min(outcome, first_nonzero_byte(uvec4(wrong, 0, 0, 0), offset));
#endif
    }
}

// The fast way, 16 bytes at a time. When verifying, it says only whether any differ from the pattern.
bool by_quads(Piece piece, uint count) {
    uvec4 differences = uvec4(0);
    for (uint quad = INVOCATION; quad < count; quad += GROUP_SIZE) {
#if defined(VARIANT_fill)
        Quads(piece.address).at[quad] = pattern_of(piece, 16 * quad);
#elif defined(VARIANT_copy)
        Quads(piece.destination).at[quad] = Quads(piece.address).at[quad];
#elif defined(VARIANT_verify)
        differences |= load_quad(piece, quad) ^ pattern_of(piece, 16 * quad);
#else
        outcome += total(at_position(load_quad(piece, quad), piece.first_word + 4 * quad));
#endif
    }
    return differences != uvec4(0);
}

// Only a corrupted buffer pays for finding the byte.
void locate_difference(Piece piece, uint count) {
    for (uint quad = INVOCATION; quad < count; quad += GROUP_SIZE)
        outcome = min(outcome, first_nonzero_byte(load_quad(piece, quad) ^ pattern_of(piece, 16 * quad), 16 * quad));
}

void main() {
    Piece piece = Pieces(arguments.pieces).at[GROUP];
    uint quads = (piece.address.x | piece.destination.x) % 16 == 0 ? piece.size / 16 : 0;
#if defined(VARIANT_verify)
    outcome = NO_DIFFERENCE;
#else
    outcome = 0;
#endif
    bool differs = by_quads(piece, quads);
    by_bytes(piece, 16 * quads);
#if defined(VARIANT_sum)
    report(outcome, false);
#elif defined(VARIANT_verify)
    if (differs) locate_difference(piece, quads);
    report(outcome, true);
#endif
}
