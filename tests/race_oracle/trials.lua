-- Runs random programs with and without vkchurn, and compares its verdict and their bytes with what is expected.
local command = require "tests.support.command"
local generator = require "tests.race_oracle.generator"
local json = require "vkchurn.base.json"
local mistakes = require "tests.race_oracle.mistakes"
local programs = require "tests.support.applications"

local Trials = {}
Trials.__index = Trials

local function joined(...)
  local all = {}
  for _, list in ipairs { ... } do
    table.move(list, 1, #list, #all + 1, all)
  end
  return all
end

-- Gives how the process ended, with the `failure` of the run if it had one.
function Trials:under_vkchurn(arguments)
  local results = self.folder .. "/results.json"
  local profile = self.profile and { "--profile", self.profile } or {}
  local words = joined(
    { "exec", "--json", results },
    profile,
    self.late and { "--late" } or {},
    { "--", programs.race_player },
    arguments
  )
  local ending = command.run(words, { env = self.env })
  assert(ending.status <= 1, ending.output)
  ending.failure = assert(json.decode(command.read(results))).results[1].failure
  return ending
end

-- Options: `profile`, or none for the real device's memory; `three_queues`, which shows lavapipe's one queue as three;
-- `late`, for the late driver; and `keep`, a folder for the programs.
function Trials.new(options)
  local self = setmetatable(
    { profile = options.profile, late = options.late, folder = options.keep or command.scratch(), tally = {} },
    Trials
  )
  self.env = options.three_queues and programs.three_queues or nil
  local ending = self:under_vkchurn {}
  local queues, atom, non_coherent, cpu =
    ending.stdout:match "queues (%d+) atom (%d+) non_coherent (%d) cpu (%d)"
  assert(queues, ending.output)
  self.device =
    { queues = tonumber(queues), atom = tonumber(atom), non_coherent = non_coherent == "1", cpu = cpu == "1" }
  return self
end

function Trials:count(what, amount)
  self.tally[what] = (self.tally[what] or 0) + (amount or 1)
end

function Trials:save(program, kind)
  local path = ("%s/%s-%d"):format(self.folder, kind, program.seed)
  command.write(path, table.concat(program.steps, "\n") .. "\n")
  for name, times in pairs(program.tally) do
    self:count("step: " .. name, times)
  end
  return path
end

local function first_difference(a, b)
  local position = 1
  while a:byte(position) == b:byte(position) do
    position = position + 1
  end
  return position - 1
end

-- Runs the legal programs of some seeds in one process, in turn or `together` on threads. Each must pass, and read the
-- same bytes as it does alone. Gives what went wrong, or nil.
function Trials:legal(first, count, together)
  local paths, sizes = {}, {}
  for i = 1, count do
    local program = generator.legal(first + i - 1, self.device, together)
    paths[i], sizes[i] = self:save(program, together and "together" or "legal"), program.output_size
  end
  local arguments = joined(together and { "together" } or {}, paths)
  local alone = command.exec(joined({ programs.race_player }, arguments), { env = self.env })
  assert(alone.status == 0 and alone.stdout == "", alone.output)
  local expected = {}
  for i, path in ipairs(paths) do
    expected[i] = command.read(path .. ".out")
    assert(#expected[i] == sizes[i] and os.remove(path .. ".out"))
  end

  local ending = self:under_vkchurn(arguments)
  if ending.status ~= 0 then
    return ("one of the %d legal programs from %s on failed:\n%s"):format(count, paths[1], ending.output)
  end
  for i, path in ipairs(paths) do
    local bytes = command.read(path .. ".out")
    if bytes ~= expected[i] then
      return ("%s read other bytes under vkchurn, from byte %d on"):format(
        path,
        first_difference(bytes, expected[i])
      )
    end
    os.remove(path)
    os.remove(path .. ".out")
    self:count("bytes compared", #bytes)
  end
  self:count(together and "legal, sharing a device" or "legal", count)
end

-- The mistakes that a program can make on this device.
function Trials:mistakes()
  local possible = {}
  for _, mistake in ipairs(mistakes) do
    if not mistake.needs or self.device[mistake.needs] then table.insert(possible, mistake) end
  end
  return possible
end

-- Runs the first program from this seed on that has a place for the mistake. Gives what went wrong, or nil.
function Trials:mistaken(seed, mistake)
  local program = generator.mistaken(seed, self.device, mistake)
  if not program then return self:mistaken(seed + 1000003, mistake) end
  local path, expected = self:save(program, "mistaken"), program.expected
  local ending = self:under_vkchurn { path }
  local fault = ending.failure and ending.failure.fault or {}
  for _, name in ipairs(expected.names) do
    if fault.code == expected.code and fault.resource == name then
      os.remove(path)
      os.remove(path .. ".out")
      return self:count("caught: " .. mistake.name)
    end
  end
  return ("%s makes the mistake %q by line %d, which is %s of %s. But vkchurn said: %s"):format(
    path,
    mistake.name,
    expected.step,
    expected.code,
    table.concat(expected.names, " or "),
    ending.stderr:match "vkchurn: .*" or ending.output
  )
end

return Trials
