-- Puts what the search of --stress has found into a fault, notes and figures.
local core = require "vkchurn.core"
local evidence = require "vkchurn.device.evidence"
local format = require "vkchurn.base.format"
local tables = require "vkchurn.base.tables"

local plural = format.plural

local verdict = {}

---What the words need to know of the command.
---@class vkchurn.StressCommand
---@field program string
---@field outputs string[]
---@field seconds number the time limit
---@field repeating fun(run: vkchurn.StressRun): string gives the command line for one run

local MISTAKES = {
  late_read = {
    code = "host_hazard",
    what = "the CPU changed %s while %s had yet to read it",
    when = "When that work runs late",
    fix = "Wait for that submission before writing those bytes, or give each frame in flight bytes of its own.",
  },
  late_write = {
    code = "host_hazard",
    what = "the CPU used %s before it knew that %s had written it",
    when = "When that work's writes arrive late",
    fix = "Wait for that submission's fence or timeline value before touching the bytes.",
  },
  early_end = {
    code = "in_use",
    what = "%s was destroyed, or its memory freed, while %s had yet to use it",
    when = "When that work runs late",
    fix = "Keep the resource and its memory until that submission's fence or timeline value is reached.",
  },
  garbage = {
    code = "undefined_contents",
    what = "%s is read while its contents are undefined",
    when = "When they are garbage",
    fix = "Write or clear it before its first read.",
  },
  dangling = {
    code = "in_use",
    what = "%s is still read after it was destroyed, or its memory freed",
    when = "When it leaves garbage",
    fix = "Keep the buffer and its memory for as long as any work follows its device address.",
  },
}

local IMAGE_FIX = " To keep an image's contents, load and store it without DONT_CARE, and never give UNDEFINED as its "
  .. "old layout."

local DRIVERS = { late = "late", ["late-writes"] = "late", dirty = "dirty" }

local UNSTEADY_FRAMES = "the frames are not steady: %s differed between two runs on the same driver, from frame %d "
  .. "on, and cannot be compared. A program that animates by the clock needs a fixed time step "
  .. "(see docs/stress.md)"

local NOTHING_STEADY = "%s shows nothing steady but its exit status, so --stress had nothing to compare. Have it "
  .. "print a checksum of its results on a line of its own, name a file that it writes with "
  .. "--output, or give it a fixed time step and seed. If it checks its own results, run it with "
  .. "--late --dirty instead"

local CUT_SHORT = "The time limit of %g s ended the search after %d runs, with %s left as the cause. Give it more "
  .. "with --time."

local NOT_PINNED = "%d runs could not pin that on one resource. It may take several together, vary from run to "
  .. "run, or lie in something else that pending work uses, such as a descriptor set or a query."

local NO_TIME = "the time limit of %g s ended --stress after %s, before it had compared the drivers. Give it "
  .. "more with --time"

local NO_WORK = "%s submitted no work and bound no memory, so no driver could change what it shows. Run it far "
  .. "enough to use the GPU"

local NO_RESOURCE = {
  late = "It does so even when no resource is treated badly. Unless the program shows its own timing there, it changes "
    .. "something else that pending work uses, such as a descriptor set or a command buffer. Try --validate.",
  dirty = "It does so even when only bytes that no resource holds are garbage. Unless the program shows its own timing "
    .. "there, it reads such bytes, as through a mapped pointer that outlives its buffer. Try --validate.",
}

local FIGURES = "Stressed in %d runs, which compared the exit status, %s, %s of stdout and %s.\nThe late driver "
  .. "exposed %s, and the dirty one %d."

---@param resource vkchurn.ExposedResource
---@return string
local function resource_phrase(resource)
  local kind, name, site = resource.kind, resource.name, resource.made_at
  if not resource.has_line then
    return (name or site) and ('%s "%s"'):format(kind, name or site) or "an unnamed " .. kind
  end
  if name then return ('%s "%s" (made in %s)'):format(kind, name, site) end
  return ("the %s %s made in %s"):format(format.bytes(resource.size), kind, site)
