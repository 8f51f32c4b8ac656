-- dev:shader and cmd:dispatch: what is refused, and what the checker makes of a shader's accesses.
-- scenarios/resources/shaders.lua checks the bytes.
local Suite = require "tests.support.suite"
local churn = require "vkchurn"
local command = require "tests.support.command"
local shader_module = require "vkchurn.device.shader"

local VERSION = "#version 460\n#extension GL_EXT_buffer_reference : require\n"
local USAGE = { "storage", "uniform", "transfer_src", "transfer_dst" }

-- Each compilation takes a while, so the tests share a few shaders.
local COPY = VERSION
  .. [[
  layout(binding = 0) readonly buffer In { uint from[]; };
  layout(binding = 1) buffer Out { uint to[]; };
  layout(binding = 5) buffer Unused { uint unused; };
  void main() { if (gl_GlobalInvocationID.x < 1) to[gl_GlobalInvocationID.x] = from[gl_GlobalInvocationID.x]; }]]
local MEMBERS = VERSION
  .. [[
  layout(binding = 0) buffer Counts { uint skipped, counted, scratch, copied; };
  layout(binding = 1) buffer Measured { uint measured[]; };
  void main() { atomicAdd(counted, measured.length()); }]]
local SCRATCH = VERSION
  .. [[
  layout(binding = 0) buffer Sums { uint sums[]; };
  void main() { uint i = gl_GlobalInvocationID.x; sums[i] = 0; sums[i] += 2; }]]
local ADDRESS = VERSION
  .. [[
  layout(buffer_reference) buffer Word { uint value; };
  layout(push_constant) uniform Push { uint number; Word word; };
  void main() { word.value = number; }]]
local IMAGES = VERSION
  .. [[
  layout(binding = 0) uniform sampler2D from;
  layout(binding = 1, rgba8) uniform image2D to;
  void main() { imageStore(to, ivec2(0), textureLod(from, vec2(0), 0)); }]]

local dev

local function open(options)
  dev = churn.open(options)
end

local function buffer(size, usage)
  return dev:buffer { name = "data", size = size or 64, usage = usage or USAGE }
end

local function texture(changes)
  local description = { width = 4, height = 4, usage = { "sampled", "storage", "transfer_dst" } }
  for key, value in pairs(changes or {}) do
    description[key] = value
  end
  return dev:texture(description)
end

local function dispatch(source, entries, options, cmd)
  cmd = cmd or dev.compute:commands()
  return cmd:dispatch(dev:shader { glsl = source }, entries and dev:descriptor_set(entries), options)
end

local function refused(code, words, action, ...)
  local arguments = table.pack(...)
  local fault = churn.expect_fault(code, function()
    action(table.unpack(arguments, 1, arguments.n))
  end)
  assert.matches(words, fault.message, 1, true)
  return fault
end

local function refused_at_submit(code, words, cmd)
  return refused(code, words, cmd.submit, cmd)
end

local function create(description)
  return dev:shader(description)
end

after_each(function()
  if dev then dev:close() end
  dev = nil
end)

