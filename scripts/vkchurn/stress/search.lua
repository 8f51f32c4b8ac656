-- The search of --stress: which runs to make, and what they prove. It starts no program itself.
local Steady = require "vkchurn.stress.steady"
local tables = require "vkchurn.base.tables"

---@class vkchurn.StressResult
---@field run vkchurn.StressRun
---@field shown vkchurn.Shown
---@field exposed table<integer, vkchurn.ExposedResource>
---@field submissions integer?
---@field reply vkchurn.TrialReply

---Makes runs, side by side if it can. It gives nothing if the time has run out, or the command is interrupted.
---@alias vkchurn.StressRunner fun(runs: vkchurn.StressRun[]): vkchurn.StressResult[]?

---A difference that a hostile driver has made, and how far it has been narrowed down.
---@class vkchurn.Lead
---@field result vkchurn.StressResult the narrowest run that showed it
---@field differences vkchurn.Differences
---@field suspects integer how many resources may still be its cause
---@field needs_no_resource boolean? the driver made it while it was hostile to none
---@field culprit vkchurn.ExposedResource? once that is proved
---@field occasions vkchurn.Exposure[]? those that may be the first to matter, which is one if the runs sufficed

---@class vkchurn.StressSearch
---@field runs integer so far
---@field friendly vkchurn.StressResult?
---@field steady vkchurn.Steady?
---@field exposed table<string, integer> how many resources each kind of driver was hostile to
---@field lead vkchurn.Lead? the one that is being followed, or else the best
---@field failed vkchurn.StressResult? a run that has a verdict of its own
---@field timing vkchurn.Differences? the numbers that the late driver changed even when it was hostile to no resource
---@field private references vkchurn.StressResult[] the runs that were hostile to no resource
---@field was_cut_short boolean?
---@field private runner vkchurn.StressRunner
---@field private side_by_side boolean
local Search = {}
Search.__index = Search

-- These failures are something that a hostile run shows. Any other needs no search, as it names its own cause.
local ENDINGS = { exit = true, crash = true, timeout = true }

-- Raised to leave the search from any depth.
local STOP = {}

-- The culprit is run once alone, and once beside the reference.
local RUNS_TO_CONFIRM = 3

-- A difference that may be chance is confirmed up to this often.
local MAX_CONFIRMATIONS = 3

-- layer/hostile/chosen.c tells of a resource no more often than this, so any submission after the last may matter too.
local MAX_TIMES_TOLD = 64

---@param runner vkchurn.StressRunner
---@param side_by_side boolean whether two runs take no longer than one
---@return vkchurn.StressSearch
function Search.new(runner, side_by_side)
  return setmetatable(
    { runner = runner, side_by_side = side_by_side, runs = 0, exposed = {}, references = {} },
    Search
  )
end

---@param count number
---@param ways integer
---@return integer rounds that it takes to narrow them down to one
local function rounds(count, ways)
  return count > 1 and 1 + rounds(math.ceil(count / ways), ways) or 0
end

---@param resources integer
---@return integer runs that a search may take. Few resources leave more of them for finding the submission
local function allowance(resources)
  return math.floor(2 * math.log(math.max(resources, 1000), 2) + 6)
end

---@private
---@param ... vkchurn.StressRun
---@return vkchurn.StressResult ...
function Search:make(...)
  local results = self.runner { ... }
  self.was_cut_short = not results
  if not results then error(STOP) end
  self.runs = self.runs + #results
  for _, result in ipairs(results) do
    local failure = result.reply.failure
    if failure and (result.run.kind == "friendly" or not ENDINGS[failure.code]) then
      self.failed = result
      error(STOP)
    end
  end
  return table.unpack(results)
end

---Makes runs, and takes the first of them that differs from the reference as the lead.
---@private
---@param reference vkchurn.StressResult
---@param runs vkchurn.StressRun[]
---@return integer? position of that run
function Search:follow(reference, runs)
  for position, result in ipairs { self:make(table.unpack(runs)) } do
    local differences = self.steady:compare(reference.shown, result.shown)
    if differences then
      self.lead.result, self.lead.differences = result, differences
      return position
    end
  end
end

