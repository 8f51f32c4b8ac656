// Sums, verifies, fills or copies the exact bits of a list of pieces of 2D textures. Each group takes one piece, which
// is a run of texels in one subresource, counted row by row.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "pattern.glsl"
#include "texel_types.glsl"

// piece and its `texture`, in gpu/kernels.h.
struct Piece {
    uint size, key, first_word, first_byte;
    uint slot, mip, layer, width;
    uint first_texel, texel_bytes, component_bits, component_shifts;
};

layout(buffer_reference, buffer_reference_align = 16) readonly buffer Pieces { Piece at[]; };

// There is one slot on a device that cannot index an array of images, and the index is then a constant.
layout(constant_id = 1) const uint SLOTS = 1;
#define IN_SLOT(images, piece) images[SLOTS > 1 ? piece.slot : 0]

#if !defined(VARIANT_fill)
layout(binding = 0) uniform TYPED(texture2DArray) sources[SLOTS];
#endif
#if defined(VARIANT_fill) || defined(VARIANT_copy)
layout(binding = 1, STORAGE_FORMAT) writeonly uniform uimage2DArray targets[SLOTS];
#endif

#if defined(VARIANT_sum) || defined(VARIANT_verify)
uvec4 four_bytes(uint word) {
    return uvec4(word) >> uvec4(0, 8, 16, 24) & 0xff;
}

// Packs the components that a fetch has unpacked, which gives the texel as a copy to a buffer would write it.
uvec4 load_bits(Piece piece, ivec3 at) {
    uvec4 bits = four_bytes(piece.component_bits);
    uvec4 largest = mix((uvec4(1) << (bits & 31)) - 1, uvec4(0xffffffffu), equal(bits, uvec4(32)));
    TYPED(vec4) texel = texelFetch(IN_SLOT(sources, piece), at, int(piece.mip));
#if defined(VARIANT_float)
    uvec4 components = uvec4(texel * vec4(largest) + 0.5);
#else
    uvec4 components = uvec4(texel) & largest;
#endif
    if (bits.r == 32) return components;
    components <<= four_bytes(piece.component_shifts) & 31;
    uvec2 words = uvec2(components.r | components.g, components.b | components.a);
    return piece.texel_bytes == 8 ? uvec4(words, 0, 0) : uvec4(words.x | words.y, 0, 0, 0);
}
#endif

// The sum, or the offset of the first wrong byte.
uint outcome;

// An invocation takes `bytes` at a time, which are `texels` neighbours in a row. Both are constants in each call, so
// that the compiler works out only as many words as there are.
void visit_texels(Piece piece, uint bytes, uint texels) {
    uvec4 used_words = mix(uvec4(0), uvec4(0xffffffffu), lessThan(uvec4(0, 4, 8, 12), uvec4(bytes)));
    // Stepping through the rows saves a division for each texel.
    uint first = piece.first_texel + gl_LocalInvocationID.x * texels, stride = gl_WorkGroupSize.x * texels;
    ivec3 at = ivec3(first % piece.width, first / piece.width, piece.layer);
    ivec2 step = ivec2(stride % piece.width, stride / piece.width);

    for (uint offset = gl_LocalInvocationID.x * bytes; offset < piece.size; offset += gl_WorkGroupSize.x * bytes) {
        uvec4 expected = pattern_of_texel(piece.key, piece.first_word, piece.first_byte + offset, bytes);
#if defined(VARIANT_fill)
        imageStore(IN_SLOT(targets, piece), at, expected);
#elif defined(VARIANT_copy)
        imageStore(IN_SLOT(targets, piece), at, texelFetch(IN_SLOT(sources, piece), at, int(piece.mip)));
#else
        uvec4 found = load_bits(piece, at);
        for (uint i = 1; i < texels; i++)
            found.x |= load_bits(piece, at + ivec3(i, 0, 0)).x << i * 32 / texels;
#endif
#if defined(VARIANT_sum)
        outcome += total(at_position(found, piece.first_word + offset / 4) & used_words);
#elif defined(VARIANT_verify)
        uvec4 wrong = (found ^ expected) & used_words;
        if (wrong != uvec4(0)) outcome = min(outcome, first_nonzero_byte(wrong, offset));
#endif
        at.xy += step;
        if (at.x >= piece.width) at.xy += ivec2(-piece.width, 1);
    }
}

void main() {
    Piece piece = Pieces(arguments.pieces).at[gl_WorkGroupID.x];
#if defined(TEXEL_BYTES)
    visit_texels(piece, TEXEL_BYTES, 1);
#else
#if defined(VARIANT_verify)
    const bool verifying = true;
#else
    const bool verifying = false;
#endif
    outcome = verifying ? NO_DIFFERENCE : 0;
    // Small texels are read a word at a time where the rows allow it, as the pattern is then worked out less often.
    bool rows_are_words = piece.first_byte == 0 && piece.width * piece.texel_bytes % 4 == 0;
    switch (piece.texel_bytes) {
    case 1: rows_are_words ? visit_texels(piece, 4, 4) : visit_texels(piece, 1, 1); break;
    case 2: rows_are_words ? visit_texels(piece, 4, 2) : visit_texels(piece, 2, 1); break;
    case 4: visit_texels(piece, 4, 1); break;
    case 8: visit_texels(piece, 8, 1); break;
    default: visit_texels(piece, 16, 1);
    }
    report(outcome, verifying);
#endif
}
