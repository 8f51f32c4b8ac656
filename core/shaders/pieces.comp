// Sums, verifies, fills or copies a list of buffer ranges of any size and alignment, one to a group.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_8bit_storage : require
#include "pattern.glsl"

// piece, in kernels.h.
struct Piece {
    uvec2 address, destination;
    uint size, first_word, key, unused;
};

layout(buffer_reference, buffer_reference_align = 16) readonly buffer Pieces { Piece at[]; };
layout(buffer_reference, buffer_reference_align = 16) buffer Quads { uvec4 at[]; };
layout(buffer_reference, buffer_reference_align = 1) buffer Bytes { uint8_t at[]; };

// The sum, or the offset of the first wrong byte.
uint outcome;

uvec4 pattern_of(Piece piece, uint offset) {
    return at_position(uvec4(piece.key), piece.first_word + offset / 4);
}

// Any size and alignment, a word to an invocation.
void by_bytes(Piece piece, uint begin) {
    for (uint offset = begin + 4 * gl_LocalInvocationID.x; offset < piece.size; offset += 4 * gl_WorkGroupSize.x) {
        uint word = 0, expected = pattern_of(piece, offset).x;
        for (uint i = 0; i < min(4, piece.size - offset); i++) {
#if defined(VARIANT_fill)
            Bytes(piece.address).at[offset + i] = uint8_t(expected >> 8 * i);
#else
            uint found = uint(Bytes(piece.address).at[offset + i]);
#endif
#if defined(VARIANT_copy)
            Bytes(piece.destination).at[offset + i] = uint8_t(found);
#elif defined(VARIANT_verify)
            if (found != (expected >> 8 * i & 0xff)) outcome = min(outcome, offset + i);
#elif defined(VARIANT_sum)
            word |= found << 8 * i;
#endif
        }
#if defined(VARIANT_sum)
        outcome += at_position(uvec4(word), piece.first_word + offset / 4).x;
#endif
    }
}

// Gives whether a quad differs from the pattern.
bool by_quads(Piece piece, uint count) {
    uvec4 differences = uvec4(0);
    for (uint quad = gl_LocalInvocationID.x; quad < count; quad += gl_WorkGroupSize.x) {
#if defined(VARIANT_fill)
        Quads(piece.address).at[quad] = pattern_of(piece, 16 * quad);
#elif defined(VARIANT_copy)
        Quads(piece.destination).at[quad] = Quads(piece.address).at[quad];
#elif defined(VARIANT_verify)
        differences |= Quads(piece.address).at[quad] ^ pattern_of(piece, 16 * quad);
#else
        outcome += total(at_position(Quads(piece.address).at[quad], piece.first_word + 4 * quad));
#endif
    }
    return differences != uvec4(0);
}

// Only a corrupted buffer pays for finding the byte.
void locate_difference(Piece piece, uint count) {
    for (uint quad = gl_LocalInvocationID.x; quad < count; quad += gl_WorkGroupSize.x) {
        uvec4 wrong = Quads(piece.address).at[quad] ^ pattern_of(piece, 16 * quad);
        for (uint i = 0; i < 4; i++)
            if (wrong[i] != 0) outcome = min(outcome, 16 * quad + 4 * i + findLSB(wrong[i]) / 8);
    }
}

void main() {
    Piece piece = Pieces(arguments.pieces).at[gl_WorkGroupID.x];
    uint quads = ((piece.address.x | piece.destination.x) & 15) == 0 ? piece.size / 16 : 0;
#if defined(VARIANT_verify)
    outcome = NOTHING;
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
