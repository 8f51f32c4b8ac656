#version 460

layout(set = 0, binding = 0, std430) readonly buffer Slot { uvec4 value; } table[8];
layout(set = 0, binding = 1, std430) buffer Result { uvec4 value; } result;
layout(push_constant) uniform Arguments { layout(offset = 8) uint index; } arguments;

void main() {
    result.value = table[arguments.index].value;
}
