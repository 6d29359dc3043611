import { DAY_MS, LINEAGE_LIFE_DAYS } from "../routing/lineage/store.ts";

/** The 1 is the format's version. Raising it takes a migration. */
export const PREFIX = "jev1:";

const LIFE_MS = LINEAGE_LIFE_DAYS * DAY_MS;

// `lineage:<hash>` has a field for each policy, and the field `~` for the policy that was written last.
// `chunks:<group>` has a field for each chunk. As one key, a conversation's chunks are renewed by one command,
// and are never evicted in part.
// A key without an expiry holds something permanent, and must never get one.
const SHARED = `
  local function chunkNamedBy(text) return string.match(text, '^{"chunk":"([^"]+)"') end
  local function groupKey(id) return "${PREFIX}chunks:" .. string.match(id, "^[^:]*") end
  local function isPermanent(key) return redis.call("PTTL", key) == -1 end

  -- Adds the chunks that a record depends on to "chunks", and returns whether all of them are there.
  local function collect(record, chunks)
    local id = chunkNamedBy(record)
    local group = id and groupKey(id)
    while id and not chunks[id] do
      local text = redis.call("HGET", group, id)
      if not text then return false end
      chunks[id] = text
      id = chunkNamedBy(text)
    end
    return true
  end

  -- Gives a history's key a whole life, and its chunks a day more. A read is good even where writes are refused.
  local function renew(key, permanent)
    if not permanent then redis.pcall("PEXPIRE", key, ${LIFE_MS}) end
    for _, record in ipairs(redis.call("HVALS", key)) do
      local id = chunkNamedBy(record)
      if id and not isPermanent(groupKey(id)) then
        if permanent then redis.pcall("PERSIST", groupKey(id))
        else redis.pcall("PEXPIRE", groupKey(id), ${LIFE_MS + DAY_MS}) end
      end
    end
  end`;

/** What both scripts answer with, as JSON. */
export interface RedisRecords {
  /** By policy. */
  readonly records: Readonly<Record<string, string>>;
  /** By id. */
  readonly chunks: Readonly<Record<string, string>>;
}

export interface RedisHistory extends RedisRecords {
  readonly index: number;
  readonly newest: string;
  readonly permanent: boolean;
}

/** Takes keys, and answers with the `RedisHistory` of the last that has a whole record. */
export const FIND: string = `${SHARED}
  for index = #ARGV, 1, -1 do
    local key = ARGV[index]
    local newest = redis.call("HGET", key, "~")
    if newest then
      local fields, records, chunks = redis.call("HGETALL", key), {}, {}
      for at = 1, #fields, 2 do
        if fields[at] ~= "~" and collect(fields[at + 1], chunks) then records[fields[at]] = fields[at + 1] end
      end
      if next(records) then
        local permanent = isPermanent(key)
        renew(key, permanent)
        return cjson.encode({ index = index - 1, newest = newest, permanent = permanent, records = records, chunks = chunks })
      end
    end
  end`;

/**
 * Takes the name of a `Store`'s method, the entries, and every chunk that they depend on, since Redis may have
 * lost those. If an `add` finds its place taken, answers with the `RedisRecords` that stand there.
 */
export const PUT: string = `${SHARED}
  local method, entries = ARGV[1], cjson.decode(ARGV[2])
  local sent

  local function inPlaceOf(entry)
    local record, chunks = redis.call("HGET", entry.key, entry.policy), {}
    return record and collect(record, chunks) and { records = { [entry.policy] = record }, chunks = chunks }
  end

  -- A chunk that is there has all earlier ones with it.
  local function putChunks(id)
    if not id or redis.call("HEXISTS", groupKey(id), id) == 1 then return end
    sent = sent or cjson.decode(ARGV[3])
    local group = groupKey(id)
    local isNew = redis.call("EXISTS", group) == 0
    while id and redis.call("HSETNX", group, id, sent[id]) == 1 do id = chunkNamedBy(sent[id]) end
    if isNew then redis.call("PEXPIRE", group, ${LIFE_MS}) end
  end

  local earlier = method == "add" and inPlaceOf(entries[1])
  if earlier then return cjson.encode(earlier) end
  for _, entry in ipairs(entries) do
    if method ~= "restore" or not inPlaceOf(entry) then
      local permanent = entry.permanent or isPermanent(entry.key)
      putChunks(chunkNamedBy(entry.record))
      redis.call("HSET", entry.key, entry.policy, entry.record, "~", entry.policy)
      if permanent then redis.call("PERSIST", entry.key) end
      renew(entry.key, permanent)
    end
  end`;
