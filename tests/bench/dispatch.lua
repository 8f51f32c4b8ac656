-- What a dispatch of a user's shader costs the host, beside a cmd:write of the same set.
local bench = require "tests.bench.lib.bench"
local churn = require "vkchurn"

local ROUNDS, LISTS, COMMANDS, NS = 15, 10, 500, 1e9

local HEADER = [[
#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 16) in;
layout(buffer_reference, std430) buffer Far { uint far[]; };
]]

local dev = churn.open()

local function buffer()
  return dev:buffer { size = 64, usage = { "storage" } }
end

local function texture()
  return dev:texture { width = 4, height = 4, format = "r32_uint", usage = { "storage" } }
end

-- Gives a measure for bench.best: the time to record and to submit one command. The clock is stopped while the device
-- works, since a CPU device's threads would count as the process's time.
local function cost(record, sets)
  return function()
    local least = math.huge
    for _ = 1, LISTS do
      local fence
      local seconds = bench.wall(function()
        local cmd = dev.compute:commands()
        for _, set in ipairs(sets) do
          record(cmd, set)
        end
        fence = cmd:submit()
      end)
      least = math.min(least, seconds)
      dev.compute:wait(fence)
    end
    return least / #sets * NS
  end
end

local function row(what, source, make_entries, options)
  local shader, sets = dev:shader { glsl = HEADER .. source }, {}
  local options_of = {}
  for i = 1, COMMANDS do
    local entries = make_entries()
    sets[i] = dev:descriptor_set(entries)
    options_of[sets[i]] = options(entries)
  end
  local dispatch, write = bench.best(
    ROUNDS,
    cost(function(cmd, set)
      cmd:dispatch(shader, set, options_of[set])
    end, sets),
    cost(function(cmd, set)
      cmd:write(set, 1)
    end, sets)
  )
  bench.row { what = what, ours = dispatch, other = write, unit = "ns", at_most = 2 }
end

local function one_buffer()
  return { buffer() }
end

local function two_numbers()
  return { groups = { 1, 1 }, push = { 3, 0.5 } }
end

bench.section(("Recording and submitting a dispatch, in lists of %d"):format(COMMANDS), "cmd:write")
row(
  "it writes a buffer",
  "layout(binding = 0) buffer B { uint b[]; }; void main() { b[gl_LocalInvocationIndex] = 1; }",
  one_buffer,
  function() end
)
row(
  "it changes a buffer, with groups and two numbers",
  [[layout(binding = 0) buffer B { float b[]; }; layout(push_constant) uniform P { int n; float x; };
    void main() { b[gl_LocalInvocationIndex] += n * x; }]],
  one_buffer,
  two_numbers
)
row(
  "it changes a buffer by address",
  "layout(push_constant) uniform P { int n; float x; Far p; }; void main() { p.far[gl_LocalInvocationIndex] += n; }",
  one_buffer,
  function(entries)
    return { groups = { 1, 1 }, push = { 3, 0.5, entries[1] } }
  end
)
row(
  "it reads two buffers, and writes a texture",
  [[layout(binding = 0) buffer A { uint a[]; }; layout(binding = 1) buffer B { uint b[]; };
    layout(binding = 2, r32ui) uniform uimage2D image; layout(push_constant) uniform P { int n; float x; };
    void main() { uint i = gl_LocalInvocationIndex; imageStore(image, ivec2(i % 4, i / 4), uvec4(a[i] + b[i] + n)); }]],
  function()
    return { buffer(), buffer(), texture() }
  end,
  two_numbers
)
dev:close()
