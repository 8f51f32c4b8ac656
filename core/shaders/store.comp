// Writes the pattern's exact bits into one mip, through an integer view of the same texel size.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "pattern.glsl"

#if defined(VARIANT_1d)
layout(binding = 0) writeonly uniform uimage1DArray target;
#define COORDINATE(at) at.xz
#elif defined(VARIANT_2d)
layout(binding = 0) writeonly uniform uimage2DArray target;
#define COORDINATE(at) at
#else
layout(binding = 0) writeonly uniform uimage3D target;
#define COORDINATE(at) at
#endif

void main() {
    uint width = arguments.extent.x, height = arguments.extent.y, bytes = arguments.extent.w;
    FOR_EACH_ITEM(i) {
        uint texel = arguments.first + i;
        uvec4 bits = at_position(uvec4(arguments.key), bytes >= 4 ? texel * (bytes / 4) : texel / (4 / bytes));
        if (bytes < 4) bits.x = bitfieldExtract(bits.x, int(texel * bytes % 4 * 8), int(bytes * 8));
        ivec3 at = ivec3(i % width, i / width % height, i / width / height);
        imageStore(target, COORDINATE(at), bits);
    }
}