end

---A program that has presented nothing is always in frame 1, which would tell its reader nothing.
---@param occasions vkchurn.Exposure[]
---@param presents boolean
---@return string
local function submission_phrase(occasions, presents)
  local first, last = occasions[1], occasions[#occasions]
  if first ~= last then return ("one of submissions %d to %d"):format(first.submission, last.submission) end
  return ("submission %d%s"):format(
    first.submission,
    presents and first.frame and (" (frame %d)"):format(first.frame) or ""
  )
end

---@param line vkchurn.ShownLine?
---@return string
local function quoted(line)
  return line and '"' .. line:match "^[^\n]*" .. '"' or "missing"
end

---@param differences vkchurn.Differences
---@param command vkchurn.StressCommand
---@return string
local function difference_phrase(differences, command)
  local image, line, file, ending = differences.image, differences.line, differences.file, differences.ending
  local phrases = { image and ("frame %d is the first that looks different"):format(image.number) }
  if line and (line.got or not ending) then
    local instead = line.expected and " instead of " .. quoted(line.expected) or ", which is one too many"
    phrases[#phrases + 1] = ("line %d of stdout is %s%s"):format(line.number, quoted(line.got), instead)
  end
  phrases[#phrases + 1] = file
    and command.outputs[file.number] .. (file.got and " has other contents" or " is not written")
  phrases[#phrases + 1] = ending and "the program " .. ending.got
  return table.concat(phrases, ", and ")
end

---@param search vkchurn.StressSearch
---@param command vkchurn.StressCommand
---@return vkchurn.Fault
local function proved_fault(search, command)
  local lead = assert(search.lead)
  local resource, occasions = assert(lead.culprit), assert(lead.occasions)
  local occasion = occasions[#occasions]
  local mistake, is_garbage = MISTAKES[occasion.how], lead.result.run.kind == "dirty"
  local lines = {
    mistake.what:format(
      resource_phrase(resource),
      submission_phrase(occasions, #search.friendly.shown.image > 0)
    ) .. ".",
    ("%s, %s."):format(mistake.when, difference_phrase(lead.differences, command)),
    mistake.fix .. (is_garbage and resource.kind == "image" and IMAGE_FIX or ""),
    ("Found in %d runs. To repeat the one that shows it: %s"):format(
      search.runs,
      command.repeating(lead.result.run)
    ),
  }
  local raised = core.new_fault(mistake.code, table.concat(lines, "\n"))
  raised.cause, raised.resource, raised.made_at =
    occasion.how, resource.name or resource.made_at, resource.made_at
  raised.frame = lead.differences.image and lead.differences.image.number
  if not is_garbage and #occasions == 1 then
    raised.command = { submission = occasion.submission, frame = occasion.frame }
  end
  return raised
end

---@param search vkchurn.StressSearch
---@param command vkchurn.StressCommand
---@return vkchurn.Failure
local function unproved_failure(search, command)
  local lead = assert(search.lead)
  local how_far = search.was_cut_short
      and CUT_SHORT:format(command.seconds, search.runs, plural(lead.suspects, "possible resource"))
    or lead.needs_no_resource and NO_RESOURCE[DRIVERS[lead.result.run.kind]]
    or NOT_PINNED:format(search.runs)
  local own = lead.result.reply.failure or {}
  local code = own.code ~= "exit" and own.code or "inconclusive"
  local lines = {
    ("on the %s driver, %s."):format(
      DRIVERS[lead.result.run.kind],
      difference_phrase(lead.differences, command)
    ),
    how_far,
    "To repeat the run that shows it: " .. command.repeating(lead.result.run),
    code == "crash" and own.message or nil,
  }
  local message = table.concat(lines, "\n")
  if code == "inconclusive" then
    return { code = code, message = message, fault = evidence.inconclusive("stress", message) }
  end
  return {
    code = code,
    message = message,
    fault = own.fault and tables.merged(own.fault, { message = message }),
  }
end

---@param search vkchurn.StressSearch
---@param command vkchurn.StressCommand
---@return string? unseen why a search that found no difference is no pass
local function missing_evidence(search, command)
  if search.was_cut_short then return NO_TIME:format(command.seconds, plural(search.runs, "run")) end
  local unwritten = tables.find(search.friendly.shown.file, false)
  if unwritten then
    return ("%s did not write %s, which --output names"):format(command.program, command.outputs[unwritten])
  end
  if search.friendly.submissions == 0 and search.exposed.dirty == 0 then
    return NO_WORK:format(command.program)
  end
  local counts = search.steady:counts()
  if counts.image + counts.line + counts.file > 0 then return nil end
  return (search.steady.left_out.image and "the frames are not steady, and " or "")
    .. NOTHING_STEADY:format(command.program)
end

---@param search vkchurn.StressSearch one that has ended, and in which no run has failed by itself
---@param command vkchurn.StressCommand
---@return vkchurn.Failure?
function verdict.failure(search, command)
  if search.lead and not search.lead.culprit then return unproved_failure(search, command) end
  local unseen = not search.lead and missing_evidence(search, command)
  local raised = search.lead and proved_fault(search, command)
    or unseen and evidence.inconclusive("stress", unseen)
  return raised and { code = raised.code, message = raised.message, fault = raised } or nil
end

---@param search vkchurn.StressSearch
---@param command vkchurn.StressCommand
---@return string[] notes on what was left out
function verdict.notes(search, command)
  local left_out = search.steady and search.steady.left_out or {}
  local image, line, file = left_out.image, left_out.line, left_out.file
  local notes = { image and UNSTEADY_FRAMES:format(plural(image.count, "image"), image.first) }
  local function add(part, what)
    local more = part.count > 1 and (" and %d more"):format(part.count - 1) or ""
    notes[#notes + 1] = ("left out %s%s, which differed between two runs on the same driver"):format(
      what,
      more
    )
  end
  if line then add(line, ("line %d of stdout"):format(line.first)) end
  if file then add(file, command.outputs[file.first]) end
  if search.timing and not search.lead then
    notes[#notes + 1] = "timing alone, with no resource treated badly, makes a difference, which is no fault: "
      .. difference_phrase(search.timing, command)
  end
  return notes
end

---@param search vkchurn.StressSearch one that has notes
---@return string remark for the verdict's line
function verdict.remark(search)
  if search.steady.left_out.image then return "the frames are not steady, so not all were compared" end
  return "some of what the program shows varies, and was not compared"
end

---@param failed vkchurn.StressResult one that has a verdict of its own
---@param command vkchurn.StressCommand
---@return string?
function verdict.note_on_failed_run(failed, command)
  if failed.run.kind ~= "friendly" then return "the run that failed was " .. command.repeating(failed.run) end
  local advice =
    "--stress needs a program that ends by itself, as after a fixed number of frames. A slow one needs --timeout"
  return failed.reply.failure.code == "timeout" and advice or nil
end

---@param search vkchurn.StressSearch one that has passed
---@return string
function verdict.figures(search)
  local counts = search.steady:counts()
  return FIGURES:format(
    search.runs,
    plural(counts.image, "presented image"),
    plural(counts.line, "line"),
    plural(counts.file, "file"),
    plural(search.exposed.late, "resource"),
    search.exposed.dirty
  )
end

---@param search vkchurn.StressSearch
---@return string
function verdict.progress(search)
  local lead = search.lead
  local done = ("stress: %s done"):format(plural(search.runs, "run"))
  if not lead then return done .. "; comparing the drivers" end
  return ("%s; the %s driver makes a difference; %s left"):format(
    done,
    DRIVERS[lead.result.run.kind],
    plural(lead.suspects, "resource")
  )
end

return verdict
