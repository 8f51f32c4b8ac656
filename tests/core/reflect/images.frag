// Images through parameters, separate samplers, queries and atomics.
#version 460
layout(binding = 0) uniform sampler2D always;
layout(binding = 1) uniform sampler2D sometimes;
layout(binding = 2) uniform texture2D separate[3];
layout(binding = 3) uniform sampler filtering;
layout(binding = 4) uniform sampler2D measured;
layout(binding = 5, rgba8) uniform image2D written;
layout(binding = 6, r32ui) uniform uimage2D counted;
layout(binding = 7) uniform samplerBuffer texels;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
vec4 look_up(sampler2D image) { return texture(image, uv); }
void main() {
    color = look_up(always) + texture(sampler2D(separate[1], filtering), uv);
    if (uv.x > 0) color += look_up(sometimes);
    imageStore(written, textureSize(measured, 0), texelFetch(texels, 0));
    imageAtomicAdd(counted, ivec2(0), 1);
}
