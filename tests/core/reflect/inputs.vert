// Inputs that take one Location or several.
#version 460
layout(location = 0) in vec4 position;
layout(location = 1) in vec4 unused;
layout(location = 2) in mat2 transform;
layout(location = 4) in dvec4 wide;
layout(location = 6) in float weights[2];
layout(location = 8) in vec4 sometimes;
void main() {
    gl_Position = vec4(transform * position.xy, wide.w, weights[1]);
    if (gl_VertexIndex == 1) gl_Position += sometimes;
}
