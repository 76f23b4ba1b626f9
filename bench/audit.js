// `node bench/audit.js [EVENTS] [WORDS]`: `deadband audit` beside a script that only unzips and parses each line.
// The logs are a real API server's events, repeated with new names, times and versions.
import { randomUUID } from 'node:crypto';
import { closeSync, openSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { counted } from '../dist/report/text.js';
import { accountOf } from '../test/support/api-client.js';
import { auditing, linesOf, NIGHT } from '../test/support/audit.js';
import { startControlPlane } from '../test/support/control-plane.js';
import { fileWith, inRepo } from '../test/support/deadband.js';
import { condition, deployment, inNamespace } from '../test/support/objects.js';
import { run, scratch } from '../test/support/processes.js';
import { rounded } from './measure.js';

const EVENTS = Number(process.argv[2] ?? 1_000_000);
/** Only the logs whose title has these words. */
const ONLY = process.argv[3] ?? '';
const LOG = join(scratch(), 'audit.log');
const OBJECTS = 2000;

/** Requests a second. A filtered export has only the last stage of each write. */
const MIXES = {
  'whole log': { read: 120, lease: 60, write: 20, stages: 2 },
  'a third writes': { read: 40, lease: 0, write: 20, stages: 1 },
  'writes only': { read: 0, lease: 0, write: 20, stages: 1 },
};

const LOGS = [
  { mix: 'whole log', level: 'Metadata', first: 'oldest' },
  { mix: 'whole log', level: 'Metadata', first: 'newest' },
  { mix: 'whole log', level: 'RequestResponse', first: 'oldest' },
  { mix: 'whole log', level: 'RequestResponse', first: 'newest' },
  { mix: 'a third writes', level: 'Metadata', first: 'oldest' },
  { mix: 'a third writes', level: 'RequestResponse', first: 'oldest' },
  { mix: 'writes only', level: 'Metadata', first: 'newest' },
  { mix: 'writes only', level: 'RequestResponse', first: 'newest' },
];

/** Each write is to an object of its own, by a user of its own. */
const CROWDS = [250_000, 500_000];

const PARSE_ONLY = `
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { createGunzip } from 'node:zlib';
for await (const line of createInterface(createReadStream(process.argv[2]).pipe(createGunzip()))) JSON.parse(line);`;

const REPORT_USAGE = `process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())));`;

/** Each kind of request's two events, by level. Only writes are ever logged with their objects. */
async function recordEvents() {
  const log = auditing([
    {
      level: 'RequestResponse',
      namespaces: ['requestresponse'],
      verbs: ['update', 'patch'],
      resources: [{ group: 'apps' }],
    },
    { level: 'Metadata' },
  ]);
  const plane = await startControlPlane({ apiServerFlags: log.apiServerFlags });
  const events = {};
  for (const level of ['Metadata', 'RequestResponse']) {
    const namespace = level.toLowerCase();
    await plane.admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    const create = (object) => plane.admin.create(inNamespace(namespace, object));
    const lease = await create({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata: { name: 'lock' } });
    const object = await create(deployment());
    await plane.as('read').get(object);
    await plane.as('lease').put(lease);
    await plane.as('write').merge(object, { status: { conditions: [condition('Ready')] } }, '/status');
    const all = (await log.lines(plane.admin)).map((line) => JSON.parse(line));
    const ours = all.filter(({ objectRef }) => objectRef?.namespace === namespace);
    const by = (name) => ours.filter(({ userAgent }) => userAgent === name);
    events[level] = { read: by('read'), lease: by('lease'), write: by('write') };
  }
  await plane.stop();
  return events;
}

/** One operator renews a time in the status of every object in turn. */
function aim(event, turn, time, objects = OBJECTS) {
  const name = `web-${turn % objects}`;
  event.objectRef.name = name;
  if (!event.responseObject) return;
  Object.assign(event.responseObject.metadata, { name, uid: name, resourceVersion: String(1_000_000 + turn) });
  event.responseObject.status.conditions[0].lastUpdateTime = time.replace(/\.\d+/, '');
}

function linesOfSecond(second, events, mix) {
  return ['read', 'lease', 'write'].flatMap((type) =>
    Array.from({ length: mix[type] }, (_, index) => {
      const turn = second * mix[type] + index;
      const time = new Date(NIGHT + (1000 * turn) / mix[type]).toISOString();
      return events[type].slice(-mix.stages).map((event) => {
        if (type === 'write') aim(event, turn, time);
        return JSON.stringify({
          ...event,
          auditID: randomUUID(),
          requestReceivedTimestamp: time,
          stageTimestamp: time,
        });
      });
    }).flat(),
  );
}

function writeLog(path, events, mix, isNewestFirst) {
  const seconds = Math.ceil(EVENTS / linesOfSecond(0, events, mix).length);
  const file = openSync(path, 'w');
  for (let step = 0; step < seconds; step++) {
    const lines = linesOfSecond(isNewestFirst ? seconds - 1 - step : step, events, mix);
    writeFileSync(file, gzipSync(linesOf(isNewestFirst ? lines.reverse() : lines), { level: 1 }));
  }
  closeSync(file);
}

function writeCrowd(path, { write }, size) {
  const file = openSync(path, 'w');
  const event = structuredClone(write.at(-1));
  for (let turn = 0; turn < size; turn++) {
    const time = new Date(NIGHT + 20 * turn).toISOString();
    aim(event, turn, time, size);
    event.impersonatedUser.username = accountOf(`user-${turn}`);
    writeFileSync(
      file,
      linesOf([{ ...event, auditID: randomUUID(), requestReceivedTimestamp: time, stageTimestamp: time }]),
    );
  }
  closeSync(file);
}

async function costOf(...args) {
  const { code, stdout, stderr } = await run(process.execPath, [
    '--import',
    fileWith(REPORT_USAGE, 'usage.mjs'),
    ...args,
  ]);
  if (code !== 0) throw new Error(stderr);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.trim().split('\n').at(-1));
  return { stdout, seconds: (userCPUTime + systemCPUTime) / 1e6, mebibytes: Math.round(maxRSS / 1024) };
}

async function measure(events, { mix, first }) {
  writeLog(LOG, events, MIXES[mix], first === 'newest');
  const floor = await costOf(fileWith(PARSE_ONLY, 'parse.mjs'), LOG);
  const audit = await costOf(inRepo('dist/cli/main.js'), 'audit', LOG, '-o', 'json');
  const { requests, writes, culprits } = JSON.parse(audit.stdout);
  return (
    `${requests} requests, ${writes} writes, ${counted(culprits.length, 'culprit')}; CPU ${rounded(audit.seconds, 1)} s beside ` +
    `${rounded(floor.seconds, 1)} s, ${rounded(audit.seconds / floor.seconds, 1)} times; peak ${audit.mebibytes} MiB`
  );
}

console.log(`${EVENTS} events each. Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0].model}`);
const eventsByLevel = await recordEvents();
for (const log of LOGS) {
  const title = `${log.mix}, ${log.level}, ${log.first} first`;
  if (title.includes(ONLY)) console.log(`${title}: ${await measure(eventsByLevel[log.level], log)}`);
}
for (const [level, events] of Object.entries(eventsByLevel)) {
  for (const size of CROWDS) {
    const title = `${size} objects and users, ${level}`;
    if (!title.includes(ONLY)) continue;
    writeCrowd(LOG, events, size);
    const { seconds, mebibytes } = await costOf(inRepo('dist/cli/main.js'), 'audit', LOG, '-o', 'json');
    console.log(`${title}: CPU ${rounded(seconds, 1)} s; peak ${mebibytes} MiB`);
  }
}
