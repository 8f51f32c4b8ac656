// Each kind of member, at fixed offsets.
#version 460
struct Light { vec3 color; vec2 range; };
layout(binding = 0) uniform Block {
    vec3 direction;               // 0
    vec4 tint;                    // 16
    mat3 normal;                  // 32
    layout(row_major) mat4 rows;  // 80
    layout(row_major) mat2x3 odd; // 144
    float weights[3];             // 192
    Light lights[2];              // 240
    vec4 unused;                  // 304
} u;
layout(binding = 1) uniform Unused { vec4 value; } unused;
layout(set = 1, binding = 2) buffer Copy { Light light; float weights[3]; mat3 normal; } copy;
void main() {
    copy.light = u.lights[1];
    copy.weights = u.weights;
    copy.normal = u.normal;
    gl_Position = vec4(u.direction + u.odd * vec2(gl_VertexIndex), u.tint.z) + u.rows[1];
}