describe("dev:shader", function()
  before_each(open)

  it("takes GLSL and SPIR-V from strings and from files, as editors save them", function()
    local spirv = shader_module.resolve({ glsl = ADDRESS }).spirv
    local main = ADDRESS:gsub("void main.*", '#include "a.glsl"\n')
    local folder = command.scratch {
      ["a.spv"] = spirv,
      ["a.comp"] = "\xef\xbb\xbf" .. main:gsub("\n", "\r\n"),
      ["a.glsl"] = ADDRESS:match "void main.*" .. "\n",
    }
    local target = buffer(4)
    for number, description in ipairs {
      { spirv = spirv },
      { file = folder .. "/a.spv" },
      { file = folder .. "/a.comp" },
    } do
      local cmd = dev.compute:commands():dispatch(dev:shader(description), nil, { push = { number, target } })
      dev.compute:wait(cmd:submit())
      assert.equal(number, (string.unpack("I4", target:download())))
    end
  end)

  it("gives the compiler's line, and no error that only follows from it", function()
    local fault =
      refused("invalid_argument", "glsl:3: 'oops'", create, { glsl = VERSION .. "void main() { oops; }" })
    assert.matches("undeclared identifier$", fault.message)
  end)

  it("includes files from the shader's folder alone, and names them in errors", function()
    local stranger = os.tmpname()
    finally(function()
      os.remove(stranger)
    end)
    command.write(stranger, "#error a temporary file of the same name\n")
    local name = stranger:match "[^/]*$"
    local folder = command.scratch {
      ["a.comp"] = ('// A comment.\n%s#include "%s"\nint second = b;'):format(VERSION, name),
      [name] = "\nint first = a;\n",
      ["b.comp"] = VERSION .. '#include "marked.glsl"\n',
      ["marked.glsl"] = "\xef\xbb\xbfvoid main() {}\n",
    }
    local fault =
      refused("invalid_argument", folder .. "/" .. name .. ":2: 'a'", create, { file = folder .. "/a.comp" })
    assert.matches(folder .. "/a.comp:5: 'b'", fault.message, 1, true)
    refused(
      "invalid_argument",
      "marked.glsl:1: glslang cannot include a file that starts with a byte-order mark",
      create,
      { file = folder .. "/b.comp" }
    )
  end)

  it("stops glslang in a circle of includes #long", function()
    local folder =
      command.scratch { ["a.comp"] = VERSION .. '#include "a.glsl"\n', ["a.glsl"] = '#include "a.glsl"\n' }
    refused("invalid_argument", "include each other", create, { file = folder .. "/a.comp" })
  end)

  it("refuses a wrong description", function()
    refused("invalid_argument", "exactly one of", create, {})
    refused("invalid_argument", "exactly one of", create, { glsl = COPY, file = "a.comp" })
    refused("invalid_argument", "unknown key", create, { source = COPY })
    refused("invalid_argument", "cannot read nowhere.comp", create, { file = "nowhere.comp" })
    refused("invalid_argument", "not GLSL in UTF-8", create, { glsl = "#\0v\0" })
  end)

  it("validates SPIR-V, whatever is wrong with it", function()
    local spirv = shader_module.resolve({ glsl = ADDRESS }).spirv
    refused("invalid_argument", "magic number", create, { spirv = ADDRESS })
    refused("invalid_argument", "whole 32-bit words", create, { spirv = spirv .. "x" })
    for size = 4, #spirv - 4, 12 do
      refused("invalid_argument", "not valid SPIR-V", create, { spirv = spirv:sub(1, size) })
    end
  end)

  it("takes a bindless array that the shader never uses, if the device has the feature", function()
    local is_made, fault = pcall(create, {
      glsl = VERSION .. [[
        #extension GL_EXT_nonuniform_qualifier : require
        layout(set = 1, binding = 0) uniform sampler2D all[];
        vec4 unused(uint i) { return textureLod(all[nonuniformEXT(i)], vec2(0), 0); }
        void main() {}]],
    })
    assert(is_made or fault.message:find "needs the feature runtimeDescriptorArray", fault)
  end)

  for what, case in pairs {
    ["another set"] = {
      "invalid_argument",
      "in set 1",
      "layout(set = 1, binding = 0) buffer B { int b; };",
      "b = 1;",
    },
    ["an array"] = {
      "unsupported",
      "binding 2 is an array",
      "#extension GL_EXT_nonuniform_qualifier : require\nlayout(binding = 2) buffer B { int b; } all[];",
      "all[nonuniformEXT(gl_LocalInvocationIndex)].b = 1;",
    },
    ["a large group"] = {
      "unsupported",
      "65536 invocations in a group",
      "layout(local_size_x = 256, local_size_y = 256) in;",
      "",
    },
    ["much shared memory"] = {
      "unsupported",
      "1600000 bytes of shared",
      "shared vec3 all[100000];",
      "all[0].x = 1;",
    },
    ["many push constants"] = {
      "unsupported",
      "8192 bytes of push",
      "layout(push_constant) uniform P { vec4 p[512]; };",
      "",
    },
    ["an extension"] = {
      "unsupported",
      "SPV_KHR_shader_clock",
      "#extension GL_EXT_shader_realtime_clock : require\n",
      "clockRealtime2x32EXT();",
    },
    ["a shadow sampler"] = {
      "unsupported",
      "compare",
      "layout(binding = 0) uniform sampler2DShadow s;",
      "textureLod(s, vec3(0), 0);",
    },
  } do
    it("keeps from the driver a shader with " .. what, function()
      refused(
        case[1],
        case[2],
        create,
        { glsl = ("%s%s void main() { %s }"):format(VERSION, case[3], case[4]) }
      )
    end)
  end
end)

