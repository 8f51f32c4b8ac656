// Sums, verifies, fills or copies a list of buffer ranges of any size and alignment, one to a group.
#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_shader_8bit_storage : require
#include "pattern.glsl"

// piece, in kernels.h.
struct Piece {
    uint64_t address, destination;
    uint size, first_word, key, unused;
};

layout(buffer_reference, buffer_reference_align = 16) readonly buffer Pieces { Piece at[]; };
layout(buffer_reference, buffer_reference_align = 16) buffer Quads { uvec4 at[]; };
layout(buffer_reference, buffer_reference_align = 1) buffer Bytes { uint8_t at[]; };

uint outcome;

// Works on the first `size` bytes of up to four words; the rest of them are zero.
void inspect(Piece piece, uvec4 words, uint offset, uint size) {
    uvec4 held = clamp(ivec4(size) - ivec4(0, 4, 8, 12), 0, 4);
#if defined(VARIANT_sum)
    outcome += total(at_position(words, piece.first_word + offset / 4) * min(held, 1));
#elif defined(VARIANT_verify)
    uvec4 wrong = words ^ at_position(uvec4(piece.key), piece.first_word + offset / 4);
    if (wrong == uvec4(0)) return;
    for (uint i = 0; i < 4; i++) {
        uint first = findLSB(wrong[i]) / 8;
        if (wrong[i] != 0 && first < held[i]) outcome = min(outcome, offset + 4 * i + first);
    }
#endif
}

void whole_quad(Piece piece, uint quad) {
#if defined(VARIANT_fill)
    Quads(piece.address).at[quad] = at_position(uvec4(piece.key), piece.first_word + 4 * quad);
#elif defined(VARIANT_copy)
    Quads(piece.destination).at[quad] = Quads(piece.address).at[quad];
#else
    inspect(piece, Quads(piece.address).at[quad], 16 * quad, 16);
#endif
}

void loose_word(Piece piece, uint offset) {
    uint size = min(4, piece.size - offset), word = 0;
    for (uint i = 0; i < size; i++) {
#if defined(VARIANT_fill)
        Bytes(piece.address).at[offset + i] = uint8_t(at_position(uvec4(piece.key), piece.first_word + offset / 4).x >> 8 * i);
#elif defined(VARIANT_copy)
        Bytes(piece.destination).at[offset + i] = uint8_t(uint(Bytes(piece.address).at[offset + i]));
#else
        word |= uint(Bytes(piece.address).at[offset + i]) << 8 * i;
#endif
    }
    inspect(piece, uvec4(word, 0, 0, 0), offset, size);
}

void main() {
    Piece piece = Pieces(arguments.pieces).at[gl_WorkGroupID.x];
#if defined(VARIANT_verify)
    outcome = NOTHING;
#else
    outcome = 0;
#endif
    uint quads = (uint(piece.address | piece.destination) & 15) == 0 ? piece.size / 16 : 0;
    for (uint quad = gl_LocalInvocationID.x; quad < quads; quad += gl_WorkGroupSize.x)
        whole_quad(piece, quad);
    for (uint offset = 16 * quads + 4 * gl_LocalInvocationID.x; offset < piece.size; offset += 4 * gl_WorkGroupSize.x)
        loose_word(piece, offset);
#if defined(VARIANT_sum)
    report(outcome, false);
#elif defined(VARIANT_verify)
    report(outcome, true);
#endif
}
