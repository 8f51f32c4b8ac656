// Sums a buffer through each kind of descriptor, or writes the pattern through a storage one, 16 bytes at a time.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "pattern.glsl"

#if defined(VARIANT_storage)
layout(binding = 0) readonly buffer Source { uvec4 quads[]; };
#define LOAD(i) quads[i]
#elif defined(VARIANT_uniform)
layout(binding = 0) uniform Source { uvec4 quads[1024]; }; // UNIFORM_CHUNK, in gpu/kernels.h
#define LOAD(i) quads[i]
#elif defined(VARIANT_texel)
layout(binding = 0) uniform utextureBuffer quads;
#define LOAD(i) texelFetch(quads, int(i))
#else
layout(binding = 0) writeonly buffer Target { uvec4 quads[]; };
#endif

void main() {
#if defined(VARIANT_write)
    FOR_EACH_ITEM(i) quads[i] = at_position(uvec4(arguments.key), arguments.first + 4 * i);
#else
    uint sum = 0;
    FOR_EACH_ITEM(i) sum += total(at_position(LOAD(i), arguments.first + 4 * i));
    report(sum, false);
#endif
}