describe("cmd:dispatch", function()
  before_each(open)

  it("names the binding that a set does not fit", function()
    local function unfit(words, source, entries, code)
      refused(code or "invalid_argument", words, dispatch, source, entries)
    end
    unfit("binding 0 of the shader", COPY, nil)
    unfit("needs a storage buffer as entry 2", COPY, { buffer() })
    unfit("binding 1 of the shader", COPY, { buffer(), texture() })
    unfit('needs the usage "storage"', COPY, { buffer(), buffer(64, { "uniform" }) })
    unfit("its offset is 1,", COPY, { buffer(), buffer():view { offset = 1 } }, "misaligned")
    unfit("it has 7 bytes, and the shader reads byte 7", MEMBERS, { buffer(7), buffer() })
    unfit("needs a sampled texture", IMAGES, { buffer(), texture() })
    unfit("needs a 2D texture, and this is a 3D one", IMAGES, { texture { depth = 2 }, texture() })
    unfit("it has 2 layers, and the shader needs 1", IMAGES, { texture { layers = 2 }, texture() })
    unfit("not multisample", IMAGES, { texture { samples = 4, usage = { "sampled" } }, texture() })
    unfit(
      "has unsigned integers, and the shader needs floats",
      IMAGES,
      { texture { format = "r32_uint" }, texture() }
    )
    unfit("declares r8g8b8a8_unorm", IMAGES, { texture(), texture { format = "r32_sfloat" } })
  end)

  it("refuses wrong groups and push constants, and leaves the list as it was", function()
    local target, cmd = buffer(), dev.compute:commands()
    local function wrong(words, options, code)
      refused(code or "invalid_argument", words, dispatch, ADDRESS, nil, options, cmd)
    end
    dispatch(ADDRESS, nil, { push = { 1, target } }, cmd)
    wrong("push has 0 bytes, and", nil)
    wrong("push has 20 bytes, and", { push = { 1, target, 1 } })
    wrong("an address at byte 0, and the shader", { push = { target, 1, 2 } })
    wrong("push has 1025 values", { push = { ("\0"):rep(1025):byte(1, -1) } })
    wrong("push[2]: expected", { push = { 1, true } })
    wrong("an integer in push", { push = { 1 << 32, target } })
    wrong("has no address", { push = { 1, texture():view() } })
    wrong("multiples of 16", { push = { 1, target:view { offset = 4 } } }, "misaligned")
    wrong("along z is more than", { groups = { 1, 1, 1 << 31 } })
    wrong("at most three", { groups = { 1, 1, 1, 1 } })
    refused("unsupported", "runs no shaders", dispatch, ADDRESS, nil, nil, dev.transfer:commands())
    dispatch(ADDRESS, nil, { groups = 0, push = { 3, target } }, cmd)
    dispatch(ADDRESS, nil, { push = { 2, 0, target:view { offset = 16 }, 0 } }, cmd)
    dev.compute:wait(cmd:submit())
    assert.same({ 1, 2, 21 }, { string.unpack("I4 xxxxxxxxxxxx I4", target:download()) })
  end)

  it("runs the right shader when shaders and fills take turns in a list", function()
    local target, image, copy = buffer(), texture(), buffer()
    local shader, cmd = dev:shader { glsl = ADDRESS }, dev.compute:commands()
    local function store(number)
      cmd:dispatch(shader, nil, { push = { number, target:view { offset = 16 * number } } })
    end
    store(0)
    store(1)
    cmd:write(dev:descriptor_set { image }, 1)
    store(2)
    dispatch(COPY, { target, copy }, nil, cmd)
    store(3)
    dev.compute:wait(cmd:submit())
    assert.same({ 0, 1, 2, 3, 65 }, { string.unpack(("I4 xxxxxxxxxxxx"):rep(4), target:download()) })
  end)

  it("finds the addresses inside a struct of push constants", function()
    local source = VERSION
      .. [[
      #extension GL_EXT_buffer_reference_uvec2 : require
      #extension GL_EXT_scalar_block_layout : require
      layout(buffer_reference) buffer Word { uint value; };
      struct Shared { uint number; uvec2 packed_address; uint padding; Word words[2]; };
      layout(push_constant, scalar) uniform Push { Shared push; };
      void main() { Word(push.packed_address).value = push.number; push.words[1].value = push.number + 1; }]]
    local first, second = buffer(4), buffer()
    refused(
      "misaligned",
      "multiples of 16",
      dispatch,
      source,
      nil,
      { push = { 7, first, 0, first, second:view { offset = 4 } } }
    )
    dev.compute:wait(dispatch(source, nil, { push = { 7, first, 0, first, second } }):submit())
    assert.equal(string.pack("I4I4", 7, 8), first:download() .. second:download { size = 4 })
  end)

  it("takes a sampler and a texture that share a binding as one entry", function()
    local source = VERSION
      .. [[
      layout(binding = 0) uniform sampler nearest;
      layout(binding = 0) uniform texture2D image;
      layout(binding = 1) buffer Out { uint texel; };
      void main() { texel = packUnorm4x8(textureLod(sampler2D(image, nearest), vec2(0), 0)); }]]
    local image, out = texture(), buffer(4)
    image:upload(("rgba"):rep(16))
    dev.compute:wait(dispatch(source, { image, out }):submit())
    assert.equal("rgba", out:download())
  end)

  it("keeps its set, and a buffer that it only measures, until it is done", function()
    local measured, cmd = buffer(), dev.compute:commands()
    local set = dev:descriptor_set { buffer(), measured }
    cmd:dispatch(dev:shader { glsl = MEMBERS }, set):submit()
    refused("in_use", "is released", set.release, set)
    refused("in_use", "is released", measured.release, measured)
    dev.graphics:commands():fill(measured, 1):submit()
  end)

  it("needs its shader, its set and its addresses until it is submitted", function()
    for _, which in ipairs { "shader", "set", "view" } do
      local objects = {
        shader = dev:shader { glsl = ADDRESS },
        set = dev:descriptor_set { buffer() },
        view = buffer():view(),
      }
      local cmd = dev.compute:commands():dispatch(objects.shader, objects.set, { push = { 1, objects.view } })
      objects[which]:release()
      refused_at_submit("released", "the " .. which .. " made at", cmd)
    end
  end)

  it("checks a buffer that is named after the push constants", function()
    local other = buffer()
    dispatch(ADDRESS, nil, { push = { 1, buffer(), other } }):submit()
    refused_at_submit("queue_hazard", "shader_write on compute", dev.graphics:commands():fill(other, 1))
  end)
end)

