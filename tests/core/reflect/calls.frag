// A tree of 2^30 calls that each pass an image on.
#version 460
layout(binding = 0) uniform sampler2D image;
layout(location = 0) out vec4 color;
#define TWICE(name, callee) void name(sampler2D s) { callee(s); callee(s); }
#define FIVE_LEVELS(name, callee) \
    TWICE(name##1, callee) TWICE(name##2, name##1) TWICE(name##3, name##2) TWICE(name##4, name##3) TWICE(name, name##4)
void leaf(sampler2D s) { color += texture(s, vec2(0)); }
FIVE_LEVELS(a, leaf) FIVE_LEVELS(b, a) FIVE_LEVELS(c, b) FIVE_LEVELS(d, c) FIVE_LEVELS(e, d) FIVE_LEVELS(f, e)
void main() { f(image); }
