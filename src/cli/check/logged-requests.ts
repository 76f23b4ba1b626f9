// A second reading of an API server's log: for the requests that findings show, and for patches whose end is missing.
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { parseJson } from '../../schema/json-text.js';
import { isObject, type JsonObject } from '../../schema/json.js';

export interface LoggedRequests {
  /** The last stage of each request that was asked for, by its audit id. */
  readonly byId: ReadonlyMap<string, JsonObject>;
  /** The first stage of each request that has no other. */
  readonly unfinished: readonly JsonObject[];
}

const AUDIT_ID = /"auditID":"([^"]*)"/;
const STAGE = /"stage":"(\w+)"/;

/** A torn line gives nothing. The first reading reports it. */
function eventsIn(line: string): JsonObject[] {
  try {
    return [parseJson(line)].filter(isObject);
  } catch {
    return [];
  }
}

export async function readRequests(log: string, wantedIds: ReadonlySet<string>): Promise<LoggedRequests> {
  const byId = new Map<string, JsonObject>();
  const begun = new Map<string, string>();
  for await (const line of createInterface({ input: createReadStream(log) })) {
    const id = AUDIT_ID.exec(line)?.[1] ?? '';
    if (STAGE.exec(line)?.[1] === 'RequestReceived') begun.set(id, line);
    else {
      begun.delete(id);
      for (const event of wantedIds.has(id) ? eventsIn(line) : []) byId.set(id, event);
    }
  }
  return { byId, unfinished: [...begun.values()].flatMap(eventsIn) };
}
