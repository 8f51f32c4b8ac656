// A read through a device address that a block holds.
#version 460
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; uint value; };
layout(binding = 0) buffer Root { Node first; uint value; } root;
void main() { root.value = root.first.next.value; }
