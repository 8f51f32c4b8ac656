// What every kernel shares: its arguments, the pattern and checksum of transfer/pattern.c, and a group's report.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_samplerless_texture_functions : require

layout(local_size_x_id = 0) in;

layout(buffer_reference, buffer_reference_align = 4) writeonly buffer Reports { uint of_group[]; };

// kernel_arguments, in kernels.h.
layout(push_constant) uniform Arguments {
    Reports reports;
    uvec2 pieces;
    uint count, per_group, first, key;
    uvec4 extent;
    vec4 expected, tolerance;
} arguments;

const uint NOTHING = 0xffffffffu;

uvec4 at_position(uvec4 words, uint first) {
    words += (first + uvec4(0, 1, 2, 3)) * 0x9e3779b1u;
    words = (words ^ words >> 16) * 0x7feb352du;
    words = (words ^ words >> 15) * 0x846ca68bu;
    return words ^ words >> 16;
}

uint total(uvec4 terms) {
    return terms.x + terms.y + terms.z + terms.w;
}

// This invocation's share of `count` items: the group's are consecutive, and so are its neighbours'.
#define FOR_EACH_ITEM(i)                                                                                     \
    for (uint i = gl_WorkGroupID.x * arguments.per_group + gl_LocalInvocationID.x,                           \
              end = min(arguments.count, (gl_WorkGroupID.x + 1) * arguments.per_group);                      \
         i < end; i += gl_WorkGroupSize.x)

shared uint gathered;

// One plain store a group: the reports lie in host memory, where atomics are slow.
void report(uint value, bool least) {
    if (gl_LocalInvocationID.x == 0) gathered = least ? NOTHING : 0;
    barrier();
    if (!least) {
        atomicAdd(gathered, value);
    } else if (value != NOTHING) {
        atomicMin(gathered, value);
    }
    barrier();
    if (gl_LocalInvocationID.x == 0) arguments.reports.of_group[gl_WorkGroupID.x] = gathered;
}
