// Each binding is written at one place in the flow of control.
#version 460
layout(binding = 0) buffer Branch { uint value; } branch;
layout(binding = 1) buffer AfterBranch { uint value; } after_branch;
layout(binding = 2) buffer Loop { uint count, value; } loop;
layout(binding = 3) buffer AfterLoop { uint value; } after_loop;
layout(binding = 4) buffer Callee { uint before, after; } callee;
layout(binding = 5) buffer AfterCall { uint value; } after_call;
layout(binding = 6) buffer AfterReturn { uint value; } after_return;
layout(binding = 7) buffer CalledInBranch { uint value; } called_in_branch;
void may_return(uint id) {
    callee.before = 1;
    if (id == 3) return;
    callee.after = 1;
}
void in_branch() { called_in_branch.value = 1; }
void main() {
    uint id = gl_GlobalInvocationID.x;
    if (id == 1) branch.value = 1; else in_branch();
    after_branch.value = 1;
    for (uint i = 0; i < loop.count; i++) loop.value = i;
    after_loop.value = 1;
    may_return(id);
    after_call.value = 1;
    for (uint i = 0; i < id; i++) if (i * i == id) return;
    after_return.value = 1;
}
