// Sums the decoded texels of one mip. With a key, it finds instead the first that is not `expected`.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "pattern.glsl"
#include "texel_types.glsl"

#if defined(VARIANT_float)
#define BITS(texel) floatBitsToUint(texel)
#else
#define BITS(texel) uvec4(texel)
#endif

#if defined(VARIANT_1d)
layout(binding = 0) uniform TYPED(texture1DArray) source;
#define FETCH(at, sample_index) texelFetch(source, at.xz, 0)
#elif defined(VARIANT_2d)
layout(binding = 0) uniform TYPED(texture2DArray) source;
#define FETCH(at, sample_index) texelFetch(source, at, 0)
#elif defined(VARIANT_3d)
layout(binding = 0) uniform TYPED(texture3D) source;
#define FETCH(at, sample_index) texelFetch(source, at, 0)
#else
layout(binding = 0) uniform TYPED(texture2DMSArray) source;
#define FETCH(at, sample_index) texelFetch(source, at, int(sample_index))
#endif

void main() {
    uint width = arguments.width, height = arguments.height, samples = arguments.samples;
    uint sum = 0, first_wrong = NO_DIFFERENCE;
    FOR_EACH_ITEM(i) {
        uint pixel = i / samples;
        ivec3 at = ivec3(pixel % width, pixel / width % height, pixel / width / height);
        TYPED(vec4) texel = FETCH(at, i % samples);
        sum += total(at_position(BITS(texel), 4 * (arguments.first + i)));
        if (!all(lessThanEqual(abs(vec4(texel) - arguments.expected), arguments.tolerance)))
            first_wrong = min(first_wrong, i);
    }
    report(arguments.key != 0 ? first_wrong : sum, arguments.key != 0);
}
