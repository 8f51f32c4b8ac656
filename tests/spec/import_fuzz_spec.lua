-- Damaged dumps and captures either restore, or are refused with a fault. IMPORT_FUZZ_ROUNDS asks for more.
local churn = require "vkchurn"
local command = require "tests.support.command"
local dumps = require "tests.support.dumps"
local json = require "vkchurn.base.json"

local ROUNDS = tonumber(os.getenv "IMPORT_FUZZ_ROUNDS") or 400

local ODD = {
  0,
  1,
  3,
  -1,
  0.5,
  4096,
  1 << 32,
  1 << 48,
  2.0 ^ 64,
  "",
  "x\0",
  "FREE",
  "vkchurnUpload4",
  true,
  json.null,
  {},
  { 1 },
  { {} },
}

-- Every place in a document, in an order that depends only on the document.
local function places(parent, list)
  local keys = {}
  for key in pairs(parent) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  for _, key in ipairs(keys) do
    list[#list + 1] = { parent, key }
    if type(parent[key]) == "table" then places(parent[key], list) end
  end
  return list
end

local function damage_values(text, rng)
  local document = json.decode(text)
  local all = places(document, {})
  local place, other = rng:pick(all), rng:pick(all)
  local value = rng:pick { rng:pick(ODD), rng:pick(ODD), other[1][other[2]] }
  place[1][place[2]] = rng:int(1, 6) > 1 and json.decode(json.encode(value)) or nil
  return json.encode(document)
end

local function damage_bytes(text, rng)
  local at = rng:int(1, #text)
  return text:sub(1, at) .. string.char(rng:int(0, 255)):rep(rng:int(0, 1)) .. text:sub(at + rng:int(1, 4))
end

local function damage_lines(text, rng)
  local lines = {}
  for line in text:gmatch "[^\n]+" do
    lines[#lines + 1] = line
  end
  local index = rng:int(2, #lines)
  lines[index] = rng:int(1, 3) == 1 and lines[rng:int(2, #lines)] or damage_values(lines[index], rng)
  return table.concat(lines, "\n")
end

local function use(path)
  local layout = churn.import(path)
  local dev <close> = churn.open { profile = layout.profile, block_size = layout.block_size }
  local allocations = layout.restore(dev)
  assert(#allocations == dev:stats().allocations)
  dev:check()
  if not layout.capture then return end
  local recording = require("vkchurn.import").recording(layout.profile)
  local replay <close> = churn.open { profile = recording.profile }
  require("vkchurn.import.recording").play(layout.capture.calls, recording.replay(replay))
end

local capture = dumps.capture(function(app)
  app.allocate(10, 4096)
  app.buffer(20, 10, 0, 1024)
  app.buffer(21, 10, 512, 1024)
  app.present()
  app.call("vkSetDebugUtilsObjectNameEXT", { pNameInfo = { objectHandle = 21, pObjectName = "a" } })
  app.call("vkMapMemory", { memory = 10 })
  app.call("vkDestroyBuffer", { buffer = 20 })
  app.call("vkFreeMemory", { memory = 10 })
end)

describe("the importer under damage", function()
  for name, text in pairs {
    vma3 = json.encode(dumps.vma3()),
    vma2 = json.encode(dumps.vma2()),
    d3d12ma = json.encode(dumps.d3d12ma()),
    capture = capture,
  } do
    it("restores or refuses each " .. name, function()
      local path, restored = dumps.save "", 0
      for seed = 1, ROUNDS do
        local rng = churn.rng(seed)
        local damaged = (
          seed % 5 == 0 and damage_bytes
          or name == "capture" and damage_lines
          or damage_values
        )(text, rng)
        command.write(path, damaged)
        local ok, problem = pcall(use, path)
        restored = restored + (ok and 1 or 0)
        -- The importer's own refusals start with the path. Any other came too late.
        local refused = not ok and type(problem) == "table" and problem.message:sub(1, #path) == path
        assert(ok or refused, ("seed %d: %s\n%s"):format(seed, problem, damaged))
      end
      assert.is_true(restored > ROUNDS // 10 and restored < ROUNDS)
    end)
  end
end)
