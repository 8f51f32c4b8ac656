-- One JSON document: the totals, and every result on a line of its own.
local json = require "vkchurn.base.json"
local Spool = require "vkchurn.reporters.spool"

local FORMAT_VERSION = 1

local RESULT_FIELDS = "file name label line tags profile allocator seed status seconds output reason "
  .. "failure command shrink checks stats totals timings"

---@param path string
---@return vkchurn.Reporter
return function(path)
  local reporter, spool, separator = {}, Spool.new(), "\n"

  function reporter.result(result)
    local fields = {}
    for key in RESULT_FIELDS:gmatch "%S+" do
      fields[key] = result[key]
    end
    fields.params, fields.metrics = json.object(result.params), json.object(result.metrics)
    spool:add(separator .. json.encode(fields))
    separator = ",\n"
  end

  function reporter.finish(summary)
    local head = json.encode {
      format = FORMAT_VERSION,
      vkchurn = require "vkchurn.version",
      passed = summary.passed,
      failed = summary.failed,
      skipped = summary.skipped,
      selected = summary.total,
      seconds = summary.seconds,
      interrupted = summary.interrupted,
      notes = summary.notes,
      folder = require("luv").cwd(),
    }
    spool:save(path, { head:sub(1, -2), ',"results":[', math.maxinteger, "\n]}\n" })
  end

  return reporter
end
