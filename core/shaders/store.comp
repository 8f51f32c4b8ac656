// Writes the pattern's exact bits into one mip, through an integer view of the same texel size.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "pattern.glsl"
#include "texel_types.glsl"

#if defined(VARIANT_1d)
layout(binding = 0, STORAGE_FORMAT) writeonly uniform uimage1DArray target;
#define COORDINATE(at) at.xz
#elif defined(VARIANT_2d)
layout(binding = 0, STORAGE_FORMAT) writeonly uniform uimage2DArray target;
#define COORDINATE(at) at
#else
layout(binding = 0, STORAGE_FORMAT) writeonly uniform uimage3D target;
#define COORDINATE(at) at
#endif

void main() {
    uint width = arguments.width, height = arguments.height;
    FOR_EACH_ITEM(i) {
        // Four texels are a whole number of words, and counting in those keeps the offset within 32 bits.
        uint texel = arguments.first + i;
        uvec4 bits = pattern_of_texel(arguments.key, texel / 4 * TEXEL_BYTES, texel % 4 * TEXEL_BYTES, TEXEL_BYTES);
        ivec3 at = ivec3(i % width, i / width % height, i / width / height);
        imageStore(target, COORDINATE(at), bits);
    }
}
