-- `vkchurn shrink` and `tune` on allocators that end or hang their process.
local Suite = require "tests.support.suite"
local command = require "tests.support.command"

-- It gives each allocation a block, and runs the code that a test puts in with the sizes that are live in `live`.
local ALLOCATOR = [[
  local uv = require "luv"
  local function die(signal) uv.kill(uv.os_getpid(), signal) end
  return function(memory, options)
    local live, size_of = {}, {}
    return {
      allocate = function(request)
        local size = request.size
        %s
        local block = memory:allocate(request.memory_types[1], size)
        live[size], size_of[block] = true, size
        return block, 0
      end,
      free = function(block)
        local size = size_of[block]
        %s
        live[size] = nil
        memory:free(block)
      end,
    }
  end]]

local SIZES = [[
  local made = {}
  for size = 1001, 1016 do made[size] = dev:allocate { size = size } end]]

local function suite_of(body, on_allocate, on_free)
  return Suite.new(
    { ["a.lua"] = ('scenario("a", { allocator = "faulty.lua" }, function(dev)\n%s\nend)'):format(body) },
    { ["faulty.lua"] = ALLOCATOR:format(on_allocate, on_free or "") }
  )
end

-- The sizes that the shrunk file asks for, and how it fails.
local function shrink(suite)
  local result = suite:shell "vkchurn shrink a.lua -o shrunk.lua"
  assert.equal(0, result.status, result.output)
  local sizes = {}
  for size in command.read(suite:path "shrunk.lua"):gmatch "size = (%d+)" do
    sizes[#sizes + 1] = tonumber(size)
  end
  return sizes, suite:results("shrunk.lua")[1].failure
end

describe("vkchurn shrink #nosanitize", function()
  for what, code in pairs { crashes = 'die "sigsegv"', hangs = "while true do end" } do
    it("passes over a candidate that " .. what, function()
      local bug = [[
        if size == 1009 and not live[1003] and not io.open "met" then %s end
        if size == 1009 and live[1003] then error "a bug" end]]
      local suite = suite_of(SIZES, bug:format('io.open("met", "w"):close() ' .. code))
      local sizes, failure = shrink(suite)
      assert.same({ { 1003, 1009 }, "allocator_failed" }, { sizes, failure.code })
      assert.equal("", command.read(suite:path "met"))
    end)
  end

  it("shrinks a crash, and does not slip to another", function()
    local sizes, failure = shrink(suite_of(
      SIZES,
      [[if size == 1012 and live[1003] then die "sigsegv" end
        if size == 1012 then die "sigabrt" end]]
    ))
    assert.same({ 1003, 1012 }, sizes)
    assert.same({ "crash", 11, "allocate" }, { failure.code, failure.died.signal, failure.died.call })
  end)

  it("shrinks a crash that follows a fault which the script caught", function()
    local body = SIZES .. " pcall(dev.allocate, dev, {}) made[1005]:release()"
    local sizes, failure = shrink(suite_of(body, "", 'if size == 1005 and live[1002] then die "sigbus" end'))
    assert.same({ { 1002, 1005 }, "free" }, { sizes, failure.died.call })
  end)

  it("says so if the crash is not in a call", function()
    local suite = suite_of(SIZES .. ' require("luv").kill(require("luv").os_getpid(), "sigsegv")', "")
    local result = suite:shell "vkchurn shrink a.lua -o shrunk.lua"
    assert.equal(2, result.status)
    assert.matches("a replay of its calls does not", result.stderr)
  end)
end)

describe("vkchurn tune #nosanitize", function()
  it("passes over a setting that crashes the allocator", function()
    local suite =
      suite_of(SIZES, 'if options.mode == "bad" then io.open("met", "w"):close() die "sigsegv" end')
    local result = suite:shell "vkchurn tune a.lua --set allocator.mode=good,bad"
    assert.equal(0, result.status, result.output)
    assert.equal("", command.read(suite:path "met"))
  end)
end)
