local churn = require "vkchurn"
local command = require "tests.support.command"
local dumps = require "tests.support.dumps"
local uv = require "luv"

local function import(dump, ...)
  local path = dumps.save(dump)
  local folder = path:match "^(.*)/"
  return command.run({ "import", "dump.json", ... }, { cwd = folder }), folder
end

local function assert_has(text, ...)
  for _, part in ipairs { ... } do
    assert.matches(part, (text:gsub(" +", " ")), 1, true)
  end
end

describe("vkchurn import", function()
  it("diagnoses a dump and writes a scenario that restores it", function()
    local result, folder = import(dumps.vma3(), "-o", "out.lua", "--report", "out.html")
    assert.equal(0, result.status, result.output)
    assert_has(
      result.stdout,
      "holds no alignments",
      "Heap 0 (vram, 50 MiB): 5 allocations in 4 blocks\n used 26 MiB, free 24 MiB, largest hole 8 MiB",
      'is pinned by 1 allocation of 60 B in all:\n "lamp", 60 B at offset 8388608',
      "\nbalanced 0 1 16 MiB 4 MiB 1 60 B\n"
    )
    assert_has(command.read(folder .. "/out.html"), "balanced", "lamp")
    local run = command.run { "run", folder .. "/out.lua" }
    assert_has(run.output, "7 allocations use 27264201 of 70254592 bytes", "1 passed, 0 failed")
  end)

  it("says whether a request fits, and how to make room", function()
    assert_has(import(dumps.vma3(), "--request", "3M").stdout, "3 MiB fits, in block")
    assert_has(
      import(dumps.vma3(), "--request", "12MiB").stdout,
      "does not fit: out_of_memory (fragmented)",
      'room = 12 * churn.MiB } moves 1 allocation, 60 B in all:\n "lamp"'
    )
    assert_has(import(dumps.vma3(), "--request", "0.04GiB").stdout, "(exhausted)", "No moves make room")
    assert_has(import(dumps.vma2(), "--request", "2097152").stdout, "It would take a new block")
    assert.equal(2, import(dumps.vma3(), "--request", "lots").status)
  end)

  it("keeps any name as text", function()
    local name = '"]] ]==]\n\r\\ --[[ \27 \u{2028} é") os.exit(9) --'
    local dump = dumps.vma3()
    dump.General.GPU, dump.CustomPools["Type 0"][1].Name = name, "0 - " .. name
    dump.DefaultPools["Type 1"].DedicatedAllocations[1].Name = name
    local result, folder = import(dump, "-o", "out.lua")
    assert.is_nil(result.stdout:find "\27")

    local check = ("  local allocations, pools = layout.restore(dev)\n  assert(allocations[7].name == %q)"):format(
      name
    )
    local text, count = command
      .read(folder .. "/out.lua")
      :gsub("  local allocations = layout.restore%(dev%)", function()
        return check
      end)
    assert.equal(1, count)
    command.write(folder .. "/out.lua", text)
    assert_has(command.run({ "run", folder .. "/out.lua" }).output, "1 passed, 0 failed")
  end)

  it("never overwrites its input, and writes nothing for a bad one", function()
    for _, option in ipairs { "-o", "--report" } do
      local result, folder = import(dumps.vma3(), option, "./dump.json")
      assert.equal(2, result.status)
      assert.equal(command.read(dumps.save(dumps.vma3())), command.read(folder .. "/dump.json"))
    end
    local result, folder = import('{"General": {', "-o", "out.lua")
    assert.equal(2, result.status)
    assert_has(result.stderr, "dump.json: the file is cut off")
    assert.is_nil(uv.fs_stat(folder .. "/out.lua"))
  end)
end)

