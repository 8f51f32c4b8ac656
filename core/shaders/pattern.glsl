// What every kernel shares: its arguments, the pattern and checksum of gpu/pattern.c, and a group's report.
// An address is a uvec2, as shaderInt64 is an optional feature.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_samplerless_texture_functions : require

// In the vertex and fragment stages, a group is one point of a draw, and has a single invocation.
#if defined(VARIANT_vertex) || defined(VARIANT_fragment)
#define IN_A_DRAW
#define INVOCATION 0u
#define GROUP_SIZE 1u
#else
layout(local_size_x_id = 0) in;
#define GROUP gl_WorkGroupID.x
#define INVOCATION gl_LocalInvocationID.x
#define GROUP_SIZE gl_WorkGroupSize.x
#endif

#if defined(VARIANT_vertex)
#define GROUP uint(gl_VertexIndex)
#elif defined(VARIANT_fragment)
layout(location = 0) flat in uint point;
#define GROUP point
#endif

layout(buffer_reference, buffer_reference_align = 4) writeonly buffer Reports { uint of_group[]; };

// kernel_arguments, in gpu/kernels.h.
layout(push_constant) uniform Arguments {
    Reports reports;
    uvec2 pieces;
    uint count, per_group, first, key;
    uint width, height, samples, unused;
    vec4 expected, tolerance;
} arguments;

const uint NO_DIFFERENCE = 0xffffffffu;

// Mixes four consecutive words with their positions. With the key for each word, this is the pattern. With the
// contents, it gives the terms of the checksum.
uvec4 at_position(uvec4 words, uint first_word) {
    words += (first_word + uvec4(0, 1, 2, 3)) * 0x9e3779b1u;
    words = (words ^ words >> 16) * 0x7feb352du;
    words = (words ^ words >> 15) * 0x846ca68bu;
    return words ^ words >> 16;
}

// The pattern's bits for a texel of 1, 2, 4, 8 or 16 bytes, which starts `offset` bytes after a word. Only the first
// `bytes` of the result are the texel's.
uvec4 pattern_of_texel(uint key, uint first_word, uint offset, uint bytes) {
    uvec4 words = at_position(uvec4(key), first_word + offset / 4);
    if (bytes < 4) words.x = bitfieldExtract(words.x, int(offset % 4 * 8), int(bytes * 8));
    return words;
}

// The offset of the first byte that is not zero, or NO_DIFFERENCE. The words start at `offset`.
uint first_nonzero_byte(uvec4 words, uint offset) {
    for (uint i = 0; i < 4; i++)
        if (words[i] != 0) return offset + 4 * i + findLSB(words[i]) / 8;
    return NO_DIFFERENCE;
}

uint total(uvec4 terms) {
    return terms.x + terms.y + terms.z + terms.w;
}

// Loops over this invocation's share of `count` items. A group takes `per_group` consecutive ones, and neighbouring
// invocations take neighbouring items.
#define FOR_EACH_ITEM(i)                                                                                     \
    for (uint i = GROUP * arguments.per_group + INVOCATION,                                                  \
              end = min(arguments.count, (GROUP + 1) * arguments.per_group);                                 \
         i < end; i += GROUP_SIZE)

#if defined(IN_A_DRAW)
void report(uint value, bool least) {
    arguments.reports.of_group[GROUP] = value;
#if defined(VARIANT_vertex)
    gl_Position = vec4(0, 0, 0, 1);
    gl_PointSize = 1;
#endif
}
#else
shared uint gathered;

// Reports the sum of the group's values, or the least of them. The group makes one plain store, because the reports
// lie in host memory, where atomics are slow.
void report(uint value, bool least) {
    if (gl_LocalInvocationID.x == 0) gathered = least ? NO_DIFFERENCE : 0;
    barrier();
    if (!least) {
        atomicAdd(gathered, value);
    } else if (value != NO_DIFFERENCE) {
        atomicMin(gathered, value);
    }
    barrier();
    if (gl_LocalInvocationID.x == 0) arguments.reports.of_group[gl_WorkGroupID.x] = gathered;
}
#endif
