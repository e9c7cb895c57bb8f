-- Commits a batch. Each transaction stands or falls alone and sees the earlier
-- ones. It is decided whole before its first write, since Redis has no rollback.
local WRITER_LIFETIME = 7 * 24 * 3600
local PRUNE_AT_ONCE = 100
local ABSENT = '\0\0\0\0\0\0\0\0'
local KEY_TYPES = {ZADD = 'zset', ZREM = 'zset'} -- guard has seen the hash and the log

local refusal = guard()
if refusal then return refusal end

local batch = arg()
if sequence == tonumber(batch) then
  fence()
  return reply('ok', cmsgpack.unpack(redis.call('HGET', hash, 'a:' .. writer)))
elseif sequence and sequence > tonumber(batch) then
  return reply('refused', {'a later batch has overtaken this one'})
end

local function push(list, a, b)
  list[#list + 1] = a
  list[#list + 1] = b
end

local function conflict(n, versions, first)
  local stored, found = bulk('HMGET', hash, ARGV, first, first + #versions / 8 - 1), nil
  for i = 1, #versions / 8 do
    local value = stored[i]
    if (value and string.sub(value, 1, 8) or ABSENT) ~= string.sub(versions, i * 8 - 7, i * 8) then
      found = found or {n, 'conflict'}
      push(found, i - 1, value or '')
    end
  end
  return found
end

-- A key of the wrong type would fail the script halfway through its writes.
local types = {}
local function wrongType(n, number, wanted)
  local key = KEYS[tonumber(number)]
  types[key] = types[key] or redis.call('TYPE', key).ok
  if types[key] ~= wanted and types[key] ~= 'none' then return {n, 'type', key} end
end

-- A command is its name, its key's number, a count, and that many arguments.
local function checkCommands(n, first, last)
  while first <= last do
    local wanted = KEY_TYPES[ARGV[first]]
    local refused = wanted and wrongType(n, ARGV[first + 1], wanted)
    if refused then return refused end
    first = first + 3 + ARGV[first + 2]
  end
end

local function runCommands(first, last)
  while first <= last do
    local name, count = ARGV[first], tonumber(ARGV[first + 2])
    bulk(name, KEYS[tonumber(ARGV[first + 1])], ARGV, first + 3, first + 2 + count)
    if name == 'RPUSH' then size = size + count end
    first = first + 3 + count
  end
end

local counters, charged = {}, {} -- key → bucket → amount: as stored, and as changed

local function copyOfCounter(key)
  if not counters[key] then
    local flat = redis.call('HGETALL', key)
    counters[key] = {}
    for i = 1, #flat, 2 do counters[key][tonumber(flat[i])] = tonumber(flat[i + 1]) end
  end
  local copy = {}
  for bucket, amount in pairs(charged[key] or counters[key]) do copy[bucket] = amount end
  return copy
end

-- It comes last of the checks, because it keeps the charges that pass.
local function charge(n, first, last)
  local drafts = {}
  for i = first, last, 5 do
    local refused = wrongType(n, ARGV[i], 'hash')
    if refused then return refused end
    local key, bucket = KEYS[tonumber(ARGV[i])], tonumber(ARGV[i + 1])
    local oldest, amount, limit = tonumber(ARGV[i + 2]), tonumber(ARGV[i + 3]), tonumber(ARGV[i + 4])
    drafts[key] = drafts[key] or copyOfCounter(key)
    local buckets = drafts[key]
    local total = (buckets[bucket] or 0) + amount
    buckets[bucket] = total > 0 and total or nil
    if amount > 0 then
      local sum = 0
      for each, held in pairs(buckets) do
        if each < oldest then buckets[each] = nil else sum = sum + held end
      end
      if sum > limit then return {n, 'limit', (i - first) / 5} end
    end
  end
  for key, buckets in pairs(drafts) do charged[key] = buckets end
end

-- A transaction's log entries are its first command, and the log's size is
-- recorded last, so a script that breaks off between them stops the namespace.
local refusals = {} -- {transaction number, kind, details…}
for n = 0, tonumber(arg()) - 1 do
  local versions, chargeArgs, commandArgs = arg(), tonumber(arg()), tonumber(arg())
  local fieldsAt = at + 1
  local chargesAt = fieldsAt + #versions / 8
  local commandsAt = chargesAt + chargeArgs
  at = commandsAt + commandArgs - 1

  local refused = conflict(n, versions, fieldsAt) or checkCommands(n, commandsAt, at) or charge(n, chargesAt, commandsAt - 1)
  if refused then refusals[#refusals + 1] = refused else runCommands(commandsAt, at) end
end

for key, buckets in pairs(charged) do
  local set, drop = {}, {}
  for bucket, amount in pairs(buckets) do
    if counters[key][bucket] ~= amount then push(set, integer(bucket), integer(amount)) end
  end
  for bucket in pairs(counters[key]) do
    if not buckets[bucket] then push(drop, integer(bucket)) end
  end
  bulk('HSET', key, set, 1, #set)
  bulk('HDEL', key, drop, 1, #drop)
end

local set = {'w:' .. writer, batch, 'a:' .. writer, cmsgpack.pack(refusals), 'size', integer(size)}

-- Each new writer clears away long-idle ones. 'pruned' excuses their absence,
-- and a rollback undoes it together with the pruning.
redis.call('ZADD', writers, now[1], writer)
if not sequence then
  local cutoff, delete = now[1] - WRITER_LIFETIME, {}
  local idle = redis.call('ZRANGE', writers, '-inf', '(' .. integer(cutoff), 'BYSCORE', 'LIMIT', 0, PRUNE_AT_ONCE)
  for _, name in ipairs(idle) do push(delete, 'w:' .. name, 'a:' .. name) end
  if #idle > 0 then push(set, 'pruned', integer(math.max(cutoff, tonumber(pruned) or 0))) end
  bulk('ZREM', writers, idle, 1, #idle)
  bulk('HDEL', hash, delete, 1, #delete)
end

redis.call('HSET', hash, unpack(set))
return reply('ok', refusals)
