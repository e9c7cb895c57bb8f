-- All but commits. These run on a full Redis too, so that it can be drained.
local operations = {}

function operations.check()
  local needs = {
    {'HSET', hash, 'f', 'v'}, {'HDEL', hash, 'f'}, {'HINCRBY', hash, 'f', '1'}, {'HGET', hash, 'f'},
    {'HGETALL', hash}, {'TYPE', hash}, {'RPUSH', log, 'v'}, {'LTRIM', log, '0', '-1'},
    {'ZADD', writers, '0', 'm'}, {'ZREM', writers, 'm'}, {'ZRANGE', writers, '0', '0'},
  }
  for _, command in ipairs(needs) do
    if not redis.acl_check_cmd(unpack(command)) then
      return redis.error_reply('NOPERM this user may not run ' .. command[1])
    end
  end
  return reply('ok')
end

function operations.whyStopped()
  return reply('ok', {lost or logDamage() or ''})
end

function operations.read()
  return reply('ok', bulk('HMGET', hash, ARGV, at + 1, #ARGV))
end

function operations.scan()
  return reply('ok', redis.call('HSCAN', hash, arg(), 'MATCH', arg(), 'COUNT', arg()))
end

function operations.range()
  return reply('ok', redis.call('ZRANGE', KEYS[4], '-inf', arg(), 'BYSCORE', 'LIMIT', arg(), arg(), 'WITHSCORES'))
end

function operations.count()
  return reply('ok', {redis.call('ZCARD', KEYS[4])})
end

function operations.entries()
  local from, limit = tonumber(arg()), tonumber(arg())
  if from < start then return reply('trimmed') end
  local count = math.min(limit, size - from)
  if count <= 0 then return reply('ok') end
  if not peeking then fence() end
  return reply('ok', redis.call('LRANGE', log, integer(from - start), integer(from - start + count - 1)))
end

function operations.trim()
  local before = tonumber(arg())
  if before > start and before <= size then
    redis.call('LTRIM', log, integer(before - start), -1)
    start = before
    redis.call('HSET', hash, 'start', integer(start))
  end
  return reply('ok')
end

function operations.lose()
  return markLost(arg())
end

function operations.finishRebuild()
  local archived = tonumber(arg())
  local survived = tonumber(redis.call('HGET', hash, 'survived'))
  if not survived then -- a resend
    fence()
    return reply('ok')
  end
  redis.call('LTRIM', log, integer(survived - start), -1)
  start, size = archived, archived + size - survived
  redis.call('HSET', hash, 'start', integer(start), 'size', integer(size))
  redis.call('HDEL', hash, 'lost', 'survived')
  return reply('ok')
end

-- These two make a marker, so they cannot demand one.
local unguarded = {}

local function saveMarker()
  redis.call('HSET', hash, 'format', FORMAT, 'id', id, 'epoch', integer(epoch), 'case', case,
    'start', integer(start), 'size', integer(size))
end

function unguarded.create()
  local newID, newCase = arg(), arg()
  if format and id ~= newID then return reply('exists') end
  if format then -- a resend
    fence()
    return reply('ok')
  end
  if redis.call('EXISTS', hash, log, writers) > 0 then
    return reply('lost', {'parts of an earlier ledger are there without its marker'})
  end
  id, epoch, case = newID, 1, newCase
  saveMarker()
  return reply('ok')
end

function unguarded.beginRebuild()
  local seedID, spareID, seedCase, seedEpoch, cause = arg(), arg(), arg(), tonumber(arg()), arg()
  if format and format ~= FORMAT then return reply('format', {format}) end
  if format and seedID ~= '' and id ~= seedID and not lost and size > 0 then return reply('foreign') end
  if not format or (seedID ~= '' and id ~= seedID) then
    id, case = seedID ~= '' and seedID or spareID, seedCase
  end
  local survived = tonumber(redis.call('HGET', hash, 'survived'))
  epoch = math.max(survived and epoch or epoch + 1, seedEpoch + 1)
  local length = redis.call('LLEN', log)
  start = math.max(size - length, 0)
  size = math.max(start, math.min(start + length, survived or math.huge))
  if size == start then
    redis.call('LTRIM', log, 1, 0)
  else
    redis.call('LTRIM', log, 0, integer(size - start - 1))
  end
  saveMarker()
  redis.call('HSET', hash, 'lost', cause, 'rebuild', rebuildToken, 'survived', integer(size))
  return reply('ok')
end

local name = arg()
if unguarded[name] then return unguarded[name]() end
return guard() or operations[name]()
