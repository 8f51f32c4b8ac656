#version 450

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer Positions { vec2 positions[]; };
layout(binding = 1) writeonly buffer Canvas { uint pixels[]; };
layout(push_constant) uniform Frame { uint slot; };

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy, size = gl_NumWorkGroups.xy * gl_WorkGroupSize.xy;
    bool is_ball = distance(vec2(pixel) / vec2(size), positions[slot]) < 0.1;
    pixels[pixel.y * size.x + pixel.x] = is_ball ? 0xffffc040u : 0xff203040u;
}