describe("the checker", function()
  it("takes reads and writes from the shader's code, and not from its qualifiers", function()
    open()
    local from, to = buffer(), buffer()
    dispatch(COPY, { from, to }):submit()
    dispatch(COPY, { from, buffer() }, nil, dev.graphics:commands()):submit()
    refused_at_submit("queue_hazard", "races with shader_read", dev.transfer:commands():fill(from, 1))
    refused_at_submit("queue_hazard", "races with shader_write", dev.transfer:commands():copy(to, buffer()))
  end)

  it("takes only the members and the mip that a shader reaches", function()
    open()
    local counts, image = buffer(), texture { mips = 2 }
    dispatch(MEMBERS, { counts, buffer() }):submit()
    dispatch(IMAGES, { texture(), image }):submit()
    dev.transfer:commands():upload(counts, "1234"):upload(counts, "1234", { offset = 8 }):submit()
    dev.transfer:commands():upload(image, ("x"):rep(16), { mip = 1 }):submit()
    refused_at_submit("queue_hazard", "byte 7", dev.transfer:commands():upload(counts, "1", { offset = 7 }))
  end)

  it("advises a barrier that serves both the read and the write", function()
    open { barriers = "manual" }
    local data = buffer()
    local function after(to)
      local cmd = dev.compute:commands():fill(data, 1):barrier(data, "transfer_write", to)
      return dispatch(MEMBERS, { data, buffer() }, nil, cmd)
    end
    for _, too_little in ipairs { "none", "shader_read", "shader_write" } do
      refused_at_submit(
        "missing_barrier",
        '"transfer_write", { "shader_read", "shader_write" })',
        after(too_little)
      )
    end
    after({ "shader_read", "shader_write" }):submit()
  end)

  it("wants one layout for a sampled entry, and the general one for storage", function()
    open { barriers = "manual" }
    local from, to = texture { mips = 2 }, texture()
    local function with_layouts(first_mip, second_mip, stored)
      local cmd = dev.compute:commands():barrier(to, "none", "shader_write", { layout = stored })
      cmd:barrier(from, "none", "shader_read", { layout = first_mip, region = { mip = 0 } })
      cmd:barrier(from, "none", "shader_read", { layout = second_mip, region = { mip = 1 } })
      return dispatch(IMAGES, { from, to }, nil, cmd)
    end
    refused_at_submit("wrong_layout", "in one layout", with_layouts("shader_read", "general", "general"))
    refused_at_submit(
      "wrong_layout",
      'is in "transfer_dst"',
      with_layouts("shader_read", "transfer_dst", "general")
    )
    refused_at_submit(
      "wrong_layout",
      'needs the layout "general"',
      with_layouts("general", "general", "shader_read")
    )
    with_layouts("shader_read", "shader_read", "general"):submit()
  end)

  it("finds undefined contents only where a shader cannot avoid them", function()
    open { uninitialized = "fail" }
    local from, counts = buffer(), buffer()
    refused_at_submit("undefined_contents", "bytes 0 to 63", dispatch(COPY, { from, buffer() }))
    refused_at_submit("undefined_contents", "mip 0", dispatch(IMAGES, { texture(), texture() }))
    from:upload "1234"
    dispatch(COPY, { from, buffer() }):submit()
    counts:upload "1234567"
    refused_at_submit("undefined_contents", "byte 7", dispatch(MEMBERS, { counts, buffer() }))
    dispatch(SCRATCH, { buffer() }):submit()
    dispatch(ADDRESS, nil, { push = { 1, buffer() } }):submit()
  end)
end)

