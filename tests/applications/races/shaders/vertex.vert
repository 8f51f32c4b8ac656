#version 460
#extension GL_GOOGLE_include_directive : require
#include "bindings.glsl"

layout(location = 0) in uvec2 of_vertex;
layout(location = 1) in uint of_instance;

void main() {
    uvec4 used = constants.used;
    uint sum = of_vertex.x + of_vertex.y + of_instance + used.x + used.y + used.z + used.w;
#if defined(VARIANT_quiet)
    // The point is outside the view, so that a frame's time is that of its commands.
    gl_Position = vec4(2 + float(sum), 0, 0, 1);
#else
    // A driver may shade a vertex twice, which leaves a maximum as it is.
    atomicMax(result.words[(gl_VertexIndex + 16 * gl_InstanceIndex) % 64], sum);
    gl_Position = vec4(0, 0, 0, 1);
#endif
    gl_PointSize = 1;
}