---Thirds are quicker than halves, but take more runs, so they are used while the allowance has room for that.
---@private
---@param reference vkchurn.StressResult
---@param exposed table<integer, vkchurn.ExposedResource>
---@return integer identity of the one resource that is left
function Search:narrow_to_resource(reference, exposed)
  local identities, kind = tables.sorted_keys(exposed), reference.run.kind
  -- The dirty driver has two occasions at most: while the resource lives, and after its end.
  local most_times = kind == "dirty" and 2 or 1
  for _, resource in pairs(kind ~= "dirty" and exposed or {}) do
    most_times = math.max(most_times, resource.times)
  end
  local limit = allowance(#identities) - RUNS_TO_CONFIRM - rounds(most_times, 2) - 1
  local low, high = 1, #identities
  while low < high do
    local count = high - low + 1
    local has_room = self.runs + 2 + rounds(math.ceil(count / 3), 2) <= limit
    local ways = self.side_by_side and has_room and count > 2 and 3 or 2
    local starts, runs = { low }, {}
    for part = 1, ways do
      starts[part + 1] = low + count * part // ways
    end
    for part = 1, ways - 1 do
      runs[part] = { kind = kind, first = identities[starts[part]], last = identities[starts[part + 1] - 1] }
    end
    local part = self:follow(reference, runs) or ways
    low, high = starts[part], starts[part + 1] - 1
    self.lead.suspects = high - low + 1
  end
  return identities[low]
end

---@param result vkchurn.StressResult
---@param identity integer
---@return vkchurn.Exposure[] occasions one for each submission that may matter, in order
local function occasions_in(result, identity)
  local resource, found, occasions = result.exposed[identity], {}, {}
  for _, occasion in ipairs(resource.occasions) do
    -- An early end says more than a write.
    if not found[occasion.submission] or occasion.how == "early_end" then
      found[occasion.submission] = occasion
    end
  end
  for i, submission in ipairs(tables.sorted_keys(found)) do
    occasions[i] = found[submission]
  end
  local last = occasions[#occasions]
  local may_be_more = result.run.kind ~= "dirty" and resource.times >= MAX_TIMES_TOLD
  for submission = last.submission + 1, may_be_more and result.submissions or 0 do
    occasions[#occasions + 1] = { how = last.how, submission = submission }
  end
  return occasions
end

---Most mistakes are made in every frame, so the first submission is tried before the rest are halved.
---@private
---@param reference vkchurn.StressResult
---@param occasions vkchurn.Exposure[]
---@param limit integer on the runs of the whole search
---@return vkchurn.Exposure[] left
function Search:narrow_to_submission(reference, occasions, limit)
  local run, low, high = self.lead.result.run, 1, #occasions
  while low < high and self.runs < limit do
    local tried = low == 1 and 1 or (low + high) // 2
    if self:follow(reference, { tables.merged(run, { last_submission = occasions[tried].submission }) }) then
      high = tried
    else
      low = tried + 1
    end
  end
  return table.move(occasions, low, high, 1, {})
end

---Runs the lead once more, beside the reference.
---@private
---@param reference vkchurn.StressResult
---@return boolean holds the reference has repeated, and the lead still differs from it in the same part
function Search:confirm(reference)
  local lead = assert(self.lead)
  local kept = { kept_image = lead.differences.image and lead.differences.image.number }
  -- The reference comes last, so that each --output is left with the right contents.
  local last, repeated = self:make(tables.merged(lead.result.run, kept), tables.merged(reference.run, kept))
  self.steady:learn(reference.shown, repeated.shown)
  if self.steady:compare(reference.shown, repeated.shown) then return false end
  local differences = self.steady:compare(reference.shown, last.shown) or {}
  for part, difference in pairs(differences) do
    -- A part that has been unsteady in some places may well be so in others.
    local earlier = lead.differences[part]
    if earlier and (earlier.number == difference.number or not self.steady.left_out[part]) then
      lead.result, lead.differences = last, differences
      return true
    end
  end
  return false
end

---Narrows the lead down, and gives it a culprit if one is proved.
---@private
---@param reference vkchurn.StressResult
---@param exposed table<integer, vkchurn.ExposedResource>
function Search:pin(reference, exposed)
  local lead, kind = assert(self.lead), reference.run.kind
  local limit = allowance(lead.suspects) - 2
  local identity = self:narrow_to_resource(reference, exposed)
  local differs_alone = self:follow(reference, { { kind = kind, first = identity, last = identity } })
  if not (differs_alone and lead.result.exposed[identity]) then
    return self.steady:learn(reference.shown, self:make(reference.run).shown)
  end
  local last_run = kind == "dirty" and math.maxinteger or limit
  local occasions = self:narrow_to_submission(reference, occasions_in(lead.result, identity), last_run)
  for _ = 1, MAX_CONFIRMATIONS do
    if not self:confirm(reference) then return end
    if self.runs > limit or not self.steady:may_be_chance(lead.differences) then break end
  end
  lead.culprit, lead.occasions = lead.result.exposed[identity], occasions
end

---@private
---@param result vkchurn.StressResult
---@param reference vkchurn.StressResult
---@return vkchurn.Lead?
function Search:lead_of(result, reference)
  local differences = self.steady:compare(reference.shown, result.shown)
  return differences
    and { result = result, differences = differences, suspects = #tables.sorted_keys(result.exposed) }
end

---Looks for the resource by which a run that was hostile to all differs from the friendly one. It narrows down against
---a *reference*: the same driver, hostile to none. So a count of polls, which only timing changes, is no lead.
---@private
---@param hostile vkchurn.StressResult
---@return boolean differs
function Search:examine(hostile)
  local kind, earlier_lead = hostile.run.kind, self.lead
  self.exposed[kind] = #tables.sorted_keys(hostile.exposed)
  local against_friendly = self:lead_of(hostile, self.friendly)
  if not against_friendly then return false end
  self.lead = against_friendly
  local reference = self:make { kind = kind, first = 1, last = 0 }
  table.insert(self.references, reference)
  -- If nothing was exposed, the driver did the same in both runs.
  if self.exposed[kind] == 0 then self.steady:learn(reference.shown, hostile.shown) end

  self.lead = self:lead_of(hostile, reference)
  while self.lead and self.exposed[kind] > 0 do
    local left_before = self.steady:size()
    self:pin(reference, hostile.exposed)
    if self.lead.culprit then return true end
    self.lead = self:lead_of(hostile, reference)
    -- The search may have followed something that has now proved unsteady. Only then is another worth its runs.
    if self.steady:size() == left_before then break end
  end
  -- Timing excuses other output, but no bad ending.
  self.lead = earlier_lead or self.lead or against_friendly.differences.ending and against_friendly or nil
  return true
end

---A reference may differ from the friendly run in a count of polls. Any other steady difference may well be a bug
---that no resource explains, so it becomes the lead.
---@private
---@param reference vkchurn.StressResult
function Search:examine_reference(reference)
  local friendly, is_late = self.friendly.shown, reference.run.kind ~= "dirty"
  if self.steady:compare(friendly, reference.shown, is_late) then
    -- The friendly run comes last, so that each --output is left with the right contents.
    local repeated, friendly_again = self:make(reference.run, { kind = "friendly" })
    self.steady:learn(friendly, friendly_again.shown)
    local differences = self.steady:compare(friendly, reference.shown, is_late)
    if differences and self.steady:compare(friendly, repeated.shown, is_late) then
      self.lead = { result = reference, differences = differences, suspects = 0, needs_no_resource = true }
      return
    end
    self.steady:learn(reference.shown, repeated.shown)
  end
  self.timing = self.timing or self.steady:compare(friendly, reference.shown)
end

---@private
function Search:make_all_runs()
  local friendly, again = self:make({ kind = "friendly" }, { kind = "friendly" })
  self.friendly, self.steady = friendly, Steady.new(friendly.shown, again.shown)
  local late, dirty = self:make({ kind = "late" }, { kind = "dirty" })
  local function is_proved()
    return self.lead and self.lead.culprit
  end
  if self:examine(late) and not is_proved() then self:examine(self:make { kind = "late-writes" }) end
  if not is_proved() then self:examine(dirty) end
  for _, reference in ipairs(self.references) do
    if not self.lead then self:examine_reference(reference) end
  end
end

---Searches until a fault is proved, nothing is left to try, or the runner stops. The fields then say what was found.
function Search:run()
  local finished, raised = pcall(self.make_all_runs, self)
  if not finished and raised ~= STOP then error(raised, 0) end
end

return Search