describe("a capture", function()
  it("of vkcube imports and runs", function()
    local folder = command.scratch()
    local env = {
      VK_INSTANCE_LAYERS = "VK_LAYER_LUNARG_gfxreconstruct",
      GFXRECON_CAPTURE_FILE = "cube.gfxr",
      GFXRECON_CAPTURE_FILE_TIMESTAMP = "false",
    }
    local cube = command.exec({ "xvfb-run", "-a", "vkcube", "--c", "5" }, { cwd = folder, env = env })
    assert.equal(0, cube.status, cube.output)
    assert.equal(
      0,
      command.exec({ "gfxrecon-convert", "--output", "cube.jsonl", "cube.gfxr" }, { cwd = folder }).status
    )
    local capture = command.read(folder .. "/cube.jsonl")
    local _, allocated = capture:gsub('"vkAllocateMemory"', "")

    local result = command.run({ "import", "cube.jsonl", "-o", "cube.lua" }, { cwd = folder })
    assert_has(result.output, ("%d allocations in %d blocks"):format(allocated, allocated))
    assert.is_true(allocated >= 3)
    assert_has(command.read(folder .. "/cube.lua"), "app:frames(5)", "app:free(")
    assert_has(command.run({ "run", "cube.lua" }, { cwd = folder }).output, "1 passed, 0 failed")
  end)

  local function application(app)
    app.allocate(10, 4096)
    app.allocate(11, 8192)
    app.allocate(0, 1 << 40, "VK_ERROR_OUT_OF_DEVICE_MEMORY")
    app.buffer(20, 10, 0, 1024)
    app.buffer(21, 10, 512, 1024)
    app.buffer(22, 11, 0, 64)
    app.call("vkSetDebugUtilsObjectNameEXT", { pNameInfo = { objectHandle = 21, pObjectName = "alias\n" } })
    app.call("vkMapMemory", { memory = 10 })
    app.present()
    app.call("vkDestroyBuffer", { buffer = 20 })
    app.call("vkFreeMemory", { memory = 11 })
    app.call("vkDestroyBuffer", { buffer = 22 })
    app.present()
  end

  it("follows aliases, names, mappings and early frees", function()
    local text = dumps.capture(application)
    for _, saved in ipairs { text, "\xEF\xBB\xBF" .. text:gsub("\n", "\r\n\r\n") } do
      local layout = churn.import(dumps.save(saved))
      local alias = { name = "alias\n", offset = 512, size = 1024, alignment = 16 }
      assert.same({ { alias, size = 4096, memory_type = 0, residency = "gpu_upload" } }, layout.blocks)
    end
    local result, folder = import(text, "-o", "out.lua")
    assert_has(result.stdout, "1 binds alias", "1 calls of vkAllocateMemory failed")
    assert_has(command.run({ "run", folder .. "/out.lua" }).output, "1 passed, 0 failed")
  end)

  it("keeps thousands of binds in one memory in order", function()
    local rng, slots = churn.rng(3), {}
    for i = 1, 2000 do
      slots[i] = i
    end
    rng:shuffle(slots)
    local layout = churn.import(dumps.save(dumps.capture(function(app)
      app.allocate(10, 1 << 20)
      for _, slot in ipairs(slots) do
        app.buffer(100 + slot, 10, 64 * slot, 64)
      end
      for _, slot in ipairs(slots) do
        if slot <= 1500 then app.call("vkDestroyBuffer", { buffer = 100 + slot }) end
        app.buffer(5000 + slot, 10, 64 * slot + 16, 16)
      end
    end)))
    assert.equal(2000, #layout.blocks[1])
    for slot, range in ipairs(layout.blocks[1]) do
      assert.equal(64 * slot + (slot <= 1500 and 16 or 0), range.offset)
    end
  end)

  it("that is bad names the cause and the line", function()
    local text = dumps.capture(application)
    assert_has(import(text:sub(1, -10)).stderr, "cut off in line 22")
    assert_has(import(text .. text).stderr, "a second capture starts in line 23")
    assert_has(import(dumps.capture(function() end)).stderr, "no vkAllocateMemory")
  end)
end)

describe("a request on an imported layout", function()
  -- Five blocks of 32 MiB in a heap of 256 MiB, each with one small allocation.
  local function pinned(residency)
    local path = dumps.save ""
    local profile = { heaps = { { size = 256 * churn.MiB } }, granularity = 1, atom = 1 }
    local dev <close> = churn.open { profile = profile, block_size = 32 * churn.MiB }
    for _ = 1, 5 do
      local block = dev:add_block { size = 32 * churn.MiB, residency = residency }
      dev:allocate { name = "pin", block = block, offset = 0, size = 4096 }
    end
    dev:dump(path)
    return command.read(path)
  end

  it("that is larger than a block is cured by freeing blocks", function()
    assert_has(
      import(pinned "gpu", "--request", "120MiB").stdout,
      "(fragmented)",
      "frees 4 blocks and moves 4 allocations"
    )
  end)

  it("is made in the residency given, where mapped memory does not move", function()
    assert_has(
      import(pinned "readback", "--request", "1MiB", "--residency", "readback").stdout,
      "fits, in block"
    )
    assert_has(
      import(pinned "readback", "--request", "120MiB", "--residency", "readback").stdout,
      'A "readback" request of 120 MiB does not fit: out_of_memory (fragmented)',
      "No moves make room"
    )
  end)

  it("keeps to the dump's budget", function()
    local dump = pinned("gpu"):gsub('"BudgetBytes":%d+', '"BudgetBytes":' .. 170 * churn.MiB)
    assert_has(
      import(dump, "--request", "40MiB").stdout,
      "of a budget of 170 MiB (94%)",
      "out_of_memory (fragmented)"
    )
  end)
end)