describe("a scenario with a shader", function()
  local STALE = [[scenario("a", function(dev)
    local shader, other = dev:shader { file = "a.comp" }, dev:buffer { size = 999 }
    local target = dev:buffer { size = 4, usage = { "transfer_src" } }
    for number = 1, 9 do dev.compute:commands():dispatch(shader, nil, { push = { number, other } }):submit() end
    local cmd = dev.compute:commands():dispatch(shader, nil, { push = { 0.5, target } })
    dev:defragment({ strategy = "all" }):run()
    cmd:submit()
  end)]]

  it("is recorded and shrunk into files that need neither glslang nor the shader's file", function()
    local suite = Suite.new(
      { ["in/a.lua"] = STALE },
      { ["in/a.comp"] = ADDRESS, glslangValidator = "#!/bin/sh\necho it is broken; exit 9" }
    )
    assert.equal(1, suite:run("in/a.lua --record recorded.lua").status)
    local shrinking = suite:shell "vkchurn shrink in/a.lua -o shrunk.lua"
    assert.equal(0, shrinking.status, shrinking.output)
    assert.equal(1, select(2, command.read(suite:path "shrunk.lua"):gsub(":dispatch", "")))

    local result = suite:shell 'chmod +x glslangValidator; PATH="$PWD:$PATH" vkchurn run in/a.lua'
    assert.matches("unsupported: GLSL needs .* status 9: it is broken", result.output)
    result = suite:shell 'rm -r in; PATH="$PWD:$PATH" vkchurn run recorded.lua shrunk.lua'
    assert.equal(2, select(2, result.output:gsub("stale_descriptor: ", "")), result.output)
  end)

  it("that crashes the driver while the script runs on is shrunk #long", function()
    local suite = Suite.new({
      ["a.lua"] = [[scenario("a", function(dev)
        local shader, target = dev:shader { file = "a.comp" }, dev:buffer { size = 4 }
        for step = 1, 20 do
          local address = step == 10 and string.pack("xxxx I8", 16) or target
          dev.compute:commands():dispatch(shader, nil, { push = { step, address } }):submit()
          for _ = 1, 20 do dev:allocate({ size = 64 }):release() end
        end
      end)]],
    }, { ["a.comp"] = ADDRESS })
    local shrinking = suite:shell "vkchurn shrink a.lua -o shrunk.lua --device lavapipe"
    assert.equal(0, shrinking.status, shrinking.output)
    assert.equal(1, select(2, command.read(suite:path "shrunk.lua"):gsub(":dispatch", "")))
    assert.equal("crash", Suite.endings(suite:results "shrunk.lua --device lavapipe"))
  end)

  it("that crashes or hangs the driver costs one result #long", function()
    local suite = Suite.new({
      ["a.lua"] = [[
        local function run(dev, file, push)
          dev.compute:wait(dev.compute:commands():dispatch(dev:shader { file = file }, nil, { push = push }):submit())
        end
        scenario("crash", function(dev) run(dev, "a.comp", { 1, 0, 16, 0 }) end)
        scenario("hang", { timeout = 2 }, function(dev)
          local shader, target = dev:shader { file = "a.comp" }, dev:buffer { size = 4 }
          local options = { groups = { 65535, 30000 }, push = { 1, target } }
          dev.compute:wait(dev.compute:commands():dispatch(shader, nil, options):submit())
        end)
        scenario("fine", function(dev) run(dev, "a.comp", { 1, dev:buffer { size = 4 } }) end)]],
    }, { ["a.comp"] = ADDRESS })
    assert.equal("crash timeout passed", Suite.endings(suite:results "a.lua --device lavapipe"))
  end)
end)
