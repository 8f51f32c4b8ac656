// Draws one point for each group of a kernel that runs as a fragment shader. All fall on the one pixel there is.
#version 460

layout(location = 0) flat out uint group;

void main() {
    group = gl_VertexIndex;
    gl_Position = vec4(0, 0, 0, 1);
    gl_PointSize = 1;
}
